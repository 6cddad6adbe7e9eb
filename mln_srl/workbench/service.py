"""The workbench's operations, apart from HTTP. Drafts come with each request, so the service keeps none."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from mln_srl.authoring.explanation import explain_parse
from mln_srl.authoring.records import SentenceExplanation
from mln_srl.errors import SourceError, UserError
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.records import MEASURE_TITLES
from mln_srl.formats.jsonl import serialize_sentence
from mln_srl.formats.paragraphs import split_paragraphs
from mln_srl.formats.sources import InputOptions, InputUnit, parse_units
from mln_srl.pipeline.labeller import Labeller
from mln_srl.syntax.parse import Parse
from mln_srl.workbench.annotation_queue import AnnotationQueue, QueueItem
from mln_srl.workbench.corpus_file import CorpusFile
from mln_srl.workbench.live_score import LiveScore, ScoreComparison
from mln_srl.workbench.offers import Correction, RuleFinder
from mln_srl.workbench.rule_files import RuleFiles, Texts
from mln_srl.workbench.views import FrameView, SentenceView, build_frame_view, build_gold_sentence, build_views

MAX_TEXT_LENGTH = 20_000
MAX_CACHED_PARSES = 16
TEXT_NAME = "<text>"


@dataclass(frozen=True)
class SentenceReference:
    """The sentence `index` of `text`, or of the annotation queue if `text` is None."""

    text: str | None
    index: int


@dataclass(frozen=True)
class Problem:
    """An error in a rule file."""

    file: str
    line: int
    column: int
    message: str


@dataclass(frozen=True)
class QueueState:
    """The sentences to annotate, the least confident first, and the indexes of the accepted ones."""

    items: list[QueueItem]
    accepted: list[int]
    # The skipped records of the document that was just opened.
    warnings: list[str]


@dataclass(frozen=True)
class QueueSentence:
    """A sentence as the labeller sees it, and its frames in the corpus if it is accepted."""

    view: SentenceView
    accepted_frames: list[FrameView] | None


@dataclass(frozen=True)
class RoleExplanation:
    """The record of `mlnsrl explain` for a sentence, and the weight that the role in question needs."""

    sentence: SentenceExplanation
    minimum_weight: float | None


@dataclass(frozen=True)
class Offer:
    """Lines of rules, with the numbers of decisions in the corpus that they fix and break, and their gain in F1."""

    rules: str
    fixed: int
    broken: int
    f1_gain: float


@dataclass(frozen=True)
class Offers:
    """The alternatives for a correction, measured on `sentence_count` sentences. None is needed if `is_satisfied`."""

    offers: list[Offer]
    is_satisfied: bool
    sentence_count: int


class WorkbenchService:
    """Labels with drafts of `rule_files`, scores them with `evaluator`, and saves accepted sentences to `corpus`.

    While the drafts have errors, text is labelled with the last valid ones. Every method raises `UserError` for an
    invalid argument. The service is not thread-safe.
    """

    def __init__(self, rule_files: RuleFiles, evaluator: Evaluator | None, corpus: CorpusFile | None) -> None:
        self.rule_files = rule_files
        self.corpus = corpus
        self.queue = AnnotationQueue()
        self._live_score = LiveScore(rule_files.base_labeller, evaluator)
        self._valid_labeller = rule_files.base_labeller
        self._parse_text = lru_cache(MAX_CACHED_PARSES)(self._parse_uncached_text)
        self.check_drafts({})
        self._update_accepted()

    def check_drafts(self, drafts: Texts) -> list[Problem]:
        """Return the errors in `drafts` and in the other files."""
        try:
            self._valid_labeller = self._build_labeller(drafts)
        except SourceError as error:
            return [Problem(*item.location[:3], item.message) for item in error.diagnostics]
        return []

    def label_records(self, text: str) -> list[dict[str, Any]]:
        """Return the jsonl records of `text`, by the saved rules."""
        return list(map(serialize_sentence, self._build_labeller({}).label(split_paragraphs([text], TEXT_NAME))))

    def label_text(self, text: str, drafts: Texts) -> list[SentenceView]:
        """Return the sentences of `text`, labelled with `drafts`."""
        parse = self._parse_text(text)
        return build_views(self._get_valid_labeller(drafts).analyze_parse(parse)) if parse else []

    def explain_sentence(self, reference: SentenceReference, role: Correction | None, drafts: Texts) -> RoleExplanation:
        """Return why `drafts` label the sentence `reference` as they do, and why a candidate lacks `role`, if given."""
        labeller = self._get_valid_labeller(drafts)
        parse = self._get_parse(reference)
        user_rules = self.rule_files.list_user_rules(labeller)
        (sentence,) = explain_parse(labeller, parse, [str(role.value)] if role else [], user_rules)
        if role is None or self.check_drafts(drafts):
            return RoleExplanation(sentence, None)
        return RoleExplanation(sentence, self._create_finder(parse, drafts).find_minimum_weight(role))

    def compute_score(self, drafts: Texts, baseline: str, limit: int) -> ScoreComparison | None:
        """Return `drafts` compared with `baseline`, with the changes of `limit` sentences, or None without a corpus."""
        self._update_accepted()
        if not self._live_score.sentence_count:
            return None
        baseline_labeller = self.rule_files.build_baseline(baseline)
        return self._live_score.compare_labellers(baseline_labeller, self._build_labeller(drafts), limit, False)

    def offer_rules(self, reference: SentenceReference, correction: Correction, drafts: Texts) -> Offers:
        """Return rules that, added to `drafts`, make `correction` in the sentence `reference`, the best first."""
        if self.check_drafts(drafts):
            raise UserError("Fix the errors in the rules to get a rule for this correction.")
        self._update_accepted()
        finder = self._create_finder(self._get_parse(reference), drafts)
        texts = self.rule_files.complete_texts(drafts)
        offers = []
        for rules in finder.find_rules(correction):
            # Without its comments, this is a labeller that the finder has built.
            statements = (line for line in rules.split("\n") if not line.startswith("//"))
            trial = self.rule_files.build_trial_labeller(texts, "\n".join(statements))
            comparison = self._live_score.compare_labellers(self._valid_labeller, trial, 0, True)
            title = MEASURE_TITLES["head"]
            gain = comparison.after[title].f1 - comparison.before[title].f1 if comparison.sentence_count else 0
            offers.append(Offer(rules, comparison.fixed.count, comparison.broken.count, round(gain, 1)))
        offers.sort(key=lambda offer: offer.broken - offer.fixed)
        return Offers(offers, finder.is_satisfied(correction), self._live_score.sentence_count)

    def add_units(self, units: Iterable[InputUnit], drafts: Texts) -> None:
        """Add the sentences of `units` to the annotation queue, ranked with `drafts`."""
        self._get_corpus()
        self.queue.add_units(units, self._get_valid_labeller(drafts))

    def open_document(self, name: str, text: str, drafts: Texts) -> QueueState:
        """Add the document `text`, in the format that its `name` implies, to the queue, and return the queue."""
        warnings: list[str] = []
        self.add_units(parse_units(io.StringIO(text, newline=""), name, InputOptions(), warnings.append), drafts)
        return replace(self.get_queue_state(), warnings=warnings)

    def get_queue_state(self) -> QueueState:
        """Return the annotation queue."""
        items = self.queue.list_items()
        texts = {sentence.text for sentence in self.corpus.read_sentences()} if self.corpus else set()
        return QueueState(items, [item.index for item in items if item.text in texts], [])

    def label_queue_sentence(self, index: int, drafts: Texts) -> QueueSentence:
        """Return the sentence `index` of the queue, labelled with `drafts`."""
        (view,) = build_views(self._get_valid_labeller(drafts).analyze_parse(self.queue.get_parse(index)))
        accepted = next((item for item in self._get_corpus().read_sentences() if item.text == view.text), None)
        if accepted is None:
            return QueueSentence(view, None)
        candidates = {frame.predicate: frame.candidates for frame in view.frames}
        frames = [build_frame_view(frame, view.tokens, 0, []) for frame in accepted.frames]
        return QueueSentence(view, [replace(frame, candidates=candidates.get(frame.predicate, [])) for frame in frames])

    def accept_sentence(self, index: int, text: str, frames: Sequence[FrameView] | None) -> None:
        """Save the sentence `index` of the queue, whose text must be `text`, with `frames`. None removes it."""
        parse = self.queue.get_parse(index)
        if parse.build_sentence(0, False).text != text:
            raise UserError(f"Sentence {index} of the queue has another text, so nothing was saved. Reload the page.")
        sentence = None if frames is None else build_gold_sentence(parse, frames, self.rule_files.base_labeller)
        self._get_corpus().write_sentence(text, sentence)

    def _get_corpus(self) -> CorpusFile:
        if not self.corpus:
            raise UserError("To annotate documents, start the workbench with -o CORPUS.jsonl.")
        return self.corpus

    def _update_accepted(self) -> None:
        if self.corpus:
            self._live_score.set_accepted(self.corpus.read_sentences())

    def _build_labeller(self, drafts: Texts) -> Labeller:
        return self.rule_files.build_labeller(self.rule_files.complete_texts(drafts))

    def _get_valid_labeller(self, drafts: Texts) -> Labeller:
        self.check_drafts(drafts)
        return self._valid_labeller

    def _create_finder(self, parse: Parse, drafts: Texts) -> RuleFinder:
        texts = self.rule_files.complete_texts(drafts)
        return RuleFinder(parse, partial(self.rule_files.build_trial_labeller, texts))

    def _parse_uncached_text(self, text: str) -> Parse | None:
        if len(text) > MAX_TEXT_LENGTH:
            raise UserError(
                f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}. "
                "Open it under Annotate, or label it with `mlnsrl run`."
            )
        if not (paragraphs := list(split_paragraphs([text], TEXT_NAME))):
            return None
        parse = self.rule_files.base_labeller.parser.parse(paragraphs)
        return parse if parse.form else None

    def _get_parse(self, reference: SentenceReference) -> Parse:
        if reference.text is None:
            return self.queue.get_parse(reference.index)
        parse = self._parse_text(reference.text)
        if not parse or not 0 <= reference.index < len(parse.paragraph):
            raise UserError(f"The text has no sentence {reference.index}.")
        return parse.select_sentence(reference.index)
