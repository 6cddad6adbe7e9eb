"""The jsonl corpus that accepted sentences are saved to."""

from pathlib import Path

from mln_srl.document import Sentence
from mln_srl.errors import UserError
from mln_srl.formats.jsonl import format_jsonl, read_jsonl
from mln_srl.runtime.atomic_write import open_output
from mln_srl.runtime.files import read_text


class CorpusFile:
    """The corpus at `path`, which need not exist yet. Every operation sees the edits of other programs.

    Raises `UserError` if the file is not a jsonl corpus, or its directory does not exist.
    """

    def __init__(self, path: Path) -> None:
        if path.suffix != ".jsonl":
            raise UserError(f"The corpus of accepted sentences must be a .jsonl file, got {path}.")
        if not path.resolve().parent.is_dir():
            raise UserError(f"{path} cannot be written: its directory does not exist.")
        self.path = path
        self._content = ""
        self._entries: list[tuple[str, Sentence]] = []
        self._read_entries()

    def read_sentences(self) -> list[Sentence]:
        """Return the sentences of the file. Raises `UserError` if a line is invalid."""
        return [sentence for _, sentence in self._read_entries()]

    def write_sentence(self, text: str, sentence: Sentence | None) -> None:
        """Replace the sentence whose text is `text` by `sentence`, or append it. None removes it.

        The file is replaced atomically, and its other lines stay as they are. Raises `UserError` on failure.
        """
        entries = self._read_entries()
        lines = [line for line, _ in entries]
        index = next((index for index, (_, old) in enumerate(entries) if old.text == text), len(lines))
        lines[index : index + 1] = [format_jsonl(sentence)] if sentence else []
        with open_output(self.path) as file:
            file.writelines(f"{line}\n" for line in lines)

    def _read_entries(self) -> list[tuple[str, Sentence]]:
        content = read_text(self.path) if self.path.exists() else ""
        if content != self._content:
            lines = content.split("\n")
            sentences = list(read_jsonl(lines, str(self.path)))
            self._entries = list(zip(filter(str.strip, lines), sentences, strict=True))
            self._content = content
        return self._entries
