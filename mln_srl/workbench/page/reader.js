// Labelled text in which a click, or Enter, asks for an explanation.
import { getDrafts } from "./editor.js";
import { replaceContent } from "./elements.js";
import { askQuestion, getQuestion } from "./inspector.js";
import { createSentence, findArgument, findCandidate, findFrame, focusWord } from "./sentence.js";
import { post } from "./tasks.js";

const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

/** Returns the head that a question about `token` concerns: that of its argument or candidate, or else itself. */
export function findHead(view, frame, token) {
  return findArgument(frame, token)?.head ?? findCandidate(view, frame, token) ?? token;
}

export class Reader {
  /** `key` is unique in the page, and the sentences are drawn in `container`. */
  constructor(key, container) {
    this.key = key;
    this.container = container;
    this.text = null;
    this.views = [];
    // By sentence index: the active predicate, and the word that was last chosen.
    this.predicates = new Map();
    this.cursors = new Map();
  }

  /** Labels `text` with the current rules, and draws it. */
  async load(text) {
    this.views = await post("label", { text, drafts: getDrafts() });
    if (text !== this.text) {
      this.predicates.clear();
      this.cursors.clear();
    }
    this.text = text;
    this.render();
  }

  /** Explains the token `predicate` of the sentence `index`, or the role of `head` for it. */
  ask(index, predicate, head = null) {
    if (findFrame(this.views[index].frames, predicate)) this.predicates.set(index, predicate);
    askQuestion({ sentence: { text: this.text, index }, predicate, head }, () => this.render());
    this.render();
  }

  render() {
    replaceContent(this.container, this.views.map((view, index) => this.createSentence(view, index)));
  }

  createSentence(view, index) {
    const key = `${this.key} ${index}`;
    const frame = findFrame(view.frames, this.predicates.get(index)) ?? view.frames[0];
    const question = getQuestion();
    const isAsked = question?.sentence.text === this.text && question.sentence.index === index;
    const token = isAsked ? (question.head ?? question.predicate) : null;
    const element = createSentence({
      key,
      view,
      frames: view.frames,
      predicate: frame?.predicate,
      selection: isAsked && (findArgument(frame, token) ?? { first: token, last: token }),
      cursor: this.cursors.get(index),
      onFrame: ({ predicate }) => this.ask(index, predicate),
      onPhrase: ({ predicate }, { head }) => this.ask(index, predicate, head),
    });
    element.onclick = element.onkeydown = (event) => {
      if (!event.target.matches(".word")) return;
      const word = Number(event.target.dataset.token);
      if (event.key in ARROW_STEPS) focusWord(key, word + ARROW_STEPS[event.key]);
      if (event.type !== "click" && !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      this.cursors.set(index, word);
      if (!frame || findFrame(view.frames, word)) this.ask(index, word);
      else this.ask(index, frame.predicate, findHead(view, frame, word));
    };
    return element;
  }
}
