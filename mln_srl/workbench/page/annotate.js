// The editor of one sentence of the annotation queue: its selection, its commands and their keys.
import { EditHistory, findPhrase, findRangeHead, overlaps, setArgument, toggleFrame } from "./edits.js";
import { $, createButton, createElement, replaceContent } from "./elements.js";
import { askQuestion, requestOffers } from "./inspector.js";
import { closePicker, openPicker } from "./picker.js";
import { findHead } from "./reader.js";
import { createSentence, findArgument, findFrame, focusWord, getRoleClass, getRoleGlosses, getText } from "./sentence.js";
import { state } from "./tasks.js";

const KEY = "annotated";
// By the sentence's text, so that they outlive a restart of the server.
const histories = new Map();
// The `index` in the queue, the labeller's `view`, and the `accepted_frames` or null.
let sentence = null;
let predicate = null;
let cursor = 0;
let selection = null;
let dragStart = null;

export const hasUnsavedAnnotations = () => [...histories.values()].some((history) => history.frames);
export const getSentence = () => sentence;
export const getHistory = () => histories.get(sentence.view.text);
export const getFrames = () => getHistory().frames ?? sentence.accepted_frames ?? sentence.view.frames;
export const focusSentence = () => focusWord(KEY, cursor);
const getFrame = () => findFrame(getFrames(), predicate);
const getArgument = () => selection && getFrame()?.arguments.find((item) => item.first === selection.first && item.last === selection.last);
const getReference = () => ({ text: null, index: sentence.index });
const clampToken = (token) => Math.min(Math.max(token, 0), sentence.view.tokens.length - 1);

export function showMessage(message) {
  $("annotation-message").textContent = message;
}

/** Shows `newSentence`, or nothing for null. */
export function setSentence(newSentence) {
  const isOther = newSentence?.view.text !== sentence?.view.text;
  sentence = newSentence;
  $("annotation").hidden = !sentence;
  if (!sentence) return;
  if (!getHistory()) histories.set(sentence.view.text, new EditHistory());
  if (isOther) {
    predicate = getFrames()[0]?.predicate ?? null;
    cursor = predicate ?? 0;
    selection = null;
    closePicker();
  }
  renderSentence();
}

function editFrames(change) {
  getHistory().apply(getFrames(), (frames) => change(findFrame(frames, predicate), frames));
  showMessage("");
}

function offerRule(kind, value, label, head = null, token = predicate) {
  const correction = { kind, value, predicate: token, head: head ?? token, frame: getFrame()?.name };
  askQuestion(null);
  requestOffers(getReference(), correction, `${getText(sentence.view, head ?? token)} as ${label}`);
}

function selectWord(token) {
  cursor = clampToken(token);
  const { first, last } = findArgument(getFrame(), cursor) ?? findPhrase(sentence.view, getFrame(), cursor);
  selection = { first, last };
}

function selectFrame(frame) {
  predicate = cursor = frame.predicate;
  selection = null;
}

/** Selects `range`. If `argument` is given, that becomes its span. */
function selectRange(range, argument) {
  if (range.first > range.last) return;
  if (argument && (range.first !== argument.first || range.last !== argument.last)) {
    if (getFrame().arguments.some((other) => other !== argument && overlaps(other, range))) {
      return showMessage("The span would overlap another argument. Shorten or remove that one first.");
    }
    const keepsHead = range.first <= argument.head && argument.head <= range.last;
    const head = keepsHead ? argument.head : findRangeHead(sentence.view, getFrame(), range);
    editFrames((frame) => {
      setArgument(frame, argument, null);
      setArgument(frame, range, argument.role, head);
    });
  }
  selection = range;
  cursor = Math.min(Math.max(cursor, range.first), range.last);
}

const moveEdge = (edge, token) => selectRange({ ...selection, [edge]: clampToken(token) }, getArgument());

function setRole(role) {
  const head = getArgument()?.head ?? findRangeHead(sentence.view, getFrame(), selection);
  editFrames((frame) => setArgument(frame, selection, role, head));
  offerRule("role", role ?? "None", role ?? "no role", head);
}

function chooseValue(title, glosses, apply, getClass = () => "hue1") {
  const options = Object.entries(glosses).map(([name, gloss]) => ({ name, gloss, className: getClass(name) }));
  openPicker(title, options, (option) => runAction(() => option && apply(option.name)));
}

function chooseFrame() {
  chooseValue("Frame", { ...state.settings.frames, None: "no frame" }, (name) => {
    editFrames((frame) => (frame.name = name === "None" ? null : name));
    offerRule("frame", name, name);
  });
}

function chooseModality() {
  chooseValue("Modality", Object.fromEntries(state.settings.modalities.map((name) => [name, ""])), (name) => {
    editFrames((frame) => (frame.modality = name));
    offerRule("modality", name, name);
  });
}

function togglePolarity() {
  const negated = !getFrame().negated;
  editFrames((frame) => (frame.negated = negated));
  offerRule("negated", negated, negated ? "negated" : "affirmative");
}

function togglePredicate() {
  const isAdded = !findFrame(getFrames(), cursor);
  editFrames((_, frames) => toggleFrame(frames, sentence.view, cursor));
  if (isAdded) selectFrame({ predicate: cursor });
  offerRule("predicate", isAdded, isAdded ? "a predicate" : "no predicate", null, cursor);
}

function stepPredicate(step) {
  const frames = getFrames();
  selectFrame(frames.at((frames.indexOf(getFrame()) + step) % frames.length));
}

function explainSelection() {
  const isRole = getFrame() && selection && cursor !== predicate;
  const question = isRole ? { predicate, head: findHead(sentence.view, getFrame(), cursor) } : { predicate: cursor };
  askQuestion({ sentence: getReference(), ...question });
}

