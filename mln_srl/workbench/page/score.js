// The live score in the header, and the tab that lists what the rules fix and break.
import { getDrafts, getSavedVersions } from "./editor.js";
import { $, createButton, createElement, createNote, formatCount, formatSigned, replaceContent } from "./elements.js";
import { Reader } from "./reader.js";
import { addTask, post, scheduleUpdate, state } from "./tasks.js";

const PAGE_SIZE = 50;
const CONTEXT_LENGTH = 50;
const HEADLINE_MEASURE = "roles by head";
const KIND_CLASSES = { fixed: "good", broken: "bad" };

const reader = new Reader("change", createElement("div", { id: "change-sentence" }));
let score = null;
let shownKind = "broken";
let limit = PAGE_SIZE;
let corpusRevision = 0;
// The change whose sentence is expanded, and whether it is yet to be explained.
let openChange = null;
let isNewlyOpened = false;

export function markCorpusChanged() {
  corpusRevision += 1;
  scheduleUpdate();
}

const getPhrase = (change) => change.predicted ?? change.before ?? change.true;

function createFigure(title, name) {
  const value = score.after[title][name];
  const gain = value - score.before[title][name];
  const isChanged = value !== null && score.before[title][name] !== null && Math.abs(gain) > 0.01;
  const change = isChanged && createElement("small", { className: gain > 0 ? "good" : "bad" }, formatSigned(gain, 1));
  return [createElement("b", {}, value?.toFixed(1) ?? "–"), change];
}

function createKindButton(prefix, kind) {
  const onclick = () => {
    shownKind = kind;
    $("changes-tab").click();
    renderChanges();
  };
  const properties = { className: `count ${KIND_CLASSES[kind]}`, ariaPressed: String(prefix === "list" && kind === shownKind) };
  return createButton(`${prefix} ${kind}`, onclick, `${score[kind].count} ${kind}`, properties);
}

/** Returns the sentence of `changes` with their phrases marked. The context around them is cut at word edges. */
function createExcerpt(changes) {
  // Offsets count code points.
  const characters = [...changes[0].text];
  const getPart = (start, end) => characters.slice(start, end).join("");
  const parts = [];
  let position = 0;
  for (const phrase of changes.map(getPhrase).toSorted((a, b) => a.start - b.start)) {
    if (phrase.end <= position) continue;
    let gap = getPart(position, phrase.start);
    if (!position && gap.length > CONTEXT_LENGTH) gap = gap.slice(-CONTEXT_LENGTH).replace(/^\S*\s*/u, "… ");
    parts.push(gap, createElement("mark", {}, getPart(Math.max(position, phrase.start), phrase.end)));
    position = phrase.end;
  }
  const tail = getPart(position);
  return [parts, tail.length > CONTEXT_LENGTH ? tail.slice(0, CONTEXT_LENGTH).replace(/\s*\S*$/u, " …") : tail];
}

function describeChange(change) {
  const isRole = change.kind === "role";
  const format = (phrase) => phrase?.role ?? (isRole ? "no role" : "none");
  const subject = isRole ? change.predicate.text : `${change.predicate.text}, ${change.kind}`;
  const isBoundary = isRole && change.before?.role === change.predicted?.role;
  const effect = isBoundary ? `the span of ${format(change.predicted)}` : `${format(change.before)} → ${format(change.predicted)}`;
  return createElement("small", { className: "faint" }, `${subject}: ${effect}; gold: ${format(change.true)}`);
}

function createItem(changes, index) {
  const [change] = changes;
  const isOpen = change.text === openChange?.text;
  const onclick = () => {
    openChange = isOpen ? null : change;
    isNewlyOpened = true;
    renderChanges();
    scheduleUpdate();
  };
  const label = [!isOpen && createExcerpt(changes), changes.map(describeChange)];
  const button = createButton(`change ${index}`, onclick, label, { className: "change", ariaExpanded: String(isOpen) });
  return createElement("li", {}, button, isOpen && reader.text === change.text && reader.container);
}

function renderChanges() {
  if (!score) {
    const note = "Name a corpus to mlnsrl serve, or accept sentences under Annotate, to see what each edit fixes and breaks.";
    return replaceContent($("changes"), createNote(note));
  }
  const { sentences, sentence_count: sentenceCount } = score[shownKind];
  const createRow = (tag, cells) => createElement("tr", {}, cells.map((cell) => createElement(tag, {}, cell)));
  const names = ["P", "R", "F1"];
  const rows = Object.keys(score.after).map((title) => createRow("td", [title, ...names.map((name) => createFigure(title, name))]));
  const showMore = () => {
    limit *= 3;
    scheduleUpdate();
  };
  replaceContent(
    $("changes"),
    createElement("table", {}, createRow("th", [formatCount(score.sentence_count, "sentence"), ...names]), rows),
    createElement(
      "p",
      { className: "controls" },
      Object.keys(KIND_CLASSES).map((kind) => createKindButton("list", kind)),
      createElement("span", { className: "faint" }, `${sentences.length} of ${formatCount(sentenceCount, "sentence")}`),
    ),
    createElement("ul", { id: "change-list" }, sentences.map(createItem)),
    sentences.length < sentenceCount && createButton("more changes", showMore, "Show more"),
  );
}

async function updateScore({ baseline }) {
  score = await post("score", { drafts: getDrafts(), baseline, limit });
  $("score-bar").hidden = !score;
  const kinds = Object.keys(KIND_CLASSES).filter((kind) => score?.[kind].count);
  if (!kinds.includes(shownKind)) shownKind = kinds[0] ?? shownKind;
  replaceContent(
    $("score"),
    score && [
      kinds.map((kind) => createKindButton("header", kind)),
      ["P", "R", "F1"].map((name) => createElement("span", {}, `${name} `, createFigure(HEADLINE_MEASURE, name))),
      createElement("span", { className: "faint" }, `on ${formatCount(score.sentence_count, "sentence")}`),
    ],
  );
  renderChanges();
}

function explainOpenChange() {
  const { text, predicate } = openChange;
  const characters = [...text];
  let offset = 0;
  reader.views.forEach((view, index) => {
    while (offset < characters.length && !characters.slice(offset).join("").startsWith(view.text)) offset += 1;
    const findToken = (start) => view.tokens.findIndex((token) => offset + token.end > start);
    const token = predicate.start >= offset ? findToken(predicate.start) : -1;
    if (token >= 0) {
      const phrase = getPhrase(openChange);
      const frame = view.frames.find((item) => item.predicate === token);
      const heads = [...(frame?.arguments.map(({ head }) => head) ?? []), ...(frame?.candidates ?? [])];
      const isInside = (head) => phrase.start <= offset + view.tokens[head].start && offset + view.tokens[head].start < phrase.end;
      reader.ask(index, token, openChange.kind === "role" ? (heads.find(isInside) ?? null) : null);
    }
    offset += [...view.text].length;
  });
}

async function updateOpenChange({ text }) {
  await reader.load(text);
  renderChanges();
  if (isNewlyOpened && openChange?.text === text) explainOpenChange();
  isNewlyOpened = false;
}

function getScoreInputs() {
  if (state.problems.length) return null;
  const baseline = $("baseline").value;
  return { baseline, limit, corpusRevision, revision: state.rulesRevision, saved: baseline === "saved" && getSavedVersions() };
}

addTask("change", 1, () => openChange && { text: openChange.text, revision: state.rulesRevision }, updateOpenChange);
addTask("score", 3, getScoreInputs, updateScore, ["score", "changes"]);
$("baseline").onchange = () => scheduleUpdate();
