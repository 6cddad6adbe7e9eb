"""Builds a parse from sentences that carry their own syntax."""

from collections.abc import Sequence

import numpy as np

from mln_srl.document import Sentence, Span, Token
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.normalization import normalize_word
from mln_srl.syntax.parse import Parse

# The parser name of a model that was trained on such syntax.
CORPUS_SYNTAX = "the corpus's own syntax"


def build_gold_parse(sentences: Sequence[Sentence], lexicon: VerbLexicon) -> Parse:
    """Return the parse of the words of `sentences`. `lexicon` lemmatizes adjectival participles."""
    word_counts = [len(sentence.words) for sentence in sentences]
    bounds = np.cumsum([0, *word_counts])
    words = [word for sentence in sentences for word in sentence.words]
    forms = [
        normalize_word(word.form or sentence.slice(Span(word.start, word.end))).lower()
        for sentence in sentences
        for word in sentence.words
    ]
    return Parse(
        [Paragraph(sentence.source, sentence.start, sentence.text) for sentence in sentences],
        bounds,
        forms,
        [_get_lemma(word, form, lexicon) for word, form in zip(words, forms, strict=True)],
        [word.pos for word in words],
        [word.morphology for word in words],
        [word.label for word in words],
        np.array([word.head for word in words]) + np.repeat(bounds[:-1], word_counts),
        np.array([word.start for word in words]),
        np.array([word.end for word in words]),
    )


def _get_lemma(word: Token, form: str, lexicon: VerbLexicon) -> str:
    lemma = normalize_word(word.lemma)
    # Corpora lemmatize an adjectival participle as itself.
    return lexicon.lemmatize(form, lemma) if word.pos == "ADJ" and "VerbForm=Part" in word.morphology else lemma
