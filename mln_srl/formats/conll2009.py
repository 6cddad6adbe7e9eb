"""CoNLL-2009: fourteen columns about each word, then a column of roles for each predicate."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mln_srl.document import Argument, Frame, Sentence, Token
from mln_srl.formats import ancora_syntax
from mln_srl.formats.conll_blocks import Block, WordColumns, format_block, iter_blocks, parse_attributes
from mln_srl.formats.trees import build_children, collect_subtree, compute_extent
from mln_srl.formats.writer import Writer, WriterContext

ID, FORM, LEMMA, _, POS, _, FEATURES, _, HEAD, _, RELATION, _, IS_PREDICATE, SENSE, FIRST_ROLE = range(15)
UD_TAGS = frozenset(str.split("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X SPACE"))
# AnCora's functions for the other words of a verb's group.
VERB_GROUP_FUNCTIONS = {"v", "infinitiu", "gerundi", "s", "c"}
# The sense of a predicate that has no frame.
NO_SENSE = "0"


class _Syntax(NamedTuple):
    """The columns of a tree in Universal Dependencies."""

    tags: list[str]
    morphology: list[str]
    heads: list[int]
    labels: list[str]


def read_conll2009(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """Yield the sentences in the `lines` of the file `name`. Raises `UserError` if one is invalid.

    A sentence has words only if its tags are those of AnCora or of Universal Dependencies.
    """
    return map(_read_sentence, iter_blocks(lines, name))


def _read_sentence(block: Block) -> Sentence:
    rows = [row for _, row in block.rows]
    predicates = [index for index, row in enumerate(rows) if row[IS_PREDICATE:SENSE] == ["Y"]]
    column_count = FIRST_ROLE + len(predicates)
    for line_number, row in block.rows:
        if len(row) < column_count or set(row[column_count:]) - {"_"}:
            expected = f"{FIRST_ROLE} columns and one for each of the sentence's {len(predicates)} predicates"
            raise block.create_error(line_number, f"expected {expected}, got {len(row)} columns")
    heads = block.read_heads(block.rows, HEAD)
    children = build_children(heads)
    # A dropped subject has a row but no word.
    overt = [index for index, row in enumerate(rows) if row[FORM] != "_" or children[index] or heads[index] == index]
    word_indices = {row_index: word_index for word_index, row_index in enumerate(overt)}
    forms = [rows[index][FORM].replace("_", " ").strip() or "_" for index in overt]
    text, spans = ancora_syntax.detokenize_words(forms)
    words = []
    if syntax := _convert_syntax(rows, heads):
        for index, span in zip(overt, spans, strict=True):
            lemma = rows[index][LEMMA].replace("_", " ")
            analysis = syntax.tags[index], syntax.morphology[index], syntax.labels[index]
            words.append(Token(span.start, span.end, lemma, *analysis, word_indices[syntax.heads[index]]))
    tags = [word.pos for word in words] or ["X" if re.search(r"[\w%$€]", form) else "PUNCT" for form in forms]
    frames = []
    for column, predicate in enumerate(predicates, FIRST_ROLE):
        if predicate not in word_indices:
            continue
        arguments = []
        for index in overt:
            if (role := rows[index][column]) != "_":
                subtree = [word_indices[row] for row in collect_subtree(children, index) if row in word_indices]
                span = compute_extent(subtree, word_indices[index], word_indices[predicate], spans, tags)
                arguments.append(Argument(role.removesuffix("-null"), span, line=block.rows[index][0]))
        lemma, frame_name = _parse_sense(rows[predicate])
        pos = syntax.tags[predicate] if syntax else None
        frames.append(Frame(spans[word_indices[predicate]], lemma, frame_name, arguments, pos=pos))
    return Sentence(block.name, 0, text, frames, words)


def _parse_sense(row: Sequence[str]) -> tuple[str, str | None]:
    """Return the lemma and frame of "vender.a32", "sell.01" or "vendere.Commerce_sell"."""
    lemma, separator, sense = row[SENSE].rpartition(".")
    if sense in (NO_SENSE, "_", "") or not (separator or sense[0].isupper()):
        return lemma or row[LEMMA], None
    return lemma or row[LEMMA], sense.upper() if re.fullmatch(r"[a-d]\d+", sense) else sense


def _convert_syntax(rows: Sequence[Sequence[str]], heads: list[int]) -> _Syntax | None:
    tags = [row[POS] for row in rows]
    relations = [row[RELATION] for row in rows]
    if UD_TAGS.issuperset(tags):
        return _Syntax(tags, [row[FEATURES].strip("_") for row in rows], heads, relations)
    # AnCora's tags are in lower case. Others, such as the Penn Treebank's, come with trees that are not UD either.
    if any(tag != tag.lower() for tag in tags):
        return None
    features = [parse_attributes(row[FEATURES]) for row in rows]
    ud_tags = list(map(ancora_syntax.convert_tag, tags, features))
    morphology = list(map(ancora_syntax.convert_morphology, tags, features))
    return _Syntax(ud_tags, morphology, *_promote_content_heads(heads, relations, ud_tags))


def _promote_content_heads(heads: list[int], functions: list[str], tags: list[str]) -> tuple[list[int], list[str]]:
    """Return UD heads and labels, in which the complement heads a prepositional phrase and has its function."""
    heads = list(heads)
    functions = list(functions)
    prepositions = set()
    children = build_children(heads)
    top_down = [word for root, head in enumerate(heads) if head == root for word in collect_subtree(children, root)]
    for word in reversed(top_down):
        complements = [child for child in children[word] if child > word and tags[child] not in ("PUNCT", "CCONJ")]
        if tags[word] == "ADP" and complements:
            complement = complements[0]
            while complement in prepositions:
                complement = heads[complement]
            phrase_head = complement if heads[word] == word else heads[word]
            heads = [complement if head == word else head for head in heads]
            heads[word] = complement
            heads[complement] = phrase_head
            functions[complement] = functions[word]
            prepositions.add(word)

    def select_label(word: int) -> str:
        if word in prepositions:
            return "case"
        if heads[word] == word:
            return "ROOT"
        if functions[word] in VERB_GROUP_FUNCTIONS and tags[heads[word]] == "VERB":
            return "aux"
        return ancora_syntax.convert_relation(functions[word], tags[word], tags[heads[word]])

    return heads, [select_label(word) for word in range(len(heads))]


def create_writer(_context: WriterContext) -> Writer:
    """Return a writer of one block for each sentence."""
    return Writer(format_conll2009, needs_words=True)


def format_conll2009(sentence: Sentence) -> str:
    """Return `sentence` as CoNLL-2009, with each role on its head. The predicted columns repeat the gold ones."""
    columns = WordColumns(sentence)
    senses = {columns.find_first(frame.predicate): frame.name or NO_SENSE for frame in sentence.frames}
    role_columns = [
        {columns.find_first(argument.head or argument.span): argument.role for argument in frame.arguments}
        for frame in sentence.frames
    ]
    rows = []
    for index, word in enumerate(sentence.words):
        lemma = columns.lemmas[index]
        row: list[object] = [index + 1, columns.forms[index]]
        for cell in (lemma, word.pos or "X", word.morphology or "_", columns.head_numbers[index], word.label or "dep"):
            row += [cell, cell]
        if sense := senses.get(index):
            row += ["Y", f"{lemma}.{sense.lower() if re.fullmatch('[A-D][0-9]+', sense) else sense}"]
        else:
            row += ["_", "_"]
        rows.append(row + [roles.get(index, "_") for roles in role_columns])
    return format_block(rows)
