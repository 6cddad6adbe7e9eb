import json
import signal
import subprocess
from pathlib import Path

import pytest
from sentences import JSONL, MLNSRL, RUN, SALE, parse_records, write_file

from mln_srl.cli import main

pytestmark = pytest.mark.usefixtures("workdir")


def read_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_jsonl_has_the_documented_keys(output):
    record = json.loads(output(*JSONL, "a.txt"))
    (frame,) = record.pop("frames")
    assert record == {"source": "a.txt", "start": 0, "end": 20, "text": SALE}
    assert frame["predicate"].items() >= {"start": 4, "end": 10, "text": "vendió", "lemma": "vender"}.items()
    assert frame["frame"] == "A32"
    assert frame["arguments"][1].pop("confidence") > 0.8
    assert frame["arguments"][1] == {
        "role": "arg1-pat",
        "gloss": "patient",
        "start": 11,
        "end": 19,
        "text": "su coche",
        "head": {"start": 14, "end": 19, "text": "coche"},
        "decided_by": "learned",
    }


def test_table_has_colour_only_on_request_and_no_escape_from_the_text(output, monkeypatch):
    plain = output(*RUN, "--text", f"{SALE}\n\nHola \x1b[2J.")
    assert plain.splitlines()[2].split()[:2] == ["arg0-agt", "agent"]
    assert "\x1b" not in plain
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[32m    arg0-agt" in output(*RUN, "a.txt")


def test_rule_file_applies_without_training(output):
    write_file("mine.mln", b'\xef\xbb\xbf\r\n20 dep(p, a, OBJ) => assign(p, a, "argM-ins")\r\n')
    assert output(*RUN, "a.txt", "--rules", "mine.mln", "--no-rules", "-o", "out.txt") == ""
    table = " ".join(Path("out.txt").read_text(encoding="utf-8").split())
    assert table.endswith("argM-ins instrument 1.00 su coche by mine.mln:2")


def test_grammar_option_changes_the_spans(output):
    record = json.loads(output(*JSONL, "a.txt", "--grammar", write_file("heads.grammar", "HEAD: [*]")))
    assert [argument["text"] for argument in record["frames"][0]["arguments"]] == ["Ana", "coche"]


def test_lines_option_splits_at_each_line(output):
    sentences = parse_records(output(*JSONL, "--lines", write_file("b.txt", "ana vendió su coche\nluis compró pan\n")))
    assert [(record["start"], record["end"]) for record in sentences] == [(0, 19), (20, 35)]


def test_field_option_selects_the_text(output):
    (record,) = parse_records(
        output(*JSONL, "--field", "body", write_file("b.jsonl", json.dumps({"body": SALE, "n": [1]})))
    )
    assert (record["source"], record["text"], record["fields"]) == ("b.jsonl:1", SALE, {"n": [1]})


def test_tags_in_a_field_are_not_words(output):
    (record,) = parse_records(
        output(*JSONL, write_file("b.csv", "id,text\n1,<p>Ana <b>vendi&oacute;</b> su<br>coche.</p>"))
    )
    (frame,) = record["frames"]
    assert frame["predicate"]["lemma"] == "vender"
    assert [argument["text"] for argument in frame["arguments"]] == ["Ana", "su<br>coche"]


def test_conllu_input_keeps_its_parse(output):
    tree = "1 Ana Ana PROPN _ _ 2 {} _ _\n2 vendió vender VERB _ VerbForm=Fin 0 root _ _"
    rule = write_file("r.mln", '20 label(a, "vocative") => assign(p, a, "argL")')
    path = write_file("b.conllu", f"{tree.format('nsubj')}\n\n{tree.format('vocative')}")
    sentences = parse_records(output(*JSONL, "--rules", rule, path))
    assert [record["frames"][0]["arguments"][0]["role"] for record in sentences] == ["arg0-agt", "argL"]


def test_empty_file_gives_no_output(output):
    assert output(*RUN, write_file("empty.txt", "")) == ""


def test_unreadable_file_is_reported_and_the_others_are_labelled(capsys):
    with pytest.raises(SystemExit) as stop:
        main([*JSONL, str(write_file("b.txt", b"%PDF-1.7")), "a.txt"])
    captured = capsys.readouterr()
    assert stop.value.code == 1
    assert "b.txt is a PDF" in captured.err
    assert [record["source"] for record in parse_records(captured.out)] == ["a.txt"]


@pytest.mark.parametrize("old_content", [None, "old"])
def test_incomplete_output_gets_another_name(output, old_content):
    if old_content:
        write_file("out.jsonl", old_content)
    with pytest.raises(SystemExit, match=r"out\.jsonl is not written.*out\.jsonl\.partial"):
        output(*JSONL, write_file("b.csv", f"id,text\n1\n2,{SALE}"), "-o", "out.jsonl")
    assert (Path("out.jsonl").read_text() if Path("out.jsonl").exists() else None) == old_content
    assert [record["source"] for record in parse_records(Path("out.jsonl.partial").read_bytes())] == ["b.csv:3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.txt", "b.txt"], "b.txt: no such file"),
        (["a.txt", "--text", "x"], "not both"),
        (["a.txt", "--encoding", "klingon"], "no text encoding"),
        (["a.txt", "--workers", "0"], "at least 1"),
        (["a.txt", "--format", "brat"], "Give -o a directory"),
        (["a.txt", "-o", "no/such/out"], "cannot be written"),
        (["a.txt", "-o", "./a.txt"], "would overwrite the input"),
        (["d", "-o", "d/a.txt"], "would overwrite the input"),
        (["d", "-o", "d/b"], "would overwrite the input d/b.partial"),
        (["a.txt", "--rules", "r.mln", "-o", "r.mln"], "would overwrite the input"),
        (["d", "--output-dir", "d"], "The input d is in d"),
        (["a.txt", "d", "--output-dir", "out"], "would have the same result"),
    ],
)
def test_invalid_options_give_one_message_and_change_no_file(capsys, arguments, message):
    for name in ("d/a.txt", "d/b.partial", "r.mln"):
        write_file(name, "// text")
    before = read_tree()
    with pytest.raises(SystemExit, match=message):
        main([*RUN, *arguments])
    assert capsys.readouterr().out == ""
    assert read_tree() == before


