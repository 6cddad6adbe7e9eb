// The panel that explains the selected decision, and offers rules that would change it.
import { appendRules, createLocationLink, getDrafts } from "./editor.js";
import {
  $, createButton, createCode, createElement, createNote, findByKey, formatCount, formatSigned, replaceContent,
} from "./elements.js";
import { highlightRules } from "./highlight.js";
import { getRoleGlosses } from "./sentence.js";
import { addTask, invalidateTasks, post, scheduleUpdate, state } from "./tasks.js";

const MAX_WEIGHTS = 5;
const MAX_OPEN_UNFIRED_RULES = 2;
const SHOWN_FACTS = /^(lemma|pos|prep|marker|noun_class|word_class|marker_class|dep|category|side|link|learned)\(/;
const DECISION_TITLES = { predicate: "Predicate", frame: "Frame", negated: "Polarity", modality: "Modality", tense: "Tense" };

// The `sentence` reference, the tokens `predicate` and `head`, either of which may be null, and the role `whyNot`.
let question = null;
// The `sentence` reference, the `correction` and its `title`.
let offerRequest = null;
let onQuestionChange = () => {};
let openerKey = null;

export const getQuestion = () => question;
const formatRole = (role) => (role === "None" ? "no role" : role);

function showPanels() {
  $("explanation").hidden = !question;
  $("offers").hidden = !offerRequest;
  $("inspector").classList.toggle("open", Boolean(question || offerRequest));
  // On a narrow screen the panel covers the bottom of the page.
  if (question) document.activeElement.scrollIntoView({ block: "nearest" });
  scheduleUpdate();
}

/** Explains `newQuestion`, or closes the panel for null. `onChange` is called when the question is next replaced. */
export function askQuestion(newQuestion, onChange = () => {}) {
  const previousHandler = onQuestionChange;
  question = newQuestion && { head: null, whyNot: "", ...newQuestion };
  onQuestionChange = onChange;
  offerRequest = null;
  if (question) openerKey = document.activeElement.dataset.key;
  previousHandler();
  $("inspector").scrollTop = 0;
  showPanels();
}

/** Offers rules that make `correction` in `sentence`. `title` describes the correction. */
export function requestOffers(sentence, correction, title) {
  offerRequest = { sentence, correction, title };
  replaceContent($("offers"), createElement("h2", {}, `A rule for ${title}`), createNote("Trying rules…"));
  $("inspector").scrollTop = 0;
  invalidateTasks("offers");
  showPanels();
}

export function closeInspector() {
  const hadFocus = $("inspector").contains(document.activeElement);
  askQuestion(null);
  if (hadFocus && openerKey) findByKey(openerKey)?.focus();
}

const createTerm = (weight, ...description) =>
  createElement("tr", {}, createElement("td", {}, formatSigned(weight, 2)), createElement("td", {}, description));
const createRuleTerm = (term) =>
  createTerm(term.weight, term.value && createElement("b", {}, `${term.value} `), createLocationLink(term.place), " ", createCode(term.text));

function createWeightTerms(terms, createRow) {
  const rest = terms.slice(MAX_WEIGHTS);
  const restWeight = rest.reduce((sum, term) => sum + term.weight, 0);
  return [terms.slice(0, MAX_WEIGHTS).map(createRow), rest.length > 0 && createTerm(restWeight, `${rest.length} smaller`)];
}

function createRival(rival, isOpen) {
  const calibration = `scaling and calibration: the first layer's probability is ${rival.first_layer.toFixed(2)}`;
  return createElement(
    "details",
    { open: isOpen, className: "rival" },
    createElement(
      "summary",
      {},
      createElement("b", {}, formatRole(rival.role)),
      createElement("meter", { value: rival.belief, ariaLabel: "probability" }),
      `${rival.belief.toFixed(2)} `,
      createElement("span", { className: "faint" }, `from a total of ${rival.total.toFixed(2)}`),
    ),
    createElement(
      "table",
      {},
      rival.corrections.map(createRuleTerm),
      createWeightTerms(rival.weights, (term) => createTerm(term.weight, createCode(term.text))),
      createTerm(rival.adjustment, calibration),
    ),
  );
}

function createUnfiredRules(rules) {
  const createItem = (rule) =>
    createElement("li", {}, createLocationLink(rule.place), " did not fire: ", createCode(rule.literal), " fails.");
  return createElement(
    "details",
    { id: "unfired", open: rules.length <= MAX_OPEN_UNFIRED_RULES },
    createElement("summary", {}, `${formatCount(rules.length, "rule")} of yours did not fire`),
    createElement("ul", {}, rules.toSorted((a, b) => b.passed - a.passed).map(createItem)),
  );
}

function createSelect(key, label, values, selected, onSelect, placeholder = "a role…") {
  const options = ["", ...values].map((value) =>
    createElement("option", { value, selected: value === selected }, value ? formatRole(value) : placeholder),
  );
  const onchange = (event) => onSelect(event.target.value);
  return createElement("label", {}, `${label} `, createElement("select", { id: key, dataset: { key }, onchange }, options));
}

function createOfferButton(inputs, correction, title, label = "Offer a rule") {
  const onclick = () => requestOffers(inputs.sentence, { predicate: inputs.predicate, ...correction }, title);
  return createButton(`offer ${correction.kind}`, onclick, label);
}

function createWhyNot(inputs, word, frame, candidate, minimumWeight) {
  const role = inputs.whyNot;
  const roles = ["None", ...Object.keys(getRoleGlosses(frame))].filter((name) => name === role || name !== (candidate?.role ?? "None"));
  const select = createSelect("why-not", "Why not", roles, role, (whyNot) => {
    question = { ...question, whyNot };
    scheduleUpdate();
  });
  let answer = "No rule on its role alone gives it that.";
  if (!candidate) answer = "It needs a rule that makes it a candidate first.";
  else if (state.problems.length) answer = "Fix the rules to see the weight that it needs.";
  else if (minimumWeight === 0) answer = "It has that already.";
  else if (minimumWeight) answer = `A rule needs a weight of ${minimumWeight} or more.`;
  const correction = { kind: "role", head: inputs.head, value: role };
  const offerButton = minimumWeight !== 0 && createOfferButton(inputs, correction, `${word.text} as ${formatRole(role)}`);
  const result = role && [createElement("span", { id: "weight-needed" }, answer), offerButton];
  return createElement("p", { className: "controls" }, select, result);
}

function explainRole(inputs, sentence, predicate, minimumWeight) {
  const word = sentence.words[inputs.head];
  const candidate = predicate.candidates.find(({ start }) => start === word.start);
  const whyNot = createWhyNot(inputs, word, predicate.frame, candidate, minimumWeight);
  const createHeading = (role) =>
    createElement("h2", {}, `${word.text}: ${role} `, createElement("span", { className: "faint" }, `for ${predicate.text}`));
  if (!candidate) {
    const attachment = word.head ? `attached it to ${word.head} as ${word.label}` : "made it the root";
    const heads = predicate.candidates.map(({ text }) => text).join(", ") || "none";
    const reason = `It is not a candidate of this predicate: the parser ${attachment}. The candidates are: ${heads}.`;
    return [createHeading("no role"), createElement("p", {}, reason), whyNot];
  }
  const facts = candidate.facts.filter((fact) => SHOWN_FACTS.test(fact) && !fact.endsWith(", None)"));
  const { settled_by: metaRule } = candidate;
  return [
    createHeading(formatRole(candidate.role)),
    createNote(
      "Decided by ",
      candidate.decided_by === "learned" ? "the first layer" : createLocationLink(candidate.decided_by),
      metaRule && [", and settled by ", createLocationLink(metaRule.place)],
      ".",
    ),
    whyNot,
    createElement("p", {}, facts.map((fact) => createElement("code", { className: "fact" }, fact))),
    candidate.rivals.map((rival, index) => createRival(rival, rival.role === inputs.whyNot || (!inputs.whyNot && !index))),
    candidate.unfired.length > 0 && createUnfiredRules(candidate.unfired),
  ];
}

function createReasons(title, terms, note = "", isOpen = true) {
  const table = createElement("table", {}, createWeightTerms(terms, createRuleTerm));
  const body = terms.length ? table : createNote("No rule applies, so this is the default.");
  const summary = createElement("summary", {}, title, createElement("span", { className: "faint" }, ` ${note}`));
  return createElement("details", { open: isOpen, className: "reasons" }, summary, body);
}

function describeProbability({ predicate_probability: probability, pos }) {
  return probability === null ? `it is tagged ${pos}, so only a rule can make it one` : `first layer: ${probability.toFixed(2)}`;
}

function explainPredicate(inputs, predicate) {
  const values = {
    predicate: "yes",
    frame: predicate.frame,
    negated: predicate.negated ? "negated" : "affirmative",
    modality: predicate.modality,
    tense: predicate.tense ?? "none",
  };
  const notes = {
    predicate: describeProbability(predicate),
    frame: `first layer: ${predicate.frames.map((item) => `${item.frame} ${item.first_layer.toFixed(2)}`).join(", ")}`,
  };
  const createAlternatives = (kind, label, names) => {
    const offer = (value) =>
      value && requestOffers(inputs.sentence, { kind, predicate: inputs.predicate, value }, `${predicate.text} as ${value}`);
    return createSelect(`other-${kind}`, label, names.filter((name) => name !== values[kind]), "", offer, `a ${kind}…`);
  };
  const polarity = predicate.negated ? "affirmative" : "negated";
  const about = ` ${predicate.lemma}, ${predicate.frame} ${state.settings.frames[predicate.frame] ?? ""}`;
  return [
    createElement("h2", {}, predicate.text, createElement("span", { className: "faint" }, about)),
    createElement(
      "p",
      { className: "controls" },
      createAlternatives("frame", "Offer a rule for", Object.keys(state.settings.frames).sort()),
      createAlternatives("modality", "or", state.settings.modalities),
      createOfferButton(inputs, { kind: "negated", value: !predicate.negated }, `${predicate.text} as ${polarity}`, polarity),
      createOfferButton(inputs, { kind: "predicate", value: false }, `${predicate.text} as no predicate`, "no predicate"),
    ),
    Object.entries(DECISION_TITLES).map(([kind, title]) =>
      createReasons([`${title}: `, createElement("b", {}, values[kind])], predicate.reasons[kind] ?? [], notes[kind], kind === "frame"),
    ),
    ["subject", "object", "implicit"].map(
      (kind) => predicate.reasons[kind]?.length > 0 && createReasons(`Rules for ${kind}`, predicate.reasons[kind], "", false),
    ),
    !predicate.is_reported && createNote("It is omitted from the output, since no frame is probable enough."),
    predicate.unfired.length > 0 && createUnfiredRules(predicate.unfired),
  ];
}

function explainNonPredicate(inputs, word) {
  const correction = { kind: "predicate", value: true };
  return [
    createElement("h2", {}, `${word.text}: no predicate`),
    createReasons("Predicate: no", word.reasons, describeProbability(word)),
    word.unfired.length > 0 && createUnfiredRules(word.unfired),
    createElement("p", {}, createOfferButton(inputs, correction, `${word.text} as a predicate`)),
  ];
}

async function updateExplanation(inputs) {
  const { predicate: token, head, whyNot } = inputs;
  const role = whyNot ? { kind: "role", predicate: token, head, value: whyNot } : null;
  const response = await post("explain", { sentence: inputs.sentence, why_not: role, drafts: getDrafts() });
  const { sentence } = response;
  const word = sentence.words[token];
  const predicate = sentence.predicates.find(({ start }) => start === word.start);
  if (!predicate) replaceContent($("explanation"), explainNonPredicate(inputs, word));
  else if (head === null) replaceContent($("explanation"), explainPredicate(inputs, predicate));
  else {
    const isPredicate = sentence.predicates.some(({ start }) => start === sentence.words[head].start);
    const askAboutWord = () => askQuestion({ sentence: inputs.sentence, predicate: head }, onQuestionChange);
    const label = `Why is ${sentence.words[head].text} ${isPredicate ? "a" : "no"} predicate?`;
    const link = createElement("p", {}, createButton("why predicate", askAboutWord, label, { className: "link" }));
    replaceContent($("explanation"), explainRole(inputs, sentence, predicate, response.minimum_weight), link);
  }
}

function createOffer(offer, index, sentenceCount) {
  const rules = offer.rules.split("\n").filter((line) => !line.startsWith("//"));
  const effect = [
    createElement("b", { className: offer.fixed ? "good" : "" }, `fixes ${offer.fixed}`),
    createElement("b", { className: offer.broken ? "bad" : "" }, `breaks ${offer.broken}`),
    createElement("span", { className: "faint" }, `F1 ${formatSigned(offer.f1_gain, 1)}`),
  ];
  return createElement(
    "div",
    { className: "offer" },
    createElement("pre", {}, highlightRules(rules.join("\n"))),
    createElement(
      "p",
      { className: "controls" },
      createButton(`add offer ${index}`, () => appendRules(offer.rules), `Add to ${state.settings.main_file}`),
      sentenceCount > 0 && effect,
    ),
  );
}

async function updateOffers(inputs) {
  const { sentence, correction, title } = inputs;
  const response = await post("offer", { sentence, correction, drafts: getDrafts() });
  if (offerRequest?.correction !== correction) return;
  const count = response.sentence_count;
  const scope = count ? `The counts are on the corpus, of ${formatCount(count, "sentence")}.` : "There is no corpus to try them on yet.";
  let note = `Each makes this correction. ${scope}`;
  if (response.is_satisfied) note = "The labeller makes this decision with the present rules.";
  else if (!response.offers.length) note = "No simple rule makes this correction.";
  const offers = response.offers.map((offer, index) => createOffer(offer, index, count));
  replaceContent($("offers"), createElement("h2", {}, `A rule for ${title}`), createNote(note), offers);
}

const addRevision = (inputs) => inputs && { ...inputs, revision: state.rulesRevision };
addTask("explanation", 2, () => addRevision(question), updateExplanation, ["explanation"]);
addTask("offers", 4, () => (state.problems.length ? null : addRevision(offerRequest)), updateOffers, ["offers"]);
$("close-inspector").onclick = closeInspector;
