// Connects the page to the server, and switches between its tabs.
import { hasUnsavedAnnotations } from "./annotate.js";
import { hasUnsavedRules, saveOpenFile, syncFiles } from "./editor.js";
import { $, createElement } from "./elements.js";
import { askQuestion, closeInspector } from "./inspector.js";
import { loadQueue, openDocument } from "./queue.js";
import { Reader } from "./reader.js";
import { addTask, invalidateTasks, post, reportErrors, scheduleUpdate, state } from "./tasks.js";

const POLL_INTERVAL_MS = 2000;
const tabs = [...document.querySelectorAll("[role=tab]")];
const reader = new Reader("text", $("labelled-text"));
let isConnected = false;

function selectTab(selected) {
  if (selected.ariaSelected === "true") return;
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === selected);
    $(tab.getAttribute("aria-controls")).hidden = tab !== selected;
  }
  askQuestion(null);
}

/** Loads the server's state. After a restart, the text, the drafts and the annotations in the page are kept. */
async function connect() {
  const settings = await post("settings");
  const isFirstConnection = !state.settings;
  await syncFiles(true);
  state.settings = settings;
  const baseline = $("baseline").value;
  const baselines = Object.entries(settings.baselines);
  $("baseline").replaceChildren(...baselines.map(([value, title]) => createElement("option", { value }, title)));
  if (baseline in settings.baselines) $("baseline").value = baseline;
  $("language").textContent = settings.language;
  $("rules").placeholder = `Write a rule here, such as\n${settings.sample_rule}`;
  $("annotate-text").hidden = !settings.corpus_file;
  if (isFirstConnection) $("text").value = settings.sample_text;
  if ((await loadQueue()) && isFirstConnection) selectTab($("annotate-tab"));
  invalidateTasks();
}

async function synchronize() {
  isConnected = await reportErrors("connection", isConnected ? () => syncFiles(false) : connect);
}

addTask("text", 1, () => ({ text: $("text").value, revision: state.rulesRevision }), ({ text }) => reader.load(text), [
  "labelled-text",
]);

for (const tab of tabs) tab.onclick = () => selectTab(tab);
$("text").oninput = () => {
  askQuestion(null);
  scheduleUpdate(true);
};
$("annotate-text").onclick = () => {
  selectTab($("annotate-tab"));
  openDocument("<text>", $("text").value);
};
document.onkeydown = (event) => {
  if (event.key === "Escape") closeInspector();
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
    event.preventDefault();
    saveOpenFile();
  }
};
window.onbeforeunload = (event) => {
  if (hasUnsavedRules() || hasUnsavedAnnotations()) event.preventDefault();
};
// Pasting the address of a restarted server changes only the fragment, so the page does not reload.
window.onhashchange = () => {
  isConnected = false;
  synchronize();
};

await synchronize();
window.addEventListener("focus", synchronize);
setInterval(() => document.hidden || synchronize(), POLL_INTERVAL_MS);
