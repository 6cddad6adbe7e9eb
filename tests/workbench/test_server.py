"""The workbench over HTTP, and the options of `mlnsrl serve`."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import pytest
from sentences import MLNSRL, SALE, TINY, parse_records, write_file

from mln_srl.errors import UserError
from mln_srl.workbench.offers import Correction
from mln_srl.workbench.service import SentenceReference
from mln_srl.workbench.settings import build_settings

# The tokens are Ana, vendió, su, coche and the full stop.
REFERENCE = {"text": SALE, "index": 0}


@pytest.fixture
def post(client):
    return lambda route, **body: client.post(f"bench/{route}", json=body).raise_for_status().json()


def test_command_prints_its_address_and_labels_without_the_key(tmp_path):
    command = [*MLNSRL, "serve", "--lang", "es", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(match[1] for line in process.stderr if (match := re.search(r"(http://\S+)#\S+", line)))
            response = httpx.post(f"{address}api/label", json={"text": SALE}, trust_env=False, timeout=60)
        finally:
            process.terminate()
    (sentence,) = response.json()["sentences"]
    assert [argument["text"] for argument in sentence["frames"][0]["arguments"]] == ["Ana", "su coche"]
    assert address.startswith("http://127.0.0.1:")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("api/label", {"text": SALE}, {"Host": "example.org"}, 403),
        ("api/label", {"text": SALE}, {"Origin": "http://example.org"}, 403),
        ("api/label", {"text": "a" * 1_000_000}, {}, 413),
        ("api/label", {"txet": SALE}, {}, 422),
        ("bench/files", {}, {"X-Key": "guess"}, 403),
        ("bench/save", {"name": "other.mln", "text": "", "version": ""}, {}, 422),
        ("bench/save", {"name": "rules/meta.mln", "text": "", "version": ""}, {}, 422),
        ("bench/label", {"text": "a " * 20_000}, {}, 422),
        ("bench/score", {"baseline": "yesterday"}, {}, 422),
        ("bench/accept", {"index": 0, "text": SALE, "frames": []}, {}, 422),
        ("bench/offer", {"sentence": REFERENCE, "correction": {"kind": "frame", "predicate": 9, "value": ""}}, {}, 422),
    ],
)
def test_invalid_request_is_refused_and_writes_nothing(client, directory, path, body, headers, status):
    response = client.post(path, json=body, headers=headers)
    assert (response.status_code, list(response.json())) == (status, ["error"])
    assert list(directory.iterdir()) == []


@pytest.mark.parametrize(
    ("method", "path", "status"), [("POST", "api/label", 400), ("GET", "missing", 404), ("POST", "common.css", 405)]
)
def test_http_errors_use_the_error_key(client, method, path, status):
    response = client.request(method, path, content=b"\xff", headers={"Content-Type": "application/json"})
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_save_keeps_line_ends_and_byte_order_mark(post):
    path = write_file("mine.mln", b"\xef\xbb\xbf// a\r\n")
    post("save", name="mine.mln", text="// b\n", version=post("files")[0]["version"])
    assert path.read_bytes() == b"\xef\xbb\xbf// b\r\n"


def test_accept_keeps_other_lines_and_replaces_its_own(post, client):
    other_line = json.dumps({"text": "Llueve.", "frames": [], "note": "kept"})
    path = write_file("corpus.jsonl", other_line)
    post("open", name="a.txt", text=f"{SALE.replace(' su', chr(10) + 'su')}\n\n{SALE}")
    assert [item["text"] for item in post("queue")["items"]] == [SALE]
    frames = post("sentence", index=0)["view"]["frames"]
    for role in ("argM-loc", "argM-tmp"):
        frames[0]["arguments"][0]["role"] = role
        post("accept", index=0, text=SALE, frames=frames)
    content = path.read_text(encoding="utf-8")
    assert content.startswith(f"{other_line}\n")
    assert [record["frames"][0]["arguments"][0]["role"] for record in parse_records(content)[1:]] == ["argM-tmp"]
    assert post("sentence", index=0)["accepted_frames"][0]["arguments"][0]["role"] == "argM-tmp"
    assert post("score")["sentence_count"] == 12

    frames[0]["arguments"][0]["role"] = "arg1-pta"
    assert "arg1-pta" in client.post("bench/accept", json={"index": 0, "text": SALE, "frames": frames}).json()["error"]
    assert path.read_text(encoding="utf-8") == content


def test_document_is_parsed_once(post, service, monkeypatch):
    post("open", name="a.html", text=f"<p>{SALE.replace('su', '<b>su</b>')}</p>")
    monkeypatch.delattr(type(service.rule_files.base_labeller.parser), "parse")
    assert post("open", name="b.txt", text=SALE)["items"][0]["text"] == SALE
    assert post("sentence", index=0)["view"]["text"] == SALE
    assert post("explain", sentence={"text": None, "index": 0})["sentence"]["text"] == SALE


@pytest.mark.parametrize(
    ("correction", "conclusion"),
    [
        (Correction("role", 1, "argM-ins", 3), 'assign(p, a, "argM-ins")'),
        (Correction("role", 1, "None", 3), "assign(p, a, None)"),
        (Correction("role", 1, "argM-mnr", 2), "=> candidate(p, a)"),
        (Correction("role", 3, "arg0-agt", 2), "=> predicate(p)"),
        (Correction("frame", 1, "D31"), "frame(p, D31)"),
        (Correction("predicate", 1, False), "=> !predicate(p)"),
        (Correction("predicate", 3, True), "=> predicate(p)"),
        (Correction("negated", 1, True), "=> negated(p)"),
        (Correction("modality", 1, "question"), 'modality(p, "question")'),
    ],
    ids=str,
)
def test_offered_rule_makes_the_correction(service, correction, conclusion):
    reference = SentenceReference(**REFERENCE)
    before = service.offer_rules(reference, correction, {})
    assert not before.is_satisfied
    assert conclusion in before.offers[0].rules
    assert service.offer_rules(reference, correction, {"mine.mln": before.offers[0].rules}).is_satisfied


def test_minimum_weight_is_the_least_that_works(service):
    correction = Correction("role", 1, "argM-ins", 3)
    weight = service.explain_sentence(SentenceReference(**REFERENCE), correction, {}).minimum_weight

    def get_roles(weight):
        rule = f'{weight} dep(p, a, OBJ) => assign(p, a, "argM-ins")'
        return [argument.role for argument in service.label_text(SALE, {"mine.mln": rule})[0].frames[0].arguments]

    assert "argM-ins" in get_roles(weight)
    assert "argM-ins" not in get_roles(weight - 0.5)


@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_sample_rule_is_valid(build_service, code):
    service = build_service("--lang", code)
    settings = build_settings(service)
    assert service.check_drafts({settings.main_file: settings.sample_rule}) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--annotate", "a.txt"], "needs -o"),
        (["--annotate", "raw.jsonl", "-o", "raw.jsonl"], "would overwrite the input"),
        (["-o", "raw.jsonl"], "raw.jsonl:1: the key 'frames' is missing"),
        (["-o", "a.txt"], "must be a .jsonl file"),
        ([TINY, "-o", "missing/corpus.jsonl"], "directory does not exist"),
    ],
)
def test_output_that_could_lose_data_is_refused(build_service, workdir, arguments, message):
    write_file("raw.jsonl", json.dumps({"text": SALE}))
    with pytest.raises(UserError, match=message):
        build_service(*arguments, "--lang", "es")
    assert Path("a.txt").read_text(encoding="utf-8") == SALE
