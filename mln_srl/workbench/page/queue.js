// The annotation queue: opening documents, moving between sentences, and accepting them into the corpus.
import { commands, focusSentence, getFrames, getHistory, getSentence, setSentence, showMessage } from "./annotate.js";
import { getDrafts } from "./editor.js";
import { $, createButton, createElement, replaceContent } from "./elements.js";
import { askQuestion } from "./inspector.js";
import { markCorpusChanged } from "./score.js";
import { getRoleGlosses } from "./sentence.js";
import { addTask, post, reportErrors, RequestError, scheduleUpdate, state } from "./tasks.js";

const PAGE_SIZE = 25;
let items = [];
let accepted = new Set();
let current = null;
let limit = PAGE_SIZE;
let isSaving = false;
let needsFocus = false;
// Changes whenever the corpus may have another version of the current sentence.
let saveRevision = 0;
// Each save, as its `item`, the `previousFrames` in the corpus and the `editedFrames`, so that it can be undone.
let saves = [];

const isReady = () => !isSaving && current !== null && getSentence()?.index === current.index && getSentence().saveRevision === saveRevision;
const findPending = (candidates) => candidates.find((item) => !accepted.has(item.index)) ?? null;

function openItem(item, takesFocus = true) {
  current = item;
  needsFocus = takesFocus;
  if (!item) setSentence(null);
  askQuestion(null);
  renderQueue();
  scheduleUpdate();
}

function setQueue(queue) {
  items = queue.items;
  accepted = new Set(queue.accepted);
  const item = items.find(({ text }) => text === current?.text) ?? findPending(items);
  openItem(item, false);
  showMessage(queue.warnings.join("\n"));
}

/** Reads the queue from the server, and returns whether it has sentences. */
export async function loadQueue() {
  $("annotate-unavailable").hidden = Boolean(state.settings.corpus_file);
  $("annotate-controls").hidden = !state.settings.corpus_file;
  saves = [];
  setQueue(await post("queue"));
  return items.length > 0;
}

function renderQueue() {
  const createItem = (item) => {
    const isAccepted = accepted.has(item.index);
    const mark = createElement("small", { className: isAccepted ? "good" : "faint" }, isAccepted ? "✓" : item.confidence.toFixed(2));
    const properties = { className: "queue-item", title: item.source, ariaCurrent: String(item === current) };
    return createElement("li", {}, createButton(`item ${item.index}`, () => openItem(item), [mark, item.text], properties));
  };
  const createList = (id, title, listed) =>
    listed.length > 0 && [
      createElement("h2", {}, title),
      createElement("ol", { id }, listed.slice(0, limit).map(createItem)),
      listed.length > limit && createButton(`more ${id}`, showMore, "Show more"),
    ];
  const { done = [], pending = [] } = Object.groupBy(items, (item) => (accepted.has(item.index) ? "done" : "pending"));
  replaceContent($("queue"), createList("pending", "Least confident first", pending), createList("accepted", "Accepted", done));
  const summary = `${done.length} of ${items.length} accepted into ${state.settings.corpus_file}`;
  $("progress-text").textContent = items.length ? summary : "Open a document to annotate its sentences.";
  Object.assign($("progress"), { max: Math.max(items.length, 1), value: done.length, hidden: !items.length });
}

function showMore() {
  limit *= 4;
  renderQueue();
}

/** Writes `frames` for `item` to the corpus, or removes it for null. Returns whether that succeeded. */
async function saveItem(item, frames) {
  isSaving = true;
  const isSaved = await reportErrors("accept", () => post("accept", { index: item.index, text: item.text, frames }));
  isSaving = false;
  if (!isSaved) return false;
  if (frames) accepted.add(item.index);
  else accepted.delete(item.index);
  saveRevision += 1;
  markCorpusChanged();
  return true;
}

function findInvalidRole() {
  for (const frame of getFrames()) {
    const argument = frame.arguments.find(({ role }) => !(role in getRoleGlosses(frame.name)));
    if (argument) return `${frame.name ?? "This predicate"} has no role ${argument.role}. Change the role or remove the argument.`;
  }
  return null;
}

async function acceptSentence() {
  if (findInvalidRole()) return showMessage(findInvalidRole());
  const item = current;
  const history = getHistory();
  const save = { item, history, previousFrames: getSentence().accepted_frames, edits: { ...history } };
  if (!(await saveItem(item, getFrames()))) return;
  saves.push(save);
  Object.assign(history, { frames: null, undoStack: [], redoStack: [] });
  openItem(findPending([...items.slice(items.indexOf(item)), ...items]));
  showMessage("");
}

async function withdrawSentence() {
  const history = getHistory();
  const frames = getFrames();
  if (!(await saveItem(current, null))) return;
  history.apply(frames, () => {});
  openItem(current);
  showMessage("Removed from the corpus. Accept it to save it again.");
}

async function undoLastStep() {
  if (getHistory().undoStack.length) {
    askQuestion(null);
    return getHistory().undo();
  }
  const save = saves.at(-1);
  if (!(await saveItem(save.item, save.previousFrames))) return;
  saves.pop();
  Object.assign(save.history, save.edits);
  openItem(save.item);
  showMessage("This sentence's acceptance is undone.");
}

function stepItem(step) {
  openItem(items.at((items.indexOf(current) + step) % items.length));
  showMessage("");
}

commands.push(
  {
    group: 3, label: "Undo", keys: ["Ctrl+z", "u"], run: undoLastStep,
    isEnabled: () => isReady() && (getHistory().undoStack.length > 0 || saves.length > 0),
  },
  {
    group: 3, label: "Redo", keys: ["Ctrl+Shift+z", "Ctrl+y"], run: () => getHistory().redo(),
    isEnabled: () => getHistory().redoStack.length > 0,
  },
  { keys: ["k"], run: () => stepItem(-1) },
  { group: 4, label: "Skip", keys: ["j"], run: () => stepItem(1) },
  {
    group: 4, label: "Withdraw", title: "Remove the sentence from the corpus", keys: ["Shift+Delete"], run: withdrawSentence,
    isEnabled: () => isReady() && accepted.has(current.index),
  },
  { group: 4, label: "Accept", className: "primary", keys: ["a", "Ctrl+Enter"], isEnabled: isReady, run: acceptSentence },
);

async function updateSentence(inputs) {
  const response = await post("sentence", { index: inputs.index, drafts: getDrafts() });
  if (inputs.index !== current?.index) return;
  setSentence({ ...response, ...inputs });
  if (needsFocus) focusSentence();
  needsFocus = false;
}

/** Adds the document `text`, whose `name` gives its format, to the queue. */
export async function openDocument(name, text) {
  showMessage(`Labelling ${name}…`);
  if (!(await reportErrors("open", async () => setQueue(await post("open", { name, text, drafts: getDrafts() }))))) showMessage("");
}

async function openFile(file) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    const message = `${file.name} is not UTF-8 text. Save it as UTF-8, or give it to --annotate with --encoding.`;
    return reportErrors("open", () => Promise.reject(new RequestError(message)));
  }
  return openDocument(file.name, text);
}

const getInputs = () => current && { index: current.index, saveRevision, revision: state.rulesRevision };
addTask("sentence", 1, getInputs, updateSentence, ["annotated-sentence"]);
$("open-documents").onclick = () => $("documents").click();
$("documents").onchange = async () => {
  for (const file of [...$("documents").files]) await openFile(file);
  $("documents").value = "";
};
