"""Converts spaCy's documents to a parse."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from mln_srl.formats.paragraphs import Paragraph, split_paragraphs
from mln_srl.runtime.arrays import Bools, Ints
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.normalization import NormalizedText, map_identically, normalize_word
from mln_srl.syntax.parse import Parse
from mln_srl.syntax.protocol import Parser
from mln_srl.syntax.repairs import repair_parse

if TYPE_CHECKING:
    from spacy.tokens import Doc

STRING_ATTRIBUTES: list[int | str] = ["LOWER", "LEMMA", "POS", "MORPH", "DEP"]
ATTRIBUTES: list[int | str] = [*STRING_ATTRIBUTES, "HEAD", "IDX", "LENGTH", "SENT_START", "IS_SPACE"]


def convert_docs(
    docs: Sequence["Doc"], paragraphs: Sequence[Paragraph], texts: Sequence[NormalizedText], lexicon: VerbLexicon
) -> Parse:
    """Return the repaired parse of `docs`, which were made from the normalized `texts` of `paragraphs`."""
    table = np.concatenate([doc.to_array(ATTRIBUTES).reshape(-1, len(ATTRIBUTES)) for doc in docs])
    head_offsets, offsets, lengths, sentence_flags, space_flags = table[:, len(STRING_ATTRIBUTES) :].astype(np.int64).T
    doc_indexes = np.repeat(np.arange(len(docs)), [len(doc) for doc in docs])
    offsets += np.cumsum([0, *(len(text.text) for text in texts)])[doc_indexes]
    tokens, heads = _remove_space_tokens(space_flags == 1, head_offsets + np.arange(len(table)))

    def decode_column(column: int) -> list[str]:
        hashes, inverse = np.unique(table[tokens, column], return_inverse=True)
        names = [docs[0].vocab.strings[key] for key in hashes.tolist()]
        names = [name if name.isascii() and name != "`" else normalize_word(name) for name in names]
        return [names[index] for index in inverse.tolist()]

    sentence_starts = np.flatnonzero(np.diff(np.cumsum(sentence_flags == 1)[tokens], prepend=-1))
    forms, lemmas, tags, morphology, labels = map(decode_column, range(len(STRING_ATTRIBUTES)))
    parse = Parse(
        [paragraphs[index] for index in doc_indexes[tokens][sentence_starts].tolist()],
        np.append(sentence_starts, len(tokens)),
        forms,
        lemmas,
        tags,
        morphology,
        labels,
        heads,
        np.concatenate([text.starts for text in texts])[offsets[tokens]],
        np.concatenate([text.ends for text in texts])[(offsets + lengths - 1)[tokens]],
    )
    return repair_parse(parse, lexicon)


def convert_external_docs(docs: Sequence["Doc"], lexicon: VerbLexicon) -> Parse | None:
    """Return the parse of `docs` from another pipeline, or None if they have no words. A source is a doc's index."""
    paragraphs = [Paragraph(str(index), 0, doc.text) for index, doc in enumerate(docs)]
    parse = convert_docs(docs, paragraphs, [map_identically(paragraph.text) for paragraph in paragraphs], lexicon)
    return parse if parse.form else None


def annotate_docs(docs: Sequence["Doc"], parser: Parser) -> Parse | None:
    """Parse `docs` with `parser`, and copy the result to their tokens. Returns as `convert_external_docs`."""
    paragraphs = [paragraph for index, doc in enumerate(docs) for paragraph in split_paragraphs([doc.text], str(index))]
    if not paragraphs or not (parse := parser.parse(paragraphs)).form:
        return None
    owners = np.array([int(paragraph.source) for paragraph in parse.paragraph])[parse.sentence]
    bounds = np.searchsorted(owners, np.arange(len(docs) + 1)).tolist()
    for doc, (start, end) in zip(docs, pairwise(bounds), strict=True):
        if start < end:
            _copy_annotation(doc, parse, start, end)
    return parse


def _copy_annotation(doc: "Doc", parse: Parse, start: int, end: int) -> None:
    """A doc's token takes its highest token in `parse`. One that starts none of them depends on its neighbour."""
    offsets = [token.idx for token in doc]
    doc_indexes = (np.searchsorted(offsets, parse.start[start:end], "right") - 1).tolist()
    heads = (parse.head[start:end] - start).tolist()
    depths = [len(list(_iter_ancestors(heads, index))) for index in range(len(heads))]
    sources = {doc_indexes[index]: index for index in sorted(range(len(heads)), key=depths.__getitem__, reverse=True)}
    rows = []
    for index, token in enumerate(doc):
        if (source := sources.get(index)) is None:
            head = index - 1 if index > doc_indexes[0] else doc_indexes[0]
            rows.append((head, "dep", "SPACE" if token.is_space else "X", token.text))
            continue
        head = doc_indexes[heads[source]]
        rows.append((head, parse.label[start + source], parse.pos[start + source], parse.lemma[start + source]))
        token.set_morph(parse.morphology[start + source])  # type: ignore[attr-defined]
    # Setting heads one token at a time would recompute the whole tree for each.
    columns = [
        [(head - index) % 2**64, *map(doc.vocab.strings.add, names)] for index, (head, *names) in enumerate(rows)
    ]
    doc.from_array(["HEAD", "DEP", "POS", "LEMMA"], np.array(columns, np.uint64))  # type: ignore[arg-type]


def _iter_ancestors(heads: Sequence[int], token: int) -> Iterator[int]:
    while heads[token] != token:
        token = heads[token]
        yield token


def _remove_space_tokens(is_space: Bools, heads: Ints) -> tuple[Ints, Ints]:
    """Return the other tokens, and their heads as indexes among themselves."""
    for token in np.flatnonzero(is_space[heads] & ~is_space).tolist():
        while is_space[head := heads[token]]:
            heads[token] = token if heads[head] == head else heads[head]
    tokens = np.flatnonzero(~is_space)
    return tokens, (np.cumsum(~is_space) - 1)[heads[tokens]]
