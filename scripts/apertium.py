"""Runs Apertium with a numbered tag around each word, which Apertium keeps on the word's translation."""

import hashlib
import html
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

SOURCE_WORD = re.compile(r"(?<!')\b\w+(?:[.,·-]\w+)*%?")
CHUNK_SIZE = 1000
DATA_DIRECTORY = Path("/usr/share/apertium")
UD_TAGS = {"n": "NOUN", "adj": "ADJ", **dict.fromkeys(["vblex", "vbser", "vbhaver", "vbmod", "vbaux"], "VERB")}


def translate_texts(texts: Sequence[str], pairs: Sequence[str], cache_directory: Path) -> str:
    """Return the HTML translation of `texts` through `pairs` in order, one `<p id=index>` element a text.

    The last pair prefixes unknown words with `*`, unless it is spa-cat, where the mark would prevent elision. The
    output of each pair is cached in `cache_directory`, so an interrupted run resumes.
    """
    page = "".join(f'<p id="{index}">{_tag_words(text)}</p>\n' for index, text in enumerate(texts))
    for pair in pairs:
        path = cache_directory / f"{pair}-{hashlib.sha256(page.encode()).hexdigest()[:20]}.html"
        if not path.exists():
            options = ["-u"] if pair == "spa-cat" else []
            temporary_path = path.with_suffix(".tmp")
            temporary_path.write_text(run_command(["apertium", *options, "-f", "html-noent", pair], page), "utf-8")
            temporary_path.replace(path)
        page = path.read_text("utf-8")
    return page


def run_command(command: Sequence[str], stdin: str) -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, encoding="utf-8").stdout


def _tag_words(text: str) -> str:
    parts = []
    offset = 0
    for index, word in enumerate(SOURCE_WORD.finditer(text)):
        parts.append(f'{_escape_gap(text[offset : word.start()])}<b id="{index}">{word[0]}</b>')
        offset = word.end()
    return "".join(parts) + _escape_gap(text[offset:])


def _escape_gap(gap: str) -> str:
    """Escape the text between two words, and remove the space that a tokenized corpus has before punctuation."""
    return html.escape(re.sub(r" +(?=[,.;:!?)'])", "", gap), quote=False)


def analyze_forms(forms: Iterable[str], pair: str) -> dict[str, dict[str, str]]:
    """Return, for each of `forms` in the source dictionary of `pair`, a lemma for each of its UD tags."""
    stdin = "".join(f"{form} ,\n" for form in sorted(set(forms)) if form.replace("·", "").isalpha())
    stdout = run_command(["lt-proc", str(next(DATA_DIRECTORY.glob(f"*/{pair}.automorf.bin")))], stdin)
    analyses: dict[str, dict[str, str]] = {}
    for form, readings in re.findall(r"^\^([^/]+)/([^*][^$]*)", stdout, re.MULTILINE):
        for reading in sorted(readings.split("/"), key=_rank_reading):
            if match := re.match(r"([^<]+)<(\w+)>", reading):
                analyses.setdefault(form, {}).setdefault(UD_TAGS.get(match[2], "X"), match[1])
    return analyses


def _rank_reading(reading: str) -> tuple[bool, bool]:
    """Rank auxiliaries first and rare inflections last: "stato" is "essere", and "detto" is not "dettare"."""
    return "<vblex>" in reading, bool(re.search("<(?:p1|p2|prs|imp)>", reading))
