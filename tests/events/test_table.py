"""The events table, and events in the other outputs."""

import csv
import io
import json

import pytest
from sentences import RUN, write_file

import mln_srl
from mln_srl.formats.events import COLUMNS

ORDER = "El juez ordenó al banco devolver el dinero."


def read_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.fixture(scope="module")
def spanish():
    return mln_srl.load("es")


def test_one_row_for_each_event_with_its_controller_and_the_input_fields(output):
    write_file("news.csv", f"id,time,text\n=1+1,noon,{ORDER}\n")
    ordered, returned = read_rows(output(*RUN, "news.csv", "--format", "events"))
    assert list(ordered) == [*COLUMNS, "id", "input_time", "other_fields"]
    assert (ordered["agent"], ordered["modality"], ordered["tense"]) == ("El juez", "asserted", "past")
    assert (returned["lemma"], returned["modality"], returned["patient"]) == ("devolver", "modal", "el dinero")
    assert returned["agent"].endswith("banco")
    assert (returned["event_id"], returned["id"], returned["input_time"]) == ("news.csv:2#24", "'=1+1", "noon")


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("es", "El técnico que reparó la caldera llegó.", {"agent": "El técnico", "patient": "la caldera"}),
        ("es", "Compramos la casa ayer.", {"agent": "[1pl]", "patient": "la casa", "time": "ayer"}),
        ("ca", "La Maria va vendre el cotxe.", {"agent": "La Maria", "patient": "el cotxe"}),
        ("it", "Marco ha comprato una casa ieri.", {"agent": "Marco", "patient": "una casa", "time": "ieri"}),
    ],
)
def test_columns_are_the_same_in_every_language(output, code, text, expected):
    rows = read_rows(output("run", "--lang", code, "--text", text, "--format", "events"))
    assert expected.items() <= rows[0].items()
    assert "casa" not in [row["lemma"] for row in rows]


def test_api_gives_the_rows_of_the_table(output, spanish):
    rows = read_rows(output(*RUN, "--text", ORDER, "--format", "events"))
    events = [event | {"negated": int(event["negated"])} for event in spanish(ORDER).events()]
    assert [{key: "" if value is None else str(value) for key, value in event.items()} for event in events] == rows


def test_api_passes_fields_through_and_skips_missing_text(spanish):
    records = [{"body": float("nan")}, {"body": "Nadie firmó.", "time": 3}, "Ana canta."]
    first, second = spanish.events(records, field="body")
    assert (first["event_id"], first["negated"], first["input_time"], second["source"]) == ("1#6", True, 3, "2")
    with pytest.raises(mln_srl.UserError, match="index 0 has no field 'text'"):
        list(spanish.events(records))


def test_csv_tells_repeated_verbs_apart_and_has_extras(output):
    rows = read_rows(output(*RUN, "--text", "Ana compró pan y compró vino.", "--format", "csv"))
    assert {row["predicate_start"] for row in rows} == {"4", "17"}
    assert [(row["predicate_start"], row["text"], row["extra"]) for row in rows if row["extra"]] == [
        ("17", "Ana", "shared subject")
    ]


def test_table_html_and_jsonl_show_polarity_and_modality(output):
    arguments = (*RUN, "--text", "No podemos pagar la multa.", "--format")
    assert ", negated, modal\n" in output(*arguments, "table")
    assert 'not pagar <i class="modality">(modal)</i>' in output(*arguments, "html")
    (extra,) = json.loads(output(*arguments, "jsonl"))["frames"][0]["extras"]
    assert (extra["kind"], extra["person"], extra["number"], extra["text"]) == ("dropped subject", 1, "plural", "")


def test_graph_has_implicit_arguments(spanish):
    edges = spanish("Quiero comprarlo.").graph().edges((7, 16), data=True)
    assert {(head, data["text"], data["extra"]) for _, head, data in edges} == {
        ((0, 0), "[1sg]", "dropped subject"),
        ((14, 16), "lo", "enclitic"),
    }
