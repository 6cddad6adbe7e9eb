"""Writes the manual's pages that derive from the rule files: python scripts/write_reference.py docs"""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from mln_srl.resources.language import load_language
from mln_srl.resources.paths import RULES

DECLARATION = re.compile(r"(\w+\(.*?\))\s*(?://\s*(.*))?")
DOMAIN = re.compile(r"^(\w+) = \{(.*?)\}", re.MULTILINE | re.DOTALL)


def format_table(header: tuple[str, str], rows: Mapping[str, str]) -> Iterator[str]:
    yield from (f"| {header[0]} | {header[1]} |", "| --- | --- |")
    yield from (f"| `{name}` | {text} |" for name, text in rows.items())
    yield ""


def format_vocabulary_page() -> Iterator[str]:
    text = (RULES / "vocabulary.mln").read_text(encoding="utf-8")
    yield from ("# Vocabulary of facts", "", "<!-- scripts/write_reference.py writes this page. -->", "")
    for paragraph in DOMAIN.sub("", text).strip().split("\n\n"):
        lines = paragraph.splitlines()
        comments = [line.removeprefix("// ") for line in lines if line.startswith("//")]
        facts = {match[1]: match[2] or "" for line in lines if (match := DECLARATION.fullmatch(line))}
        if facts:
            yield from (f"## {comments.pop(0)}", "")
        if comments:
            yield from (*comments, "")
        if facts:
            yield from format_table(("Fact", "Meaning"), facts)
    domains = {
        name: " ".join(f"`{value.strip()}`" for value in values.split(",")) for name, values in DOMAIN.findall(text)
    }
    yield from ("## Constants", "", *format_table(("Type", "Values"), domains))


def format_roles_page() -> Iterator[str]:
    spanish = load_language("es")
    italian = load_language("it")
    yield from ("# Roles and frames", "", "<!-- scripts/write_reference.py writes this page. -->", "")
    yield from ("## Spanish and Catalan", "")
    yield "The roles are AnCora's: a slot, then a theme. `argM` is an adjunct. A predicate fills each of"
    yield from (f"{', '.join(f'`{slot}`' for slot in spanish.role_inventory.core_slots)} at most once.", "")
    yield from format_table(("Role", "Gloss"), spanish.roles)
    yield from ("The frame of a verb is its class.", "", *format_table(("Class", "Gloss"), spanish.frames))
    yield from ("## Italian", "")
    yield f"The frames are the {len(italian.elements):,} of FrameNet 1.7, and the roles are each frame's own elements."
    yield "`data/it/frames.tsv.gz` lists them all, and `mlnsrl check` offers the nearest name for a wrong one."
    yield from ("These are the core elements of the frames that the shipped corrections name.", "")
    corrected = re.findall(r"frame\(p, (\w\w+)\)", (RULES / "it" / "corrections.mln").read_text(encoding="utf-8"))
    core = {name: [role for role, (_, is_core) in italian.elements[name].items() if is_core] for name in corrected}
    yield from format_table(("Frame", "Core elements"), {name: ", ".join(core[name]) for name in sorted(core)})


if __name__ == "__main__":
    for page, lines in {"vocabulary.md": format_vocabulary_page(), "roles.md": format_roles_page()}.items():
        Path(sys.argv[1], page).write_text("\n".join(lines), encoding="utf-8")
