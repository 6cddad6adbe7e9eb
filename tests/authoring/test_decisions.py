"""Rules for the decisions other than roles, lexicons, and edits that would have no effect."""

import json
import tarfile
from pathlib import Path

import pytest
from sentences import JSONL, RUN, TINY, label_text, summarize_frames, write_file

from mln_srl.corpus.reader import read_corpus
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.formats.paragraphs import split_paragraphs
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.resources.language import load_language
from mln_srl.syntax.download import find_parser_directory

ES = ("--lang", "es")
RULES = Path("mine.mln")
VERSARE = '20 lemma(p, "versare") ^ dep(p, a, OBJ) ^ lemma(a, "somma") => frame(p, Commerce_pay)'
EXAMPLES = """
// example: Ana tiene un [perro] negro. => predicate
20 lemma(t, "perro") ^ window(t, 1, n) ^ form(n, "negro") => predicate(t)
// example: Ana [canta]. => !predicate
20 form(t, "canta") => !predicate(t)
// example: Ana [vendió] su coche. => D31
20 lemma(p, "vender") ^ dep(p, a, OBJ) ^ lemma(a, "coche") => frame(p, D31)
// example: Ana pintó la casa [roja]. => candidate
1 lemma(p, "pintar") ^ form(a, "roja") => candidate(p, a)
// example: [Luis] durmió bien. => !candidate
1 lemma(p, "dormir") ^ dep(p, a, SUBJ) => !candidate(p, a)
// example: Ana evitó [pagar] la multa. => negated
20 auxiliary(p, x) ^ lemma(x, "evitar") => negated(p)
// example: Ana no [firmó]. => !negated
20 lemma(p, "firmar") => !negated(p)
// example: El cliente [abonará] la factura. => modal
20 lemma(p, "abonar") ^ morph(p, "Tense=Fut") => modality(p, "modal")
"""


def add_rules(labeller, text):
    edited = labeller.replace_texts({})
    edited.correction_files = [*labeller.correction_files, RULES]
    return edited.replace_texts({RULES: text})


def test_examples_of_every_decision_pass(output):
    report = output("rules", "test", *ES, "--rules", write_file(RULES, EXAMPLES))
    assert report == "Examples that pass: 8. Rules without one: 0.\n"


def test_table_shows_a_noun_that_a_rule_made_a_predicate(output):
    rules = write_file(RULES, '20 form(t, "perro") => predicate(t)')
    assert "\n  perro  perro" in output(*RUN, "--text", "Ana tiene un perro.", "--rules", rules)


def test_added_candidate_can_get_a_role(labeller):
    rules = '1 lemma(p, "comprar") ^ form(a, "su") => candidate(p, a)\n20 form(a, "su") => assign(p, a, "arg2-ben")'
    assert ("arg2-ben", "su") in summarize_frames(label_text(add_rules(labeller, rules), "Ana compró su coche."))[0][3]


@pytest.mark.parametrize("frame", ["Commerce_pay", "Giving_birth"])
def test_frame_rule_adds_a_frame_that_the_lexicon_lacks(labellers, frame):
    (sentence,) = label_text(add_rules(labellers("it"), VERSARE.replace("Commerce_pay", frame)), "Anna versa la somma.")
    assert [item.name for item in sentence.frames if item.lemma == "versare"] == [frame]


def test_weak_frame_rule_leaves_a_confident_choice(labeller):
    text = "Ana vendió su coche."
    assert label_text(add_rules(labeller, "0.1 predicate(p) => frame(p, D31)"), text) == label_text(labeller, text)


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("es", '20 pos(t, NOUN) ^ label(t, "obj") => predicate(t)\n20 lemma(t, "vender") => !predicate(t)'),
        ("es", '20 lemma(p, "vender") => frame(p, D31)\n1 pos(a, DET) ^ window(p, 1, a) => candidate(p, a)'),
        ("it", "20 pos(p, VERB) ^ window(p, -1, n) ^ pos(n, PROPN) => frame(p, Statement)"),
    ],
)
def test_incremental_evaluation_equals_a_complete_run(labellers, code, rule):
    sentences = (
        read_corpus([TINY]) if code == "es" else label_text(labellers(code), "Anna versa il vino.\n\nLa casa è grande.")
    )
    evaluator = Evaluator(labellers(code), sentences, use_cache=False)
    edited = add_rules(labellers(code), rule)
    frames = evaluator.evaluate(edited, run_events=True).analyses[0].frames
    assert frames != evaluator.evaluate(run_events=True).analyses[0].frames
    assert frames == edited.analyze_parse(evaluator.analyses[0].parse).frames


def test_impact_covers_predicates_frames_and_events(output):
    rules = '20 lemma(p, "vender") => frame(p, D31)\n20 pos(t, DET) => predicate(t)\n20 predicate(p) => negated(p)'
    arguments = ("rules", "impact", TINY, *ES, "--rules", write_file(RULES, rules), "--format", "json")
    frame, predicate, negation = json.loads(output(*arguments))
    change = frame["examples"]["broken"][0]
    assert (change["kind"], change["predicted"]["role"]) == ("frame", "D31")
    assert predicate["broken"] >= predicate["fired"] > 0 == predicate["fixed"]
    assert negation["changed"] > 0 == negation["broken"]