const hasFrame = () => Boolean(getFrame());
const hasSelection = () => hasFrame() && Boolean(selection);
const createEdgeCommand = (label, title, key, edge, step) => {
  const run = () => moveEdge(edge, selection[edge] + step);
  return { group: 1, label, title, isSymbol: true, keys: [key], isEnabled: hasSelection, run };
};

/** A command with a `group` is also a button of the toolbar. */
export const commands = [
  {
    group: 0, label: "Role", keys: ["r"], isEnabled: hasSelection,
    run: () => chooseValue("Role", getRoleGlosses(getFrame().name), setRole, getRoleClass),
  },
  { group: 0, label: "Remove", keys: ["Delete", "Backspace"], isEnabled: getArgument, run: () => setRole(null) },
  createEdgeCommand("←[", "Start one word earlier", ",", "first", -1),
  createEdgeCommand("[→", "Start one word later", ".", "first", 1),
  createEdgeCommand("←]", "End one word earlier", "Shift+ArrowLeft", "last", -1),
  createEdgeCommand("]→", "End one word later", "Shift+ArrowRight", "last", 1),
  { group: 2, label: "Frame", keys: ["f"], isEnabled: hasFrame, run: chooseFrame },
  { group: 2, label: "Negate", keys: ["n"], isEnabled: hasFrame, run: togglePolarity },
  { group: 2, label: "Modality", keys: ["m"], isEnabled: hasFrame, run: chooseModality },
  { group: 2, label: "Predicate", title: "Add or remove the predicate at the cursor", keys: ["p"], run: togglePredicate },
  { group: 3, label: "Why?", keys: ["w", "Enter"], run: explainSelection },
  { keys: ["ArrowLeft"], run: () => selectWord(cursor - 1) },
  { keys: ["ArrowRight"], run: () => selectWord(cursor + 1) },
  { keys: ["ArrowUp"], isEnabled: hasFrame, run: () => stepPredicate(-1) },
  { keys: ["ArrowDown"], isEnabled: hasFrame, run: () => stepPredicate(1) },
];

function runAction(action) {
  closePicker();
  action();
  if (!sentence) return;
  renderSentence();
  if ($("picker").hidden) focusSentence();
}

function createToolbar() {
  const createCommandButton = ({ label, title, isSymbol, keys, isEnabled, run, className = "" }) => {
    const hint = keys[0].length === 1 && !isSymbol && createElement("kbd", { ariaHidden: "true" }, keys[0]);
    const onclick = (event) => (event.detail > 1 && className === "primary" ? null : runAction(run));
    const properties = { className, title: `${title ?? label} (${keys[0]})`, disabled: Boolean(isEnabled && !isEnabled()) };
    return createButton(`command ${label}`, onclick, [label, hint], isSymbol ? { ...properties, ariaLabel: title } : properties);
  };
  const groups = Object.groupBy(commands.filter((command) => command.label), (command) => command.group);
  return Object.values(groups).map((group) => createElement("span", { className: "group" }, group.map(createCommandButton)));
}

export function renderSentence() {
  const frames = getFrames();
  if (!getFrame()) predicate = frames[0]?.predicate ?? null;
  const onFrame = (frame) => runAction(() => selectFrame(frame));
  const onPhrase = (frame, phrase) =>
    runAction(() => {
      selectFrame(frame);
      selectWord(phrase.head);
    });
  const options = { key: KEY, view: sentence.view, frames, predicate, selection, cursor, onFrame, onPhrase };
  replaceContent($("annotated-sentence"), createSentence(options));
  replaceContent($("toolbar"), createToolbar());
}

const getToken = (event) => (event.target.matches?.(".word") ? Number(event.target.dataset.token) : null);
const buildRange = (a, b) => ({ first: Math.min(a, b), last: Math.max(a, b) });

$("annotated-sentence").onmousedown = (event) => {
  dragStart = event.button === 0 ? getToken(event) : null;
  if (dragStart !== null) event.preventDefault();
};
$("annotated-sentence").onmouseover = (event) => {
  if (dragStart === null || getToken(event) === null || !event.buttons) return;
  const range = buildRange(dragStart, getToken(event));
  for (const word of event.currentTarget.querySelectorAll(".word")) {
    word.classList.toggle("selected", overlaps(range, buildRange(word.dataset.token, word.dataset.token)));
  }
};
$("annotated-sentence").onmouseup = (event) => {
  const start = dragStart;
  const token = getToken(event);
  dragStart = null;
  if (start === null) return;
  runAction(() => {
    if (token === null) return;
    if (start !== token) {
      const range = buildRange(start, token);
      const overlapping = getFrame()?.arguments.filter((argument) => overlaps(argument, range)) ?? [];
      selectRange(range, overlapping.length === 1 ? overlapping[0] : null);
    } else if (event.shiftKey && selection) moveEdge(2 * token < selection.first + selection.last ? "first" : "last", token);
    else if (event.detail > 1 && findFrame(getFrames(), token)) selectFrame({ predicate: token });
    else selectWord(token);
  });
};
$("annotation").onkeydown = (event) => {
  const modifier = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  const key = `${modifier}${event.shiftKey ? "Shift+" : ""}${event.key.length === 1 ? event.key.toLowerCase() : event.key}`;
  const command = commands.find(({ keys }) => keys.includes(key));
  // Enter presses a focused button, and a text field keeps its own keys.
  if (!command || event.altKey || event.target.matches("input") || (key === "Enter" && event.target.matches("button"))) return;
  event.preventDefault();
  if (!(event.repeat && command.className === "primary") && (!command.isEnabled || command.isEnabled())) runAction(command.run);
};
