"""Compiles the tables of FrameNet's inventory that need no annotation: glosses, frame relations and renamed labels.

python scripts/framenet_inventory.py NLTK_DATA/corpora data/it
"""

import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from noun_classes import write_rows

CREDIT = "From FrameNet 1.7 (ICSI, CC BY 3.0)."
MAX_FRAME_GLOSS_LENGTH = 80
MAX_ELEMENT_GLOSS_LENGTH = 48
# The relations through which an element takes after another. The others relate different events.
RELATIONS = ("Inheritance", "Using", "Perspective_on")
# An ancestor of fewer elements generalizes too little to be worth a weight.
MIN_DESCENDANT_COUNT = 3
DEFINING_VERB = (
    r"(?:(?:is|are) used (?:for|to \w+)|is assigned to|is concerned with|is|are|"
    r"identif(?:y|ies)|describ(?:es?|ing)|indicates?|denotes?|"
    r"refers? to|marks|specifies|express(?:es)?|represents|concerns?|contains|covers|deals? with|ha(?:s|ve) to do with)"
)
FRAME_PREAMBLE = re.compile(
    r"^(?:in this frame,?|(?:this frame|these are \w+|(?:the )?(?:words|lus|verbs|nouns|adjectives|lexical units) "
    rf"(?:in|of) this frame|these words)(?: {DEFINING_VERB})?(?: \w+ (?:that|which) {DEFINING_VERB})?) ",
    re.IGNORECASE,
)
ELEMENT_PREAMBLE = (
    r"^(?:this(?: [\w-]+)? (?:FE|frame element)|this|(?:the |an? )?(?:FE |frame element )?{role}(?: FE)?) "
    + DEFINING_VERB
    + r" |^(?:the|an?) {role} (?!(?:at|in|by|of|with|for|from|to|on|or|that|wh\w+)\b)"
)
DETERMINERS = re.compile(
    rf"^(?:(?:the )?(?:FE|frame element) (?:that |which )?{DEFINING_VERB} )?(?:(?:the|an?) )?", re.I
)


def read_frames(directory: Path) -> list[ElementTree.Element]:
    return [ElementTree.parse(path).getroot() for path in sorted(directory.glob("frame/*.xml"))]


def read_first_sentence(node: ElementTree.Element) -> str:
    """Return the first sentence of the definition of the frame or element `node`, without markup or parentheses."""
    markup = (node.findtext("{*}definition") or "").partition("<ex>")[0]
    text = " ".join(re.sub(r"<[^>]*>|\s*\([^)]*\)", "", markup).split())
    return re.split(r"\.(?: |$)|[:;]|,? (?:e\.g|i\.e)\b", text)[0].strip()


def shorten_gloss(text: str, max_length: int) -> str:
    """Return `text` within `max_length` characters, cut at a comma if one leaves at least half of them."""
    if len(text) > max_length and (comma := text.rfind(",", max_length // 2, max_length + 1)) > 0:
        text = text[:comma]
    return textwrap.shorten(text, max_length, placeholder="…")


def iter_glosses(directory: Path) -> Iterator[tuple[str, str]]:
    """Yield each frame and each "Frame.Element" with the start of its definition."""
    for frame in read_frames(directory):
        name = frame.attrib["name"]
        elements = frame.findall("{*}FE")
        element_names = {element.attrib["name"] for element in elements}
        definitions = {name: (FRAME_PREAMBLE.sub("", read_first_sentence(frame)), MAX_FRAME_GLOSS_LENGTH)}
        for element in elements:
            role = element.attrib["name"]
            preamble = ELEMENT_PREAMBLE.format(role=role)
            text = re.sub(preamble, "", read_first_sentence(element), count=1, flags=re.IGNORECASE)
            definitions[f"{name}.{role}"] = DETERMINERS.sub("", text), MAX_ELEMENT_GLOSS_LENGTH
        for key, (text, max_length) in definitions.items():
            if text.partition(" ")[0] not in element_names and not text[1:2].isupper():
                text = text[:1].lower() + text[1:]
            if text:
                yield key, shorten_gloss(text, max_length)


def iter_ancestors(directory: Path) -> Iterator[list[str]]:
    """Yield each "Frame.Element" with the elements that it takes after, directly or not, and itself if others do."""
    parents = defaultdict(set)
    for relation_type in ElementTree.parse(directory / "frRelation.xml").getroot():
        for relation in relation_type if relation_type.get("name") in RELATIONS else ():
            for pair in relation:
                child = f"{relation.attrib['subFrameName']}.{pair.attrib['subFEName']}"
                parents[child].add(f"{relation.attrib['superFrameName']}.{pair.attrib['superFEName']}")
    closures = {}
    for element in set(parents).union(*parents.values()):
        closure = {element}
        while added := set().union(*(parents.get(member, ()) for member in closure)) - closure:
            closure |= added
        closures[element] = closure
    descendant_counts = Counter(ancestor for closure in closures.values() for ancestor in closure)
    for element, closure in sorted(closures.items()):
        if ancestors := sorted(name for name in closure if descendant_counts[name] >= MIN_DESCENDANT_COUNT):
            yield [element, *ancestors]


def iter_renamed_labels(old_directory: Path, new_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield (old name, new name) for each frame or element ID whose name in `old_directory` is no longer in use."""

    def read_names(directory: Path) -> dict[str, tuple[str, dict[str, str]]]:
        return {
            frame.attrib["ID"]: (
                frame.attrib["name"],
                {element.attrib["ID"]: element.attrib["name"] for element in frame.iterfind("{*}FE")},
            )
            for frame in read_frames(directory)
        }

    current_frames = read_names(new_directory)
    for frame_id, (frame, elements) in read_names(old_directory).items():
        name, current_elements = current_frames.get(frame_id, (frame, {}))
        if name != frame and frame not in dict(current_frames.values()):
            yield frame, name
        yield from (
            (f"{name}.{role}", current_elements[key])
            for key, role in elements.items()
            if key in current_elements and role not in current_elements.values()
        )


def main(corpora_directory: Path, output_directory: Path) -> None:
    directory = corpora_directory / "framenet_v17"
    write_rows(output_directory / "glosses.tsv.gz", [f"Shortened definitions. {CREDIT}"], iter_glosses(directory))
    write_rows(
        output_directory / "ancestors.tsv.gz",
        [f"An element, then those that it takes after. {CREDIT}"],
        iter_ancestors(directory),
    )
    write_rows(
        output_directory / "renamed.tsv.gz",
        ["Names in FrameNet 1.5, and in 1.7."],
        iter_renamed_labels(corpora_directory / "framenet_v15", directory),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
