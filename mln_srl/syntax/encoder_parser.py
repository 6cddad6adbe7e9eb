"""Parses text with the neural encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mln_srl.encoder.config import CONFIG_FILE
from mln_srl.encoder.digests import compute_sentence_digest
from mln_srl.encoder.lemma_rules import apply_lemma_rule, derive_lemma_rule
from mln_srl.encoder.scores import SCORE_ARRAYS, EncoderScores
from mln_srl.encoder.session import Encoder, WordScores, load_encoder
from mln_srl.encoder.trees import decode_tree
from mln_srl.errors import UserError
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.resources.language import Language
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.syntax.normalization import normalize_text, normalize_word
from mln_srl.syntax.parse import Parse
from mln_srl.syntax.tokenizer import TERMINATORS, Tokenizer, Tokens, split_chunks
from mln_srl.syntax.verb_forms import VerbForms, load_verb_forms

# The name of every encoder starts with this. A model records it as its parser.
ENCODER_PREFIX = "encoder-"
# Most training examples are single sentences, so a boundary where text usually has one needs only this logit.
MIN_USUAL_BOUNDARY_LOGIT = -5.0
# Subtracted from a logit: of an auxiliary as the lemma of a main verb, and of a noun's lemma that the wordnet lacks.
AUXILIARY_PENALTY = 6.0
UNKNOWN_NOUN_PENALTY = 9.0
# The latter, where that lemma is the word itself, which is at least a real word.
UNCHANGED_NOUN_PENALTY = 4.0


class _ParsedSentence(NamedTuple):
    lemmas: list[str]
    tags: list[str]
    morphology: list[str]
    relations: list[str]
    heads: Ints
    # Each of `SCORE_ARRAYS`.
    arrays: tuple[Floats, ...]


class EncoderParser:
    """A `Parser` for `language` on the encoder in `path`.

    Raises `UserError` if the encoder is missing or was not trained on the language.
    """

    def __init__(self, language: Language, path: Path) -> None:
        self.language = language
        self.path = path.resolve()
        self.name = ENCODER_PREFIX + self.encoder.config.identifier
        if language.code not in self.encoder.labels.treebanks:
            raise UserError(f"The encoder in {path} was not trained on {language.name}. Use the preset fast.")
        self._treebank = self.encoder.labels.treebanks.index(language.code)

    def __reduce__(self) -> tuple[type["EncoderParser"], tuple[Language, Path]]:
        return EncoderParser, (self.language, self.path)

    @property
    def encoder(self) -> Encoder:
        """The encoder, which the parsers of one process share."""
        return load_encoder(self.path)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.language.tokenizer)

    @cached_property
    def _verb_forms(self) -> VerbForms:
        return load_verb_forms(self.language)

    def load(self) -> None:
        self.parse([Paragraph("", 0, ".")])

    def describe_version(self) -> list[object]:
        from importlib.metadata import version

        return [self.path / CONFIG_FILE, version("onnxruntime")]

    def was_trained_on(self, text: str) -> bool:
        return compute_sentence_digest("".join(self.tokenize(text).words)) in self.encoder.training_digests

    def tokenize(self, text: str, start: int = 0) -> Tokens:
        """Return the tokens of `text` after normalization, with offsets into `text` plus `start`."""
        return tokenize_text(self._tokenizer, self.language, text, start)

    def parse(self, paragraphs: Sequence[Paragraph]) -> Parse:
        owners = []
        sentences: list[_ParsedSentence] = []
        forms: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        for paragraph in paragraphs:
            tokens = self.tokenize(paragraph.text, paragraph.start)
            for words, scores in self._split_sentences(tokens):
                owners.append(paragraph)
                sentences.append(self._decode_sentence(words, scores))
            forms += [form.lower() for form in tokens.forms]
            starts += tokens.starts
            ends += tokens.ends
        lengths = [len(sentence.tags) for sentence in sentences]
        bounds = np.cumsum([0, *lengths])
        heads = np.concatenate([np.empty(0, int), *(sentence.heads for sentence in sentences)])
        return Parse(
            owners,
            bounds,
            forms,
            [lemma for sentence in sentences for lemma in sentence.lemmas],
            [tag for sentence in sentences for tag in sentence.tags],
            [features for sentence in sentences for features in sentence.morphology],
            [relation for sentence in sentences for relation in sentence.relations],
            heads + np.repeat(bounds[:-1], lengths),
            np.array(starts, int),
            np.array(ends, int),
            self._join_scores(bounds, [sentence.arrays for sentence in sentences]) if sentences else None,
        )

    def parse_with_noise(
        self, paragraphs: Sequence[Paragraph], noise_levels: Sequence[float], seed: int
    ) -> list[Parse]:
        """Return one parse. Instead of noise, training weighs the encoder on sentences that it has not seen."""
        return [self.parse(paragraphs)]

    def add_scores(self, parse: Parse) -> Parse:
        """Return `parse`, which another parser or a corpus made, with the encoder's scores for its tokens."""
        arrays = []
        for start, end in pairwise(parse.bounds.tolist()):
            words = self._tokenizer.expand_forms([self._restore_case(parse, token) for token in range(start, end)])
            arrays.append(_select_score_arrays(self.encoder.score_words(words, self._treebank)))
        return replace(parse, scores=self._join_scores(parse.bounds, arrays))

    @staticmethod
    def _restore_case(parse: Parse, token: int) -> str:
        written = normalize_word(parse.get_span(token, token).text)
        return written if written.lower() == parse.form[token] else parse.form[token] or "_"

    def _join_scores(self, bounds: Ints, sentences: Sequence[tuple[Floats, ...]]) -> EncoderScores:
        columns = map(np.concatenate, zip(*sentences, strict=True))
        return EncoderScores(self.encoder, bounds, dict(zip(SCORE_ARRAYS, columns, strict=True)))

    def _split_sentences(self, tokens: Tokens) -> Iterator[tuple[list[str], WordScores]]:
        """The sentences of a chunk are encoded again, so that each has the result that it would have alone."""
        for start, end, possible_starts in split_chunks(tokens):
            words = tokens.words[start:end]
            scores = self.encoder.score_words(words, self._treebank)
            if starts := [
                index for index in possible_starts if _starts_sentence(words, index, scores.boundaries[index])
            ]:
                for first, after in pairwise([0, *starts, len(words)]):
                    yield words[first:after], self.encoder.score_words(words[first:after], self._treebank)
            else:
                yield words, scores

    def _decode_sentence(self, words: Sequence[str], scores: WordScores) -> _ParsedSentence:
        labels = self.encoder.labels
        heads = decode_tree(scores.arcs)
        relation_logits = self.encoder.score_relations(scores.syntax_vectors, heads)
        is_root = heads == np.arange(len(heads))
        relation_logits[:, labels.relations.index("ROOT")] = np.where(is_root, np.inf, -np.inf)
        tags = [labels.tags[tag] for tag in scores.tags.argmax(axis=1).tolist()]
        # Features are predicted apart from the tag, and every verb must have a form.
        is_verb = [tag in ("VERB", "AUX") for tag in tags]
        scores.features[is_verb, list(labels.features).index("VerbForm"), 0] = -np.inf
        morphology = [self.encoder.format_features(tuple(row)) for row in scores.features.argmax(axis=2).tolist()]
        rules = [labels.lemma_rules[rule] for rule in scores.lemmas.argmax(axis=1).tolist()]
        lemmas = list(map(apply_lemma_rule, words, rules))
        for index, (tag, features) in enumerate(zip(tags, morphology, strict=True)):
            if tag == "VERB" and self._is_mistagged_noun(words[index].lower(), index, tags):
                tags[index], morphology[index], lemmas[index] = "NOUN", "", words[index].lower()
            elif tag in ("VERB", "AUX") or "VerbForm=Part" in features:
                lemmas[index] = self._choose_verb_lemma(
                    words[index], tag, features, lemmas[index], scores.lemmas[index]
                )
            elif tag == "NOUN" and lemmas[index] not in self.language.noun_classes:
                lemmas[index] = self._choose_noun_lemma(words[index], lemmas[index], scores.lemmas[index])
        relations = [labels.relations[relation] for relation in relation_logits.argmax(axis=1).tolist()]
        return _ParsedSentence(lemmas, tags, morphology, relations, heads, _select_score_arrays(scores))

    def _is_mistagged_noun(self, word: str, index: int, tags: Sequence[str]) -> bool:
        """Return whether the verb `word` at `index` is rather a known noun, as in a note that has no verb.

        It is if no verb has that form, or if it opens the sentence before an adjective that precedes no other noun.
        """
        if word not in self.language.noun_classes:
            return False
        has_modifier = index == 0 and "ADJ" in tags[1:2] and "NOUN" not in tags[2:3]
        return has_modifier or not self._verb_forms.find_lemmas(word, False)

    def _choose_verb_lemma(self, word: str, tag: str, features: str, guess: str, rule_logits: Floats) -> str:
        auxiliaries = self.language.always_auxiliary if tag == "VERB" else ()

        def score_lemma(lemma: str) -> float:
            rule = self.encoder.lemma_rule_indexes.get(derive_lemma_rule(word, lemma))
            logit = float("-inf" if rule is None else rule_logits[rule])
            return logit - AUXILIARY_PENALTY if lemma in auxiliaries else logit

        if guess in auxiliaries:
            guess = max([guess, *self._verb_forms.find_lemmas(word, False)], key=score_lemma)
        return self._verb_forms.choose_lemma(word, "Enclitic" in features, guess.lower(), score_lemma)

    def _choose_noun_lemma(self, word: str, guess: str, rule_logits: Floats) -> str:
        """Return the most probable lemma that is a known noun, if one is nearly as probable as `guess`."""
        penalty = UNCHANGED_NOUN_PENALTY if guess == word else UNKNOWN_NOUN_PENALTY
        rules = np.flatnonzero(rule_logits > rule_logits.max() - penalty)
        names = self.encoder.labels.lemma_rules
        lemmas = (apply_lemma_rule(word, names[rule]) for rule in rules[np.argsort(-rule_logits[rules])].tolist())
        return next((lemma for lemma in lemmas if lemma in self.language.noun_classes), guess)


def tokenize_text(tokenizer: Tokenizer, language: Language, text: str, start: int = 0) -> Tokens:
    """Return the tokens of `text` in `language` after normalization, with offsets into `text` plus `start`."""
    normalized, starts, ends = normalize_text(text, start, language)
    tokens = tokenizer.tokenize(normalized)
    return tokens._replace(starts=starts[tokens.starts].tolist(), ends=ends[np.array(tokens.ends, int) - 1].tolist())


def _starts_sentence(words: Sequence[str], index: int, logit: float) -> bool:
    is_usual = words[index - 1] in TERMINATORS and words[index][0].isupper()
    return bool(logit > (MIN_USUAL_BOUNDARY_LOGIT if is_usual else 0))


def _select_score_arrays(scores: WordScores) -> tuple[Floats, ...]:
    return scores.vectors.astype(np.float16), scores.predicates, scores.verb_classes
