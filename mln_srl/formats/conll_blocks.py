"""What the CoNLL formats share: a row for each word, a blank line after each sentence, and a column of heads."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mln_srl.document import Sentence, Span
from mln_srl.errors import UserError

MAX_NUMBER_LENGTH = 8
# A line number, and the cells of that line.
NumberedRow = tuple[int, list[str]]


@dataclass
class Block:
    """The lines of one sentence in the file `name`."""

    name: str
    comments: list[str] = field(default_factory=list)
    rows: list[NumberedRow] = field(default_factory=list)

    def create_error(self, line_number: int, message: str) -> UserError:
        """Return an error with `message`, located at `line_number`."""
        return UserError(f"{self.name}:{line_number}: {message}.")

    def read_heads(self, rows: Sequence[NumberedRow], column: int) -> list[int]:
        """Return the heads in `column` of `rows` as indices, a root's its own. Raises `UserError` if not a tree."""
        heads = []
        for number, (line_number, row) in enumerate(rows, 1):
            if row[0] != str(number):
                message = f"expected word {number}, got {row[0]!r}; a blank line ends a sentence"
                raise self.create_error(line_number, message)
            head = row[column]
            if not (head.isdecimal() and len(head) <= MAX_NUMBER_LENGTH and int(head) <= len(rows)):
                raise self.create_error(line_number, f"the head {head!r} is not a number from 0 to {len(rows)}")
            heads.append(int(head) - 1)
        rooted = {-1}
        for word in range(len(heads)):
            path: set[int] = set()
            while word not in rooted:
                if word in path:
                    raise self.create_error(rows[word][0], "the heads form a cycle")
                path.add(word)
                word = heads[word]
            rooted |= path
        return [index if head < 0 else head for index, head in enumerate(heads)]


def iter_blocks(lines: Iterable[str], name: str) -> Iterator[Block]:
    """Yield the sentences in the `lines` of the file `name`."""
    block = Block(name)
    for line_number, line in enumerate(lines, 1):
        # Concatenated files keep their byte order marks.
        line = line.removeprefix("\ufeff").strip()
        if line.startswith("#"):
            block.comments.append(line[1:].strip())
        elif line:
            block.rows.append((line_number, split_cells(line)))
        elif block.rows:
            yield block
            block = Block(name)
    if block.rows:
        yield block


def split_cells(line: str) -> list[str]:
    """Return the cells of `line`. A form may contain a space, so spaces separate cells only if there is no tab."""
    return [cell.strip() or "_" for cell in line.split("\t" if "\t" in line else None)]


def parse_attributes(cell: str) -> dict[str, str]:
    """Return the `key=value` pairs that bars separate in `cell`."""
    return dict(pair.split("=", 1) for pair in cell.split("|") if "=" in pair)


def format_block(rows: Iterable[Sequence[object]]) -> str:
    """Return `rows` as lines of cells between tabs, followed by a blank line."""
    return "".join("\t".join(map(str, row)) + "\n" for row in rows) + "\n"


class WordColumns:
    """The columns that the CoNLL writers derive from the words of `sentence`."""

    def __init__(self, sentence: Sentence) -> None:
        words = sentence.words
        forms = (word.form or sentence.get_plain_text(Span(word.start, word.end)) for word in words)
        self.forms = ["".join(form.split()) or "_" for form in forms]
        self.lemmas = ["_".join(word.lemma.split()) or "_" for word in words]
        self.head_numbers = [0 if word.head == index else word.head + 1 for index, word in enumerate(words)]
        self._starts = [word.start for word in words]

    def find_first(self, span: Span) -> int:
        """Return the index of the first word of `span`."""
        return bisect_right(self._starts, span.start) - 1

    def find_last(self, span: Span) -> int:
        """Return the index of the last word of `span`."""
        return bisect_right(self._starts, span.end - 1) - 1
