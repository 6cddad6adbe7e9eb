import json
import re
import shutil

import pytest
from sentences import FIXTURES, JSONL, SALE, TINY, parse_records, write_file

from mln_srl.pipeline.labeller import Labeller

EVALUATE = ("evaluate", TINY, "--lang", "es")


@pytest.fixture
def report(output):
    return lambda *options: json.loads(output(*EVALUATE, "--format", "json", *options))


def test_report_and_a_comparison(report, output):
    rule = ("--rules", write_file("mine.mln", '20 dep(p, a, OBJ) => assign(p, a, "argM-ins")'))
    same, worse = report("--baseline", "shipped"), report(*rule, "--baseline", "shipped")
    assert same["baseline"]["head"]["test"]["F1"] == {"gain": 0, "p": 1}
    assert worse["baseline"]["head"]["test"]["F1"]["p"] < 0.05
    assert worse["signature"] != same["signature"] == worse["baseline"]["signature"]
    assert worse["confusion"]["arg1-pat"]["argM-ins"] == worse["decided_by"]["mine.mln:1"]["predicted"] > 5
    assert worse["layers"]["first layer"] == same["layers"]["first layer"]
    assert worse["layers"]["+ corrections"]["correct"] == worse["head"]["correct"]
    assert sum(worse["stages"].values()) == len(worse["errors"])
    assert re.search(
        r"head, F1 .*: significant\n", output(*EVALUATE, *rule, "--baseline", "none", "--fail-under", "30")
    )
    assert re.search(r"head, F1 .*: not significant\n", output(*EVALUATE, "--baseline", "shipped"))
    with pytest.raises(SystemExit, match=r"head P is .* under the 90 "):
        output(*EVALUATE, *rule, "--fail-under", "P=90")


def test_cache_is_used_and_never_stale(report, monkeypatch):
    model = shutil.copytree(FIXTURES / "model-1", "model")
    first = report("--model", model)
    with monkeypatch.context() as patched:
        patched.delattr(Labeller, "learned_layers")
        assert report("--model", model) == first
        rule = write_file("mine.mln", '20 lemma(p, "unheard") v lemma(a, "coche") => assign(p, a, None)')
        assert report("--model", model, "--rules", rule)["head"]["correct"] < first["head"]["correct"]
    write_file("model/templates.mln", "0 candidate(p, a) => learned(p, a, +r)")
    assert report("--model", model)["head"]["correct"] < first["head"]["correct"]


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_corpus_without_frames_gets_no_figure_for_them(output, form):
    (record,) = parse_records(output(*JSONL, "--text", SALE))
    record["frames"][0]["frame"] = None
    report = output("evaluate", write_file("plain.jsonl", json.dumps(record)), "--lang", "es", "--format", form)
    assert "names no frames" in report
    assert "accuracy" not in report


def test_given_predicates_add_the_labelled_score_of_conll_2009(report):
    figures = report("--given", "predicates")
    for count in ("correct", "predicted", "gold"):
        assert figures["both_by_head"][count] == figures["head"][count] + figures["frames"][count]
    assert "both_by_head" not in report()


def test_nouns_and_an_unpredicted_role(output):
    (record,) = parse_records(output(*JSONL, "--text", SALE))
    record["frames"][0]["arguments"][0]["role"] = "argM-fin"
    noun = {"predicate": {"text": "coche", "pos": "NOUN"}, "frame": None, "arguments": [{"role": "arg0", "text": "su"}]}
    record["frames"].append(noun)
    command = ("evaluate", write_file("nouns.jsonl", json.dumps(record)), "--lang", "es")
    report = json.loads(output(*command, "--format", "json"))
    assert (report["head"]["gold"], report["predicates"]["gold"], report["nouns"]["head"]["gold"]) == (2, 1, 1)
    assert (report["roles"]["argM-fin"]["P"], report["roles"]["argM-fin"]["R"]) == (None, 0)
    text = output(*command)
    assert re.search(r"\nargM-fin +- +0\.0 ", text)
    assert "\nNouns " in text


def test_polarity_and_modality_are_scored_where_the_corpus_gives_a_modality(output, report):
    (record,) = parse_records(output(*JSONL, "--text", SALE))
    record["frames"][0]["negated"] = True
    corpus = write_file("events.jsonl", json.dumps(record))
    events = json.loads(output("evaluate", corpus, "--lang", "es", "--format", "json"))["events"]
    assert (events["polarity"]["P"], events["modality"]["P"]) == (0, 100)
    assert "events" not in report()
