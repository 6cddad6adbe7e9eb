"""The rule author's loop on the command line."""

import json
import math
import re
import subprocess

import pytest
from sentences import RUN, SALE, TINY, write_file

ES = ("--lang", "es")
HARMFUL = '20 dep(p, a, OBJ) => assign(p, a, "argM-ins")'


def explain_sale(output, *options):
    (sentence,) = json.loads(output("explain", *ES, "--text", SALE, "--format", "json", *options))
    return {one["text"]: one for one in sentence["predicates"][0]["candidates"]}


def test_weights_shown_add_up_to_the_probability_used(output):
    car = explain_sale(output, "--rules", write_file("mine.mln", HARMFUL.replace("20", "6")))["coche"]
    assert {"dep(vendió_2, coche_4, OBJ)", 'lemma(coche_4, "coche")'} <= set(car["facts"])
    first, second, *_ = car["rivals"]
    totals = [
        one["adjustment"] + sum(term["weight"] for term in one["weights"] + one["corrections"])
        for one in (first, second)
    ]
    assert totals[0] - totals[1] == pytest.approx(math.log(first["belief"] / second["belief"]), abs=0.01)
    assert "mine.mln:1" in [term["place"] for one in car["rivals"] for term in one["corrections"]]
    assert car["settled_by"]["place"].startswith("rules/meta.mln:")


def test_templates_shown_are_the_first_layers_whole_score(output, labeller):
    first, second, *_ = explain_sale(output)["coche"]["rivals"]
    lead = sum(term["weight"] for term in first["weights"]) - sum(term["weight"] for term in second["weights"])
    calibration = labeller.model.calibration
    expected = calibration.sharpness * lead - calibration.abstention * (second["role"] == "None")
    assert first["score"] - second["score"] == pytest.approx(expected, abs=0.1)


def test_why_not_this_role_and_why_a_rule_did_not_fire(output):
    rule = write_file("mine.mln", '4 dep(p, a, OBJ) ^ lemma(p, "comprar") => assign(p, a, "argL")')
    found = explain_sale(output, "--rules", rule, "--why-not", "argM-tmp")
    assert "argM-tmp" in [one["role"] for one in found["coche"]["rivals"]]
    assert [found[word]["unfired"][0]["literal"] for word in ("Ana", "coche")] == [
        "dep(p, a, OBJ)",
        'lemma(p, "comprar")',
    ]
    narration = output("explain", *ES, "--text", SALE, "--rules", rule, "--word", "coche")
    assert 'mine.mln:1 did not fire: lemma(p, "comprar") fails; here lemma(vendió_2, "vender")' in narration


@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_every_shipped_correction_has_an_example_that_passes(output, code):
    assert re.fullmatch(
        r"Examples that pass: \d\d+\. Rules without one: 0\.\n", output("rules", "test", "--lang", code)
    )


@pytest.mark.parametrize(
    ("example", "message"),
    [
        ("[Ana] vendió su coche. => argM-ins", "does not fire"),
        ("Ana vendió [su coche]. => argL", "the role is argM-ins, not argL"),
        ("Ana vendió su coche.", "an example is a sentence with"),
    ],
)
def test_failing_example_is_named(output, example, message):
    with pytest.raises(SystemExit, match=rf"mine.mln:1:13: .*{message}"):
        output("rules", "test", *ES, "--rules", write_file("mine.mln", f"// example: {example}\n{HARMFUL}"))


def test_copy_of_the_rules_is_checked_and_run(output):
    output("rules", "init", "mine")
    for code in ("es", "it"):
        output("check", "mine", "--lang", code)
    assert output(*RUN, "a.txt", "--rules-dir", "mine") == output(*RUN, "a.txt")
    write_file("mine/es/corrections.mln", HARMFUL)
    write_file("mine/es.grammar", "HEAD: [*]")
    assert "1.00 coche by mine/es/corrections.mln:1" in " ".join(output(*RUN, "a.txt", "--rules-dir", "mine").split())
    write_file("mine/es.grammar", "HEAD: amdo [*]")
    with pytest.raises(SystemExit, match="did you mean amod"):
        output("check", "mine", *ES)
    with pytest.raises(SystemExit, match="not empty"):
        output("rules", "init", "mine")


def test_impact_counts_what_each_rule_fixes_and_breaks(output):
    rules = write_file(
        "mine.mln",
        f'{HARMFUL}\n30 lemma(a, "coche") => assign(p, a, "arg1-pat")\n1 lemma(a, "x") => assign(p, a, None)',
    )
    harmful, fixing, idle = json.loads(output("rules", "impact", TINY, *ES, "--rules", rules, "--format", "json"))
    assert harmful["fixed"] == 0 < harmful["broken"] < harmful["fired"]
    assert fixing["broken"] == 0 < fixing["fixed"]
    assert fixing["examples"]["fixed"][0]["before"]["role"] == "argM-ins"
    assert (idle["place"], idle["fired"], idle["F1"]) == ("mine.mln:3", 0, 0)


def test_tuning_gives_a_patch_that_keeps_comments_and_line_ends(output):
    rules = write_file("mine.mln", f"// Wrong.\r\n{HARMFUL} // very\r\n")
    subprocess.run(
        ["git", "apply", "-p0"], input=output("rules", "tune", TINY, *ES, "--rules", rules).encode(), check=True
    )
    comment, weight, rest = re.fullmatch(r"(.*\n)(\S+) +(.*\n)", rules.read_bytes().decode()).groups()
    assert (comment, rest) == ("// Wrong.\r\n", f"{HARMFUL[3:]} // very\r\n")
    assert float(weight) < 20


def test_suggestions_fix_a_systematic_error(output):
    objects = ["su coche", "la casa", "el piso", "un libro", "la moto", "el barco"]
    texts = [
        f"{name} {verb} {phrase}."
        for name in ("Ana", "Luis", "Eva")
        for phrase in objects
        for verb in ("vendió", "pintó")
    ]
    corpus = write_file("c.jsonl", output(*RUN, "--format", "jsonl", "--text", "\n\n".join(texts)))
    bad = ("--rules", write_file("bad.mln", '6 dep(p, a, OBJ) ^ lemma(p, "vender") => !assign(p, a, "arg1-pat")'))
    suggested = ("--rules", write_file("new.mln", output("rules", "suggest", corpus, *ES, *bad)))

    def f1(*rules):
        return json.loads(output("evaluate", corpus, *ES, *rules, "--format", "json"))["head"]["F1"]

    assert f1(*bad) < f1(*bad, *suggested)
    assert "Rules without one: 0" in output("rules", "test", *ES, *suggested)
