// The rule editor. Each file has the `text` and `version` that were last read or saved, the editor's `draft`, and in
// `conflict` its content on disk if another program has changed it.
import { $, createButton, createElement, replaceContent } from "./elements.js";
import { highlightRules } from "./highlight.js";
import { addTask, invalidateTasks, post, reportErrors, scheduleUpdate, state } from "./tasks.js";

let files = [];
// Reading and saving are serialized, so that each sees the version that the one before it left.
let lastFileOperation = Promise.resolve();

const findFile = (name) => files.find((file) => file.name === name);
const getOpenFile = () => findFile($("files").value);
const isEdited = (file) => file.draft !== file.text;

export const hasUnsavedRules = () => files.some(isEdited);
export const getSavedVersions = () => files.map((file) => (file.conflict ?? file).version);

/** Returns the texts that the server must use, so that the labels always match the editor. */
export function getDrafts() {
  const sentFiles = files.filter((file) => file.kind !== "shipped" || isEdited(file));
  return Object.fromEntries(sentFiles.map((file) => [file.name, file.draft]));
}

function enqueueFileOperation(operation) {
  const result = lastFileOperation.then(operation);
  lastFileOperation = result.catch(() => {});
  return result;
}

async function mergeDiskFiles(isReconnecting = false) {
  const diskFiles = await post("files");
  const previousVersions = getSavedVersions().join();
  // After a restart with other options, the draft of a file that is gone stays visible, so that it can be copied.
  const orphans = files.filter((file) => isEdited(file) && !diskFiles.some(({ name }) => name === file.name));
  files = diskFiles.map((diskFile) => {
    const file = findFile(diskFile.name);
    if (!file || (isReconnecting && !isEdited(file))) return { ...diskFile, draft: diskFile.text, conflict: null };
    if (diskFile.text === file.draft) Object.assign(file, diskFile);
    return Object.assign(file, { conflict: diskFile.version === file.version ? null : diskFile });
  });
  files.push(...orphans);
  if (isReconnecting || getSavedVersions().join() !== previousVersions) {
    renderEditor();
    scheduleUpdate();
  }
}

/** Reads the files again. One that has changed on disk keeps its draft, and offers to reload or overwrite. */
export const syncFiles = (isReconnecting) => enqueueFileOperation(() => mergeDiskFiles(isReconnecting));

function setDraft(file, draft, isTyping = false) {
  file.draft = draft;
  state.rulesRevision += 1;
  renderEditor();
  scheduleUpdate(isTyping);
}

function saveFile(file, overwrite = false) {
  const save = async () => {
    const text = file.draft;
    if (file.kind !== "user" || (!isEdited(file) && !overwrite)) return;
    const { version } = overwrite ? (file.conflict ?? file) : file;
    try {
      Object.assign(file, { version: await post("save", { name: file.name, text, version }), text, conflict: null });
    } catch (error) {
      if (error.status !== 409) throw error;
      await mergeDiskFiles();
    }
    renderEditor();
    scheduleUpdate();
  };
  return reportErrors("save", () => enqueueFileOperation(save));
}

export const saveOpenFile = () => getOpenFile() && saveFile(getOpenFile());

function reloadFile(file) {
  Object.assign(file, file.conflict, { conflict: null });
  setDraft(file, file.text);
}

function selectLine(name, line) {
  $("files").value = name;
  renderEditor();
  const lines = $("rules").value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  $("rules").focus({ preventScroll: true });
  $("rules").setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  $("highlighted").children[line - 1]?.scrollIntoView({ block: "center" });
}

/** Returns a link to `location`, which is "file:line", or plain text if the editor does not have that file. */
export function createLocationLink(location) {
  const [, name, line] = location.match(/^(.*):(\d+)$/) ?? [];
  if (!findFile(name)) return location.split("/model/").at(-1);
  return createElement("button", { className: "link", onclick: () => selectLine(name, Number(line)) }, location);
}

/** Appends the lines `rules` to the draft of the user's main file, and shows them. */
export function appendRules(rules) {
  const file = findFile(state.settings.main_file);
  $("files").value = file.name;
  setDraft(file, `${file.draft.trim() ? `${file.draft.trimEnd()}\n\n` : ""}${rules}\n`);
  $("editor").scrollTop = $("editor").scrollHeight;
}

function describeStatus(file) {
  if (file.conflict) return "Changed on disk";
  if (file.kind === "scratch") return "Not saved: start with --rules FILE to save rules";
  if (file.kind === "shipped") return isEdited(file) ? "Edited: applied, but never saved" : "Shipped: edits are not saved";
  if (isEdited(file)) return "Not saved";
  return file.version ? "Saved" : "A new file";
}

function createBanners(file) {
  const createBanner = (className, ...children) => createElement("p", { className: `banner ${className}` }, children);
  return [
    file.conflict &&
      createBanner(
        "conflict",
        createElement("span", {}, `${file.name} has changed on disk. The labels use the editor's text.`),
        createButton(`reload ${file.name}`, () => reloadFile(file), "Reload"),
        file.kind === "user" && createButton(`overwrite ${file.name}`, () => saveFile(file, true), "Overwrite"),
      ),
    file.kind === "shipped" &&
      isEdited(file) &&
      createBanner(
        "shipped-edit",
        createElement("span", {}, `The labels and the score use your unsaved edits to the shipped ${file.name}.`),
        createButton(`revert ${file.name}`, () => setDraft(file, file.text), "Revert"),
      ),
  ];
}

function renderEditor() {
  const file = getOpenFile() ?? files[0];
  const createOption = (item) => createElement("option", { value: item.name }, (isEdited(item) ? "● " : "") + item.name);
  $("files").replaceChildren(...files.map(createOption));
  $("files").value = file.name;
  if ($("rules").value !== file.draft) $("rules").value = file.draft;
  const ownProblems = state.problems.filter((problem) => problem.file === file.name);
  $("highlighted").replaceChildren(...highlightRules(file.draft, ownProblems));
  const createItem = (item) => createElement("li", {}, createLocationLink(`${item.file}:${item.line}`), ` ${item.message}`);
  replaceContent($("problems"), state.problems.map(createItem));
  replaceContent($("banners"), files.map(createBanners));
  $("rules-invalid").hidden = !state.problems.length;
  $("save").disabled = file.kind !== "user" || !isEdited(file);
  $("status").textContent = describeStatus(file);
}

addTask("check", 0, () => state.rulesRevision, async () => {
  state.problems = await post("check", { drafts: getDrafts() });
  renderEditor();
});

$("rules").oninput = () => setDraft(getOpenFile(), $("rules").value, true);
$("files").onchange = renderEditor;
$("save").onclick = saveOpenFile;
// An included file may have changed while another window had the focus.
window.addEventListener("focus", () => files.some((file) => file.draft.includes("#include")) && invalidateTasks());