@pytest.mark.parametrize(
    ("stream", "mode", "arguments"),
    [("stdin", "r", ["-o", "a.txt"]), ("stdout", "a", ["a.txt"]), ("stdout", "a", ["."])],
)
def test_redirected_stream_is_not_both_input_and_output(monkeypatch, stream, mode, arguments):
    with Path("a.txt").open(mode) as file, monkeypatch.context() as patched, pytest.raises(SystemExit, match="input"):
        patched.setattr(f"sys.{stream}", file)
        main([*RUN, *arguments])
    assert Path("a.txt").read_text("utf-8") == SALE


def test_csv_line_ends_are_not_translated_on_stdout(monkeypatch):
    # As Windows opens its standard output.
    with Path("out.csv").open("w", newline="\r\n") as file, monkeypatch.context() as patched:
        patched.setattr("sys.stdout", file)
        main([*RUN, "a.txt", "--format", "csv"])
    content = Path("out.csv").read_bytes()
    assert content.count(b"\r") == content.count(b"\r\n") == 3


def test_standard_input_keeps_its_line_ends():
    command = [*MLNSRL, *JSONL, "--encoding", "utf-16"]
    process = subprocess.run(command, input=f"Hola.\r\n\r\n{SALE}".encode("utf-16"), capture_output=True, check=True)
    assert [record["start"] for record in parse_records(process.stdout)] == [0, 9]


@pytest.mark.parametrize(("is_interrupted", "status"), [(False, 141), (True, 130)])
def test_closed_pipe_and_interrupt_exit_quietly(is_interrupted, status):
    write_file("long.txt", f"{SALE}\n\n" * 20_000)
    with subprocess.Popen([*MLNSRL, *JSONL, "long.txt"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (status, b"")
