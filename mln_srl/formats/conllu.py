"""CoNLL-U. Roles are UD AnCora's `ArgTem`, or the `Frame` and `Args` that mlnsrl writes beside it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from urllib.parse import quote, unquote

from mln_srl.document import Argument, ConlluLines, Frame, MultiwordToken, Sentence, Span, Token
from mln_srl.errors import UserError
from mln_srl.formats.argtem import ArgTemResolver
from mln_srl.formats.conll_blocks import Block, WordColumns, format_block, iter_blocks, parse_attributes
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.writer import Writer, WriterContext

ID, FORM, LEMMA, POS, XPOS, FEATURES, HEAD, RELATION, DEPENDENCIES, MISC = range(10)
COLUMN_COUNT = 10
RANGE_ID = re.compile(r"(\d{1,8})-(\d{1,8})")
EMPTY_NODE_ID = re.compile(r"\d+\.\d+")
# role:head:first-last, with the words numbered as in the file.
ARGUMENT = re.compile(r"([^:]+):(\d{1,8}):(\d{1,8})-(\d{1,8})")
ROLE_KEYS = ("ArgTem", "Frame", "Args")
LABELLER_COMMENT = "labeller = mlnsrl"


def read_conllu(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """Yield the annotated sentences in the `lines` of the file `name`. Raises `UserError` if one is invalid."""
    for block in iter_blocks(lines, name):
        sentence = _read_tree(block)
        sentence.frames = _read_frames(block, sentence.words)
        yield sentence


def read_trees(lines: Iterable[str], name: str, on_error: ErrorHandler) -> Iterator[Sentence]:
    """Yield the parsed sentences to label in the `lines` of the file `name`, and pass invalid ones to `on_error`."""
    for block in iter_blocks(lines, name):
        try:
            original = ConlluLines(block.comments, [row for _, row in block.rows])
            yield replace(_read_tree(block), source=f"{name}:{block.rows[0][0]}", conllu_lines=original)
        except UserError as error:
            on_error(str(error))


def _read_tree(block: Block) -> Sentence:
    word_rows: list[tuple[int, list[str]]] = []
    multiword_tokens: list[MultiwordToken] = []
    # The row of each written token, which is a word's or a range's, with the number of words in it.
    token_rows = []
    covered_count = 0
    for line_number, row in block.rows:
        if len(row) != COLUMN_COUNT:
            raise block.create_error(line_number, f"expected {COLUMN_COUNT} columns between tabs, got {len(row)}")
        if match := RANGE_ID.fullmatch(row[ID]):
            first, last = map(int, match.groups())
            if not covered_count + 1 == len(word_rows) + 1 == first <= last:
                raise block.create_error(line_number, f"the range {row[ID]} must start at the next word")
            multiword_tokens.append(MultiwordToken(first - 1, last - 1))
            token_rows.append((row, last - first + 1))
            covered_count = last
        elif not EMPTY_NODE_ID.fullmatch(row[ID]):
            word_rows.append((line_number, row))
            if len(word_rows) > covered_count:
                token_rows.append((row, 1))
                covered_count += 1
    if not word_rows or covered_count > len(word_rows):
        raise block.create_error(block.rows[-1][0], f"the sentence ends before word {len(word_rows) + 1}")
    heads = block.read_heads(word_rows, HEAD)
    text, spans = _build_text(token_rows, [row[FORM] for _, row in word_rows])
    words = [
        Token(
            span.start,
            span.end,
            row[LEMMA],
            row[POS],
            row[FEATURES].strip("_"),
            row[RELATION].replace("root", "ROOT"),
            head,
            row[FORM],
        )
        for (_, row), span, head in zip(word_rows, spans, heads, strict=True)
    ]
    return Sentence(block.name, 0, text, [], words, multiword_tokens=multiword_tokens)


def _build_text(token_rows: Iterable[tuple[Sequence[str], int]], forms: Sequence[str]) -> tuple[str, list[Span]]:
    """Return the text and the span of each word. In a multiword token, the first word gets what the others leave."""
    text = ""
    spans: list[Span] = []
    for row, word_count in token_rows:
        start = len(text)
        end = start + len(row[FORM])
        cuts = [end]
        for index in range(word_count - 1, 0, -1):
            cuts.append(min(max(cuts[-1] - len(forms[len(spans) + index]), start + index), end - 1))
        spans += [Span(left, max(right, left + 1)) for left, right in pairwise([start, *reversed(cuts)])]
        text += row[FORM] + ("" if parse_attributes(row[MISC]).get("SpaceAfter") == "No" else " ")
    return text.rstrip(), spans


def _read_frames(block: Block, words: Sequence[Token]) -> list[Frame]:
    word_rows = [(line_number, row) for line_number, row in block.rows if row[ID].isdecimal()]
    attributes = [parse_attributes(row[MISC]) for _, row in word_rows]
    spans = [Span(word.start, word.end) for word in words]
    if LABELLER_COMMENT not in block.comments and not any("Frame" in misc for misc in attributes):
        roles = [misc.get("ArgTem", "").replace(":", "-").strip("-") for misc in attributes]
        return ArgTemResolver(words, spans, roles).frames()
    frames = []
    for (line_number, _), misc, word, span in zip(word_rows, attributes, words, spans, strict=True):
        if "Frame" in misc:
            items = filter(None, misc.get("Args", "").split(","))
            arguments = [_read_argument(block, line_number, item, spans) for item in items]
            name = None if misc["Frame"] == "_" else unquote(misc["Frame"])
            frames.append(Frame(span, word.lemma, name, arguments, pos=word.pos))
    return frames


def _read_argument(block: Block, line_number: int, item: str, spans: Sequence[Span]) -> Argument:
    match = ARGUMENT.fullmatch(item)
    if not match or not 1 <= int(match[3]) <= int(match[2]) <= int(match[4]) <= len(spans):
        message = f"{item!r} is not role:head:first-last, with word numbers from 1 to {len(spans)}"
        raise block.create_error(line_number, message)
    head, first, last = (spans[int(number) - 1] for number in match.groups()[1:])
    return Argument(unquote(match[1]), Span(first.start, last.end), head, line=line_number)


def create_writer(_context: WriterContext) -> Writer:
    """Return a writer of one block for each sentence."""
    return Writer(format_conllu, needs_words=True)


def format_conllu(sentence: Sentence) -> str:
    """Return `sentence` as CoNLL-U, with its roles in MISC. One that was read from CoNLL-U keeps all else as it was."""
    columns = WordColumns(sentence)
    comments, rows = sentence.conllu_lines or ([], _build_rows(sentence, columns))
    role_attributes = _build_role_attributes(sentence, columns)
    labelled_rows = []
    for row in rows:
        items = [item for item in row[MISC].split("|") if item != "_" and item.partition("=")[0] not in ROLE_KEYS]
        if row[ID].isdecimal():
            items[:0] = [f"{key}={value}" for key, value in role_attributes[int(row[ID]) - 1].items()]
        labelled_rows.append([*row[:MISC], "|".join(items) or "_"])
    identifier = re.sub(r"[\s/]", "_", sentence.source)
    text = sentence.text if sentence.conllu_lines or sentence.multiword_tokens else _join_forms(rows)
    keys = {comment.partition("=")[0].strip() for comment in comments}
    defaults = [f"sent_id = {identifier}-{sentence.start}", LABELLER_COMMENT, f"text = {text}"]
    added = [comment for comment in defaults if comment.partition(" ")[0] not in keys]
    return "".join(f"# {comment}\n" for comment in [*comments, *added]) + format_block(labelled_rows)


def _join_forms(rows: Iterable[Sequence[str]]) -> str:
    return "".join(row[FORM] + ("" if "SpaceAfter=No" in row[MISC] else " ") for row in rows).rstrip()


def _build_rows(sentence: Sentence, columns: WordColumns) -> list[list[str]]:
    words = sentence.words

    def build_misc(first: int, last: int) -> str:
        token_range = f"TokenRange={words[first].start}:{words[last].end}"
        gap = sentence.get_plain_text(Span(words[last].end, words[last + 1].start)) if last + 1 < len(words) else " "
        return token_range if re.search(r"\s", gap) else f"SpaceAfter=No|{token_range}"

    rows = []
    range_ends = dict(sentence.multiword_tokens)
    range_end = -1
    for index, word in enumerate(words):
        if index in range_ends:
            range_end = range_ends[index]
            form = sentence.get_plain_text(Span(word.start, words[range_end].end))
            rows.append([f"{index + 1}-{range_end + 1}", form, *["_"] * 7, build_misc(index, range_end)])
        tags = word.pos or "X", "_", word.morphology or "_"
        dependency = str(columns.head_numbers[index]), word.label.lower() or "dep", "_"
        misc = "_" if index <= range_end else build_misc(index, index)
        rows.append([str(index + 1), columns.forms[index], columns.lemmas[index], *tags, *dependency, misc])
    return rows


def _build_role_attributes(sentence: Sentence, columns: WordColumns) -> list[dict[str, str]]:
    """`ArgTem` can neither name a role's predicate nor hold two roles. `Frame` and `Args` on the predicate can."""
    attributes: list[dict[str, str]] = [{} for _ in sentence.words]
    copulas: dict[int, list[int]] = {}
    for index, word in enumerate(sentence.words):
        if word.label == "cop":
            copulas.setdefault(word.head, []).append(index)
    for frame in sentence.frames:
        predicate = columns.find_first(frame.predicate)
        items = []
        for argument in frame.arguments:
            role = quote(argument.role)
            head = columns.find_first(argument.head or argument.span)
            first = columns.find_first(argument.span)
            items.append(f"{role}:{head + 1}:{first + 1}-{columns.find_last(argument.span) + 1}")
            # As in UD AnCora, the copula bears the role of its clause, so that its attribute can bear its own.
            bearer = next((copula for copula in copulas.get(head, []) if copula != predicate), head)
            attributes[bearer].setdefault("ArgTem", role.replace("-", ":", 1))
        attributes[predicate]["Frame"] = quote(frame.name or "_")
        if items:
            attributes[predicate]["Args"] = ",".join(items)
    return attributes