def test_explanation_gives_the_reasons_for_each_decision(output):
    arguments = ("explain", *ES, "--text", "Nadie vendió su coche.", "--rules", write_file(RULES, EXAMPLES))
    (predicate,) = json.loads(output(*arguments, "--format", "json"))[0]["predicates"]
    reasons = predicate["reasons"]
    assert (reasons["frame"][0]["place"], predicate["frames"][0]["corrections"]) == ("mine.mln:7", 20)
    assert sum(reason["weight"] for reason in reasons["predicate"]) > 0
    assert reasons["negated"][0]["place"].startswith("rules/events.mln:")
    text = output(*arguments)
    assert "for D31  mine.mln:7" in text
    assert 'mine.mln:15 did not fire: lemma(p, "firmar") fails; here lemma(vendió_2, "vender")' in text


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('20 lemma(p, "Pagar") => frame(p, A21)', 'write "pagar"'),
        ('20 lemma(p, "Pagar") ^ dep(p, a, OBJ) => assign(p, a, None)', 'write "pagar"'),
        ("20 frame(t, A21) => predicate(t)", "frame is not known yet when predicate is decided"),
        ("20 dep(p, a, OBJ) => candidate(p, a)", "can add no candidate"),
        ("20 predicate(p) => modality(p, Modal)", 'did you mean "modal"'),
        ('20 dep(p, a, OBJ) => role(p, a, "argL")', "can change nothing"),
    ],
)
def test_check_reports_a_rule_that_cannot_work(output, rule, message):
    with pytest.raises(SystemExit, match=message):
        output("check", write_file(RULES, rule), *ES)


@pytest.mark.parametrize("preset", [None, "fast"])
def test_lexicon_sets_lemmas_and_abbreviations(workdir, preset):
    lexicon = write_file(
        "words", "// Ours.\nlemma vendió.v = traspasar\nlemma coche.v = cochear\nabbreviation pte. = paciente"
    )
    labeller = Labeller(LabellerConfig("es", lexicons=(lexicon,), preset=preset))
    (sentence,) = labeller.label_parsed(
        labeller.parser.parse(list(split_paragraphs(["El Pte. vendió su coche."], ""))), words=True
    )
    assert [word.lemma for word in sentence.words if word.pos != "DET"] == ["paciente", "traspasar", "coche", "."]


def test_lexicon_mixes_frames_and_lemmas_under_any_name(output):
    lexicon = write_file("words.lex", "lemma dormito = sonnecchiare\nsonnecchiare.v = Waiting")
    output("check", lexicon, "--lang", "it")
    record = json.loads(
        output("run", "--lang", "it", "--lexicon", lexicon, "--text", "Anna ha dormito.", "--format", "jsonl")
    )
    assert [(frame["predicate"]["lemma"], frame["frame"]) for frame in record["frames"]] == [
        ("sonnecchiare", "Waiting")
    ]
    with pytest.raises(SystemExit, match=r"words.lex:2:1: .*has no frame lexicon"):
        output("check", lexicon, *ES)


@pytest.mark.parametrize(
    ("code", "name", "line"),
    [
        ("es", "predicates.mln", '20 form(t, "x") => predicate(t)'),
        ("it", "it/frames.mln", VERSARE),
        ("it", "it/preferences.mln", VERSARE),
        ("es", "es/other.mln", '20 form(t, "x") => predicate(t)'),
    ],
)
def test_edit_without_effect_is_reported(output, capsys, code, name, line):
    output("rules", "init", "mine")
    with Path("mine", name).open("a") as file:
        file.write(f"\n{line}\n")
    Labeller(LabellerConfig(code, rules_dir=Path("mine")))
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith(f"mine/{name}:") and "no effect" in message


def test_deleting_an_event_rule_changes_the_result(output):
    output("rules", "init", "mine")
    write_file("mine/events.mln", "")
    assert not json.loads(output(*JSONL, "--text", "Ana no firmó.", "--rules-dir", "mine"))["frames"][0]["negated"]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("es", "Ana no firmó ni pagó."),
        ("ca", "La Maria no va signar i no va pagar."),
        ("it", "Anna non firma e non paga."),
    ],
)
def test_released_rules_directory_draws_no_message_and_keeps_events(released_rules, capsys, code, text):
    find_parser_directory(load_language(code), None)
    # A first use of the parser reports its download.
    capsys.readouterr()
    labeller = Labeller(LabellerConfig(code, rules_dir=released_rules, preset="fast"))
    frames = label_text(labeller, text)[0].frames
    assert [frame.negated for frame in frames] == [True, True]
    assert code == "it" or [extra.kind for extra in frames[1].extras] == ["shared subject"]
    assert capsys.readouterr().err == ""


@pytest.fixture(scope="module")
def released_rules(shared, tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    with tarfile.open(shared / "released" / "0.1.0.tar.xz") as archive:
        archive.extractall(directory, [member for member in archive if member.name.startswith("./rules")])
    return directory / "rules"
