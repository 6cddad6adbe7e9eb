// Draws a sentence once, with the arguments of its active predicate marked, and a row for each predicate below it.
import { createButton, createElement, findByKey } from "./elements.js";
import { state } from "./tasks.js";

export const findFrame = (frames, token) => frames.find((frame) => frame.predicate === token);
export const containsToken = (phrase, token) => phrase.first <= token && token <= phrase.last;
export const findArgument = (frame, token) => frame?.arguments.find((argument) => containsToken(argument, token));
/** Returns the gloss of each role that `frame` allows. */
export const getRoleGlosses = (frame) => state.settings.frame_roles[frame] ?? state.settings.roles;
export const getRoleClass = (role) => `hue${state.settings.role_hues[role] ?? 4}`;

/** Returns the text of the tokens from `first` to `last` of `view`. Offsets count code points. */
export function getText(view, first, last = first) {
  return [...view.text].slice(view.tokens[first].start, view.tokens[last].end).join("");
}

/** Returns the candidate of `frame` that is `token` or its nearest ancestor, or undefined. */
export function findCandidate(view, frame, token) {
  for (let index = token; index !== frame.predicate; index = view.tokens[index].head) {
    if (frame.candidates.includes(index)) return index;
    if (view.tokens[index].head === index) break;
  }
  return undefined;
}

export const focusWord = (key, token) => findByKey(`${key} word ${token}`)?.focus();

function createWords(options, activeFrame) {
  const { key, view, frames, selection, cursor } = options;
  const characters = [...view.text];
  const line = createElement("p", { className: "words", lang: state.settings.language_code });
  let parent = line;
  let position = 0;
  view.tokens.forEach((token, index) => {
    const argument = findArgument(activeFrame, index);
    const isSelected = selection && containsToken(selection, index);
    const gap = characters.slice(position, token.start).join("");
    parent.append(createElement("span", { className: isSelected && index > selection.first ? "selected" : "" }, gap));
    if (argument && parent === line) {
      parent = line.appendChild(createElement("span", { className: `argument ${getRoleClass(argument.role)}` }));
    }
    const word = createElement(
      "span",
      { className: "word", role: "button", tabIndex: index === (cursor ?? 0) ? 0 : -1 },
      characters.slice(Math.max(position, token.start), token.end).join(""),
    );
    Object.assign(word.dataset, { key: `${key} word ${index}`, token: index });
    word.classList.toggle("predicate", Boolean(findFrame(frames, index)));
    word.classList.toggle("active", index === activeFrame?.predicate);
    word.classList.toggle("selected", Boolean(isSelected));
    parent.append(word);
    position = Math.max(position, token.end);
    if (argument?.last === index) {
      parent.append(createElement("small", {}, argument.role));
      parent = line;
    }
  });
  return line;
}

function createChip(options, frame, phrase) {
  const { role, kind, confidence, decided_by: decidedBy } = phrase;
  const isRuled = Boolean(decidedBy) && decidedBy !== "learned";
  // A dropped subject has no words of its own, and points at the verb.
  const text = kind === "dropped subject" ? `(${kind})` : getText(options.view, phrase.first, phrase.last);
  const chip = createButton(
    `${options.key} ${kind || "argument"} ${frame.predicate} ${phrase.head}`,
    () => options.onPhrase(frame, phrase),
    [
      createElement("b", {}, role ?? kind),
      ` ${state.settings.roles[role] ?? ""} `,
      createElement("span", { className: "phrase" }, text),
      createElement("small", {}, confidence?.toFixed(2), isRuled && " ✎"),
    ],
    { className: `chip ${getRoleClass(role)}`, title: kind || (isRuled ? `Decided by ${decidedBy}` : "") },
  );
  chip.classList.toggle("extra", Boolean(kind));
  const isActive = frame.predicate === options.predicate && !kind;
  chip.classList.toggle("selected", Boolean(isActive && options.selection && containsToken(options.selection, phrase.head)));
  return chip;
}

function createRow(options, frame) {
  const tags = [frame.negated && "negated", frame.modality !== "asserted" && frame.modality].filter(Boolean);
  const label = [
    createElement("b", {}, getText(options.view, frame.predicate)),
    createElement("small", {}, ` ${frame.name ?? (frame.pos === "NOUN" ? "noun" : "no frame")} `),
    tags.map((tag) => createElement("small", { className: "tag" }, tag)),
  ];
  const properties = { className: "frame", title: state.settings.frames[frame.name] ?? "" };
  return createElement(
    "div",
    { className: frame.predicate === options.predicate ? "row active" : "row" },
    createButton(`${options.key} frame ${frame.predicate}`, () => options.onFrame(frame), label, properties),
    createElement("div", {}, [...frame.arguments, ...frame.extras].map((phrase) => createChip(options, frame, phrase))),
  );
}

/**
 * Returns the element of the sentence `view` with `frames`. `predicate` is the active token, `selection` a range of
 * tokens, and `cursor` the word that Tab reaches. `onFrame` and `onPhrase` handle clicks in the rows. `key` is unique.
 */
export function createSentence(options) {
  const rows = options.frames.map((frame) => createRow(options, frame));
  return createElement(
    "article",
    { className: "sentence" },
    createWords(options, findFrame(options.frames, options.predicate)),
    rows.length ? rows : createElement("p", { className: "row faint" }, "No predicate"),
  );
}
