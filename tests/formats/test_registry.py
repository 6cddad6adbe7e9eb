"""Each output format, through `mlnsrl run`."""

import csv
import io
import json
from pathlib import Path

import conllu
import pytest
from sentences import JSONL, RUN, SALE, parse_records, summarize_frames, write_file

from mln_srl.corpus.reader import read_corpus
from mln_srl.resources.paths import DATA


@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_output_reads_back_as_a_corpus(output, code, labellers, monkeypatch):
    monkeypatch.setattr("mln_srl.cli.run.create_labeller", lambda _: labellers(code))

    def round_trip(format_name):
        output("run", "--lang", code, DATA / code / "example.txt", "--format", format_name, "-o", format_name)
        sentences = read_corpus([Path(format_name)], nouns=True)
        assert all(frame.pos for sentence in sentences for frame in sentence.frames)
        return sentences

    def list_roles(sentences):
        return [
            (frame.lemma, frame.name, [argument.role for argument in frame.arguments])
            for sentence in sentences
            for frame in sentence.frames
        ]

    expected = round_trip("jsonl")
    assert summarize_frames(round_trip("conllu")) == summarize_frames(expected)
    assert summarize_frames(round_trip("brat")) == summarize_frames(expected)
    # CoNLL-2009 has heads and no spans.
    assert list_roles(round_trip("conll2009")) == list_roles(expected)


def test_conllu_is_valid_and_relabels_identically(output):
    written = output(*RUN, "a.txt", "--format", "conllu")
    (sentence,) = conllu.parse(written)
    assert sentence.metadata["text"] == SALE
    assert sentence.to_tree().token["form"] == "vendió"
    assert [token["misc"].get("ArgTem") for token in sentence] == ["arg0:agt", None, None, "arg1:pat", None]
    assert output(*RUN, write_file("b.conllu", written)) == output(*RUN, "a.txt")


def test_conll2005_has_a_bracket_column_per_predicate(output):
    assert output(*RUN, "a.txt", "--format", "conll2005").split("\n") == [
        "Ana\t-\t(arg0-agt*)",
        "vendió\tvender\t(V*)",
        "su\t-\t(arg1-pat*",
        "coche\t-\t*)",
        ".\t-\t*",
        "",
        "",
    ]


def test_csv_has_a_row_per_role_and_no_formulas(output):
    source = write_file("b.jsonl", json.dumps({"text": f"={SALE}", "note": "@SUM(A1)", "role": -1.5}))
    rows = list(csv.DictReader(io.StringIO(output(*RUN, source, "--format", "csv").removeprefix("\ufeff"))))
    assert [rows[-1][name] for name in ("role", "gloss", "text")] == ["arg1-pat", "patient", "su coche"]
    assert [rows[-1][name] for name in ("sentence", "note", "input_role")] == [f"'={SALE}", "'@SUM(A1)", "-1.5"]


def test_html_is_self_contained_and_escapes_text(output):
    page = output(*RUN, "--format", "html", "--text", "Ana vendió su coche. Dijo <script src=x> y <link>.")
    assert "arg0-agt agent" in page
    assert "&lt;" in page
    assert not any(mark in page for mark in ("<script", "<link", "<img"))


MARKUP = "<style>p { color: red }</style>\r\n<p>Ana vendi&oacute; <b>su</b>\r\n  coche.</p>"


def test_jsonl_offsets_slice_a_markup_file(output):
    (record,) = parse_records(output(*JSONL, write_file("b.html", MARKUP)))
    (frame,) = record["frames"]
    spans = [record, frame["predicate"], *frame["arguments"], frame["arguments"][1]["head"]]
    assert [MARKUP[span["start"] : span["end"]] for span in spans] == [span["text"] for span in spans]
    assert [span["plain_text"] for span in spans] == [SALE, "vendió", "Ana", "su coche", "coche"]
    assert frame["predicate"]["text"] == "vendi&oacute;"


def test_csv_and_conllu_offsets_slice_a_markup_file(output):
    path = write_file("b.html", MARKUP)
    *_, row = csv.DictReader(io.StringIO(output(*RUN, path, "--format", "csv")))
    assert (row["text"], MARKUP[int(row["start"]) : int(row["end"])]) == ("su coche", "su</b>\r\n  coche")
    (sentence,) = conllu.parse(output(*RUN, path, "--format", "conllu"))
    ranges = [map(int, token["misc"]["TokenRange"].split(":")) for token in sentence]
    assert [MARKUP[start:end] for start, end in ranges] == ["Ana", "vendi&oacute;", "su", "coche", "."]
    assert sentence.metadata["text"] == SALE


@pytest.mark.parametrize("format_name", ["table", "conll2009", "conll2005"])
def test_formats_without_offsets_show_no_markup(output, format_name):
    command = (*RUN, "--format", format_name)
    assert output(*command, write_file("b.html", MARKUP)) == output(*command, "a.txt")


def test_html_output_shows_no_input_markup(output):
    page = output(*RUN, "--format", "html", write_file("b.html", MARKUP))
    assert ">su coche<small>arg1-pat patient</small>" in page
    assert page.count(SALE) == 1


def test_brat_directory_declares_every_type_and_role_that_it_uses(output):
    output("run", "--lang", "it", DATA / "it" / "example.txt", "--format", "brat", "-o", "out")
    section = Path("out/annotation.conf").read_text().partition("[events]\n")[2].partition("\n\n")[0]
    declared = dict(line.split("\t") for line in section.splitlines())
    lines = Path("out/example.ann").read_text("utf-8").splitlines()
    events = [[item.partition(":")[0] for item in line.split()[1:]] for line in lines if line.startswith("E")]
    assert any(roles for _, *roles in events)
    assert all(f"{role.rstrip('23')}*:Argument" in declared[frame] for frame, *roles in events for role in roles)
