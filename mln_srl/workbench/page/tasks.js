// Keeps every part of the page consistent with the state. A task is out of date while its inputs differ from those of
// its last run. One task runs at a time, in the order of priority, so a late response never replaces a newer one.
import { $ } from "./elements.js";

const TYPING_DELAY_MS = 150;
const tasks = [];
let timer = null;
let isRunning = false;

/** The constants of the server, and a number that changes with each edit of a rule file. */
export const state = { settings: null, rulesRevision: 0, problems: [] };

export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Returns the JSON response of `route` to `body`. Throws a `RequestError`. */
export async function post(route, body = {}) {
  const headers = { "Content-Type": "application/json", "X-Key": encodeURIComponent(location.hash.slice(1)) };
  const response = await fetch(`bench/${route}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new RequestError("The workbench has stopped. Start it again and paste its new address here.", 0);
  });
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => ({ error: "The server failed; see its terminal." }));
  throw new RequestError(failure.error, response.status);
}

const notices = new Map();

/** Shows `message` at the top of the page until the same `source` reports null. */
export function showNotice(source, message) {
  notices.set(source, message);
  const messages = [...new Set(notices.values())].filter(Boolean);
  $("notice").hidden = !messages.length;
  if ($("notice").textContent !== messages.join("\n")) $("notice").textContent = messages.join("\n");
}

/** Runs `action`, and shows its `RequestError`, if any, under `source`. Returns whether it succeeded. */
export async function reportErrors(source, action) {
  try {
    await action();
    showNotice(source, null);
    return true;
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    showNotice(source, error.message);
    return false;
  }
}

/**
 * Registers `run(inputs)`, to be called whenever `getInputs()` changes and is not null. The elements `outputs` are
 * dimmed while their content is out of date, and while the rules have errors.
 */
export function addTask(name, priority, getInputs, run, outputs = []) {
  tasks.push({ name, priority, getInputs, run, outputs, lastKey: null, hasFailed: false });
  tasks.sort((a, b) => a.priority - b.priority);
}

const getKey = (task) => JSON.stringify(task.getInputs());
const isOutOfDate = (task) => task.getInputs() !== null && getKey(task) !== task.lastKey;

function markOutputs() {
  document.body.dataset.busy = tasks.some(isOutOfDate);
  for (const task of tasks) {
    const isStale = isOutOfDate(task) || task.hasFailed || state.problems.length > 0;
    for (const id of task.outputs) $(id).classList.toggle("stale", isStale);
  }
}

async function runTasks() {
  timer = null;
  if (isRunning) return;
  isRunning = true;
  try {
    for (let task; !timer && (task = tasks.find(isOutOfDate)); markOutputs()) {
      const inputs = task.getInputs();
      task.hasFailed = !(await reportErrors(task.name, () => task.run(inputs)));
      task.lastKey = JSON.stringify(inputs);
    }
  } finally {
    isRunning = false;
  }
}

/** Brings the page up to date, after a short delay if the user `isTyping`. */
export function scheduleUpdate(isTyping = false) {
  if (!state.settings) return;
  markOutputs();
  clearTimeout(timer);
  timer = setTimeout(runTasks, isTyping ? TYPING_DELAY_MS : 0);
}

/** Makes the task `name` run again, or all tasks, with no notice left from before. */
export function invalidateTasks(name = null) {
  for (const task of tasks) if (name === null || task.name === name) task.lastKey = null;
  if (name === null) for (const source of notices.keys()) showNotice(source, null);
  scheduleUpdate();
}
