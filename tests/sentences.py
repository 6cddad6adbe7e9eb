"""Helpers for the labeller's tests: parses built by hand, and results in a form that is easy to compare."""

import json
import sys
from pathlib import Path

import numpy as np

from mln_srl.formats.paragraphs import Paragraph, split_paragraphs
from mln_srl.syntax.parse import Parse

FIXTURES = Path(__file__).parent / "fixtures"
TINY = FIXTURES / "tiny.xml"
SALE = "Ana vendió su coche."
MLNSRL = (sys.executable, "-m", "mln_srl")
RUN = ("run", "--lang", "es")
JSONL = (*RUN, "--format", "jsonl")


def build_parse(description):
    """One sentence of `form/POS/label/head[/lemma[/morphology]]` tokens. Heads count from 0."""
    rows = [[*token.split("/"), "", ""][:6] for token in description.split()]
    forms, pos, labels, heads, lemmas, morphology = map(list, zip(*rows, strict=True))
    ends = np.cumsum([len(form) + 1 for form in forms]) - 1
    return Parse(
        [Paragraph("test", 0, " ".join(forms))],
        np.array([0, len(forms)]),
        [form.lower() for form in forms],
        [lemma or form for lemma, form in zip(lemmas, forms, strict=True)],
        pos,
        morphology,
        labels,
        np.array(heads, int),
        ends - [len(form) for form in forms],
        ends,
    )


def label_text(labeller, text):
    return list(labeller.label(split_paragraphs([text], "test")))


def collect_roles(labeller, text):
    """Return {lemma: {text of the argument: role}}, without the nouns that have no argument."""
    return {
        frame.lemma: {sentence.slice(argument.span): argument.role for argument in frame.arguments}
        for sentence in label_text(labeller, text)
        for frame in sentence.frames
        if frame.arguments or frame.pos != "NOUN"
    }


def parse_records(lines):
    return [json.loads(line) for line in lines.splitlines()]


def summarize_frames(sentences):
    return [
        (one.text, one.slice(frame.predicate), frame.name, [(a.role, one.slice(a.span)) for a in frame.arguments])
        for one in sentences
        for frame in one.frames
    ]


def write_file(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)
