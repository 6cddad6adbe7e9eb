"""Reading each input format into units."""

import gzip
from pathlib import Path

import pytest
from sentences import SALE, write_file

from mln_srl.errors import UserError
from mln_srl.formats import sources
from mln_srl.formats.input_files import MAX_DIRECTORY_DEPTH, expand_input_paths
from mln_srl.formats.sources import InputOptions, read_units

pytestmark = pytest.mark.usefixtures("workdir")


def read_file(name, content, on_error=pytest.fail, **options):
    return list(read_units(str(write_file(name, content)), InputOptions(**options), on_error))


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (SALE.encode("utf-8-sig"), "UTF8"),
        (SALE.encode("utf-16"), "utf-16"),
        (SALE.encode("cp1252"), "cp1252"),
        (gzip.compress(SALE.encode()), "utf-8"),
    ],
)
def test_encodings_and_gzip(content, encoding):
    assert [unit.text for unit in read_file("b", content, encoding=encoding)] == [SALE]


@pytest.mark.parametrize(
    ("source", "content"),
    [
        ("b.csv:2", 'id,text\n7,"Ana, dice; vino"\n'),
        ("b.CSV:3", '\ufeffid;Text\r\n\r\n7;"Ana, dice; vino"\r\n;\r\n'),
        ("b.csv:3", "sep=|\nid|text\n7|Ana, dice; vino"),
        ("b.csv:4", 'Mi tabla\n\nid, text\n7, "Ana, dice; vino"\nid, text\n'),
        ("b.csv:2", 'id,text,\n7,"Ana, dice; vino",'),
        ("b.tsv:2", "id\ttext\n7\tAna, dice; vino\n"),
        ("b.jsonl:2", '\n{"id": "7", "text": "Ana, dice; vino"}\r\n'),
        ("b.json:2:3", '[\r\n  {"id": "7", "text": "Ana, dice; vino"}\r\n]'),
        ("b.json:1:1", '{\n"id": "7", "text": "Ana, dice; vino"}'),
    ],
)
def test_record_keeps_its_location_and_other_fields(source, content):
    (unit,) = read_file(source.partition(":")[0], content)
    assert (unit.source, unit.text, unit.fields) == (source, "Ana, dice; vino", {"id": "7"})


@pytest.mark.parametrize(
    ("name", "content", "texts", "error_locations"),
    [
        ("b.csv", "id,text\n1,Ana, dice, vino\n2,Hola", ["Hola"], ["2"]),
        ("b.csv", "id,autor,text\n1,Vino\n2,Eva,Hola", ["Hola"], ["2"]),
        ("b.csv", 'id,text\n1,"No" dijo\n2,Hola', ["Hola"], ["2"]),
        ("b.csv", 'id,text\n1,"No\n2,Hola\n3,Adiós', ["Hola", "Adiós"], ["2"]),
        ("b.csv", 'id,text\n1,"No\n2,Hola\n3,Adiós"\n4,Ya', ["Hola", 'Adiós"', "Ya"], ["2"]),
        ("b.csv", 'id,text\n1,"si viene\nbien, gracias"\n2,a,b', ["si viene\nbien, gracias"], ["4"]),
        ("b.tsv", 'id\ttext\n1\t"No", dijo.\n2\tHola', ['"No", dijo.', "Hola"], []),
        ("b.tsv", 'id\ttext\n1\t"No\n2\tHola\n3\tAdiós"\n4\tYa', ['"No', "Hola", 'Adiós"', "Ya"], []),
        ("b.tsv", 'id\ttext\n1\t"dijo ""no""\ny salió"', ['dijo "no"\ny salió'], []),
        ("b.jsonl", '\n{"text": "Ana"\n{"text": "Hola"}\n{"text": 7}\n[]', ["Hola"], ["2", "4", "5"]),
        ("b.jsonl", '{"id": 1}\n{"text": "Hola"}\n{"id": 3}', ["Hola"], ["1", "3"]),
        ("b.json", '[{"id": 1}, "Hola", 7, {"text": "Adiós"}]', ["Hola", "Adiós"], ["1:2", "1:21"]),
        ("b.conllu", "\n1 a a X _ _ 9 dep _ _\n\n1 Hola hola INTJ _ _ 0 root _ _", ["Hola"], ["2"]),
        ("b.html", "<p>Hola</p>\n<!-- Adiós", ["Hola"], ["2"]),
        ("b.vtt", "WEBVTT\n\nsuelto\n\n00:01.000 --> 00:02.000\nHola\n", ["Hola"], ["3"]),
    ],
)
def test_every_record_is_read_or_reported_with_its_line(name, content, texts, error_locations):
    errors = []
    assert [unit.text.strip() for unit in read_file(name, content, errors.append)] == texts
    assert [error.partition(": ")[0] for error in errors] == [f"{name}:{location}" for location in error_locations]


@pytest.mark.parametrize(("name", "content"), [("b.jsonl", '\n{"text": null}'), ("b.csv", "id,text\n1,")])
def test_empty_text_draws_a_warning(name, content, capsys):
    assert read_file(name, content) == []
    assert f"{name}:2: the field 'text' is empty" in capsys.readouterr().err


def test_wrong_field_name_gives_one_error():
    errors = []
    assert read_file("b.jsonl", '{"texto": "Hola"}\n' * 50, errors.append) == []
    (error,) = errors
    assert "did you mean texto?" in error
    assert "The next 49, up to b.jsonl:50" in error


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.txt", SALE.encode("cp1252"), "b.txt is not UTF-8 text. Save it as UTF-8 plain text, or name its encoding"),
        ("b.txt", SALE.encode("utf-16"), "--encoding utf-16"),
        ("b.txt", "Ana vino.".encode("utf-16-le"), "--encoding utf-16"),
        ("b.txt", b"%PDF-1.7", "b.txt is a PDF"),
        ("b.docx", b"PK\3\4", "office document"),
        ("b.gz", gzip.compress(SALE.encode())[:-9], "cannot be decompressed"),
        ("b.csv", "id,texto\n1,Hola", "no field 'text'; did you mean texto"),
        ("b.csv", "sep=;\nid;texto\n1;Hola, sí, ya, ven", "did you mean texto"),
        ("b.json", '["Hola"\n"Adiós"]', "b.json:2:1: invalid JSON"),
        ("b.json", '["Hola",', "b.json:1:9: invalid JSON"),
        ("b.jsonl", '[\n{"text": "Hola"}\n]', "Give --input json"),
        ("b.srt", SALE, "b.srt:1: expected a SubRip cue"),
        ("b.vtt", SALE, "not WebVTT"),
    ],
)
def test_unreadable_file_is_reported_with_its_cause(name, content, message):
    with pytest.raises(UserError, match=message):
        read_file(name, content)


def test_markup_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_DOCUMENT_LENGTH", 10)
    with pytest.raises(UserError, match="limit of 10 characters"):
        read_file("b.html", SALE)


def test_directory_expands_to_its_visible_files_down_to_the_depth_limit():
    for name in ("d/b.txt", "d/a/c.txt", "d/.git/x", "d/.DS_Store", "d/z/" + "n/" * MAX_DIRECTORY_DEPTH + "deep.txt"):
        write_file(name, "")
    Path("d/loop").symlink_to(".")
    errors = []
    assert expand_input_paths(["d"], errors.append) == ["d/b.txt", "d/a/c.txt"]
    (error,) = errors
    assert "depth limit" in error
