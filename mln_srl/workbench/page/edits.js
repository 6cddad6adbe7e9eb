// The user's edits to the frames of one sentence, with their history. No function here touches the page.
import { containsToken, findCandidate, findFrame } from "./sentence.js";

export const overlaps = (a, b) => a.first <= b.last && b.first <= a.last;

/** Returns the token of `range` that heads it: a candidate of `frame` if it has one, and the nearest to the root. */
export function findRangeHead(view, frame, range) {
  const tokens = Array.from({ length: range.last - range.first + 1 }, (_, index) => range.first + index);
  const getDepth = (token) => (view.tokens[token].head === token ? 0 : 1 + getDepth(view.tokens[token].head));
  const candidates = tokens.filter((token) => frame.candidates.includes(token));
  const words = tokens.filter((token) => view.tokens[token].pos !== "PUNCT");
  return [candidates, words, tokens].find((list) => list.length).reduce((a, b) => (getDepth(b) < getDepth(a) ? b : a));
}

/** Returns the unlabelled phrase around `token`: its candidate's subtree, up to the predicate or an argument. */
export function findPhrase(view, frame, token) {
  const range = { first: token, last: token };
  if (!frame || token === frame.predicate) return range;
  const head = findCandidate(view, frame, token) ?? token;
  const isDescendant = (index) => index === head || (view.tokens[index].head !== index && isDescendant(view.tokens[index].head));
  const isFree = (index) =>
    index in view.tokens &&
    index !== frame.predicate &&
    isDescendant(index) &&
    !frame.arguments.some((argument) => containsToken(argument, index));
  while (isFree(range.first - 1)) range.first -= 1;
  while (isFree(range.last + 1)) range.last += 1;
  while (range.first < token && view.tokens[range.first].pos === "PUNCT") range.first += 1;
  while (range.last > token && view.tokens[range.last].pos === "PUNCT") range.last -= 1;
  return range;
}

export class EditHistory {
  // Null while the sentence is unedited, so that it follows the rules.
  frames = null;
  undoStack = [];
  redoStack = [];

  /** Records the result of `change(copy)` on a copy of the edited frames, or else of `initialFrames`. */
  apply(initialFrames, change) {
    const frames = structuredClone(this.frames ?? initialFrames);
    change(frames);
    frames.sort((a, b) => a.predicate - b.predicate);
    for (const frame of frames) frame.arguments.sort((a, b) => a.first - b.first);
    this.undoStack.push(this.frames);
    this.redoStack = [];
    this.frames = frames;
  }

  undo() {
    this.redoStack.push(this.frames);
    this.frames = this.undoStack.pop();
  }

  redo() {
    this.undoStack.push(this.frames);
    this.frames = this.redoStack.pop();
  }
}

/** Replaces the arguments of `frame` that overlap `range` by one with `role` and `head`, or by none for a null role. */
export function setArgument(frame, range, role, head) {
  frame.arguments = frame.arguments.filter((argument) => !overlaps(argument, range));
  if (role) frame.arguments.push({ role, first: range.first, last: range.last, head, confidence: null, decided_by: "" });
}

/** Removes the frame of `token` from `frames`, or adds one if it has none. */
export function toggleFrame(frames, view, token) {
  const frame = findFrame(frames, token);
  if (frame) return void frames.splice(frames.indexOf(frame), 1);
  const pos = view.tokens[token].pos === "NOUN" ? "NOUN" : "VERB";
  const emptyFrame = { name: null, pos, negated: false, modality: "asserted", arguments: [], extras: [], candidates: [] };
  frames.push(structuredClone(findFrame(view.frames, token)) ?? { ...emptyFrame, predicate: token });
}
