"""The memory-based first layer."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from sentences import JSONL, RUN, SALE, TINY, parse_records, write_file

from mln_srl.cli import main
from mln_srl.errors import UserError
from mln_srl.first_layer import timbl_classifier
from mln_srl.first_layer.timbl_classifier import PAPER_SETTINGS, TimblClassifier

pytest.importorskip("timblapi")
TRAIN = ("train", "--lang", "es", TINY, "--learner", "timbl", "-o", "model")


def generate_examples(count, values, seed):
    """Labels depend on two of five features, and on chance. The fewer the values, the more ties."""
    generator = random.Random(seed)
    rows = [[generator.randrange(values) for _ in range(5)] for _ in range(count)]
    return [
        " ".join([*(f"v{n}" for n in row), "ABC"[(row[0] + row[1] // 2 + (generator.random() < 0.4)) % 3]])
        for row in rows
    ]


def strip_labels(lines):
    return [line.rpartition(" ")[0] for line in lines]


def test_labels_do_not_depend_on_the_order_of_the_input():
    classifier, instances = (
        TimblClassifier(generate_examples(60, 2, 1), "-a0 -mO -w0 -k3 -dIL"),
        strip_labels(generate_examples(300, 3, 2)),
    )
    assert any(
        sorted(votes.values())[-2:].count(max(votes.values())) == 2 for votes in classifier.count_votes(instances)
    )
    expected = dict(zip(instances, classifier.classify(instances), strict=True))
    random.Random(3).shuffle(instances)
    assert classifier.classify(instances) == [expected[instance] for instance in instances]


@pytest.mark.skipif(not shutil.which("timbl"), reason="the program timbl is not installed")
@pytest.mark.parametrize("settings", [PAPER_SETTINGS, "-a0 -mM -w2 -k5 -dID", "-a0 -mJ -w1 -k7 -dED:2"])
def test_labels_equal_those_of_the_timbl_program_where_no_vote_is_tied(workdir, settings):
    stored, queries = generate_examples(1_000, 6, 4), generate_examples(300, 6, 5)
    classifier = TimblClassifier(stored, settings)
    votes = [[0, *sorted(item.values())] for item in classifier.count_votes(strip_labels(queries))]
    untied = [line for line, vote in zip(queries, votes, strict=True) if vote[-1] - vote[-2] > 1e-6]
    files = ["-f", write_file("stored", "\n".join(stored)), "-t", write_file("asked", "\n".join(untied)), "-o", "out"]
    subprocess.run(["timbl", *settings.split(), *files], check=True, capture_output=True)
    assert len(untied) > 250
    assert classifier.classify(strip_labels(untied)) == [
        line.split()[-1] for line in Path("out").read_text().splitlines()
    ]


def test_neighbours_add_up_to_the_vote():
    classifier, (instance,) = (
        TimblClassifier(generate_examples(200, 4, 6), PAPER_SETTINGS),
        strip_labels(generate_examples(1, 4, 7)),
    )
    (votes,), neighbours = classifier.count_votes([instance]), classifier.find_neighbours(instance)
    assert {label: sum(item.vote for item in neighbours if item.label == label) for label in votes} == pytest.approx(
        votes
    )


@pytest.mark.parametrize("settings", ["-a0 -I /tmp/x", "-a1"])
def test_settings_that_name_files_or_find_no_neighbours_are_refused(settings):
    with pytest.raises(UserError, match="TiMBL"):
        TimblClassifier(["a A"], settings)


def test_model_labels_quietly_takes_corrections_and_shows_its_neighbours(workdir, capfd):
    def output(*arguments):
        main(list(map(str, arguments)))
        return capfd.readouterr()

    output(*TRAIN)
    printed = output(*JSONL, "a.txt", "--model", "model")
    assert [item["role"] for item in parse_records(printed.out)[0]["frames"][0]["arguments"]] == [
        "arg0-agt",
        "arg1-pat",
    ]
    assert printed.err == ""
    assert sorted(path.name for path in workdir.iterdir()) == ["a.txt", "model"]
    rule = write_file("mine.mln", '20 dep(p, a, OBJ) => assign(p, a, "argM-ins")')
    assert "by mine.mln:1" in output(*RUN, "a.txt", "--model", "model", "--rules", rule).out
    assert "example at distance" in output("explain", "--lang", "es", "--model", "model", "--text", SALE).out


@pytest.mark.parametrize("learner", ["timbl", "mln"])
def test_semeval_setting(output, learner):
    given = ("--given", "syntax,predicates")
    output(*TRAIN, *given, "--learner", learner)
    report = json.loads(output("evaluate", TINY, "--lang", "es", "--model", "model", *given, "--format", "json"))
    assert report["predicates"]["F1"] == 100
    assert report["span"]["F1"] > 90
    assert (report["both"]["gold"], report["perfect"]["gold"]) == (40, 10)
    with pytest.raises(SystemExit, match="needs given syntax"):
        output(*RUN, "a.txt", "--model", "model")


@pytest.mark.parametrize("method", ["forward", "bidirectional"])
def test_hill_climbing_keeps_the_informative_feature(output, method):
    features = """feature(token, token, name!)
verb_feature(token, name!)
1 pos(p, +t) => feature(p, a, Useless)
0 dep(p, a, +d) => feature(p, a, Function) // tells
1 lemma(p, +l) => verb_feature(p, Lemma)
"""
    options = ("--features", write_file("f.mln", features), "--method", method, "--folds", 3, "--given", "syntax")
    chosen = output("features", TINY, "--lang", "es", *options)
    assert chosen == features.replace("1 pos", "0 pos").replace("0 dep", "1 dep")


def test_worker_processes_count_the_same_votes(monkeypatch):
    classifier = TimblClassifier(generate_examples(200, 4, 8), PAPER_SETTINGS)
    instances = strip_labels(generate_examples(100, 4, 9))
    expected = classifier.count_votes(instances)
    monkeypatch.setattr(timbl_classifier, "MIN_PARALLEL_INSTANCES", 0)
    monkeypatch.setattr(timbl_classifier, "MIN_PARALLEL_EXAMPLES", 0)
    assert classifier.count_votes(instances) == expected
