"""Corrections and meta-rules over the shipped model."""

import re
import shutil

import pytest
from sentences import SALE, collect_roles, label_text

from mln_srl.errors import SourceError
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.resources.model import PREFERENCES_FILE, TEMPLATE_FILES


@pytest.fixture
def create_labeller(tmp_path, labeller):
    def build(text):
        (tmp_path / "mine.mln").write_text(text, encoding="utf-8")
        built = Labeller(LabellerConfig("es", rules=(tmp_path / "mine.mln",)))
        built.parser = labeller.parser
        return built

    return build


def list_decisions(labeller, text=SALE):
    (sentence,) = label_text(labeller, text)
    return [(sentence.slice(a.span), a.role, re.sub(r".*/", "", a.decided_by)) for a in sentence.frames[0].arguments]


ANA = ("Ana", "arg0-agt", "learned")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('// mine\n20 dep(p, a, OBJ) => assign(p, a, "argM-ins")', [ANA, ("su coche", "argM-ins", "mine.mln:2")]),
        ('20 !lemma(p, "vender") v !dep(p, a, OBJ) v assign(p, a, "argL")', [ANA, ("su coche", "argL", "mine.mln:1")]),
        ('lemma(a, "coche") => assign(p, a, "argM-loc").', [ANA, ("su coche", "argM-loc", "mine.mln:1")]),
        ('20 dep(p, a, OBJ) => assign(p, a, "arg0-agt")', [("su coche", "arg0-agt", "mine.mln:1")]),
        ("20 dep(p, a, OBJ) => assign(p, a, None)", [ANA]),
        ('20 dep(p, a, OBJ) => assign(p, a, "arg1-pat")', [ANA, ("su coche", "arg1-pat", "learned")]),
        ('0.1 dep(p, a, OBJ) => assign(p, a, "argM-ins")', [ANA, ("su coche", "arg1-pat", "learned")]),
        (
            '30 dep(p, a, OBJ) => assign(p, a, "argM-ins")\n20 dep(p, a, OBJ) => assign(p, a, "argM-loc")',
            [ANA, ("su coche", "argM-ins", "mine.mln:1")],
        ),
        (
            'dep(p, b, SUBJ) => assign(p, b, "arg0-agt").\n'
            '20 assign(p, b, "arg0-agt") ^ dep(p, a, OBJ) ^ a != b => assign(p, a, "argM-ins")',
            [ANA, ("su coche", "argM-ins", "mine.mln:2")],
        ),
    ],
)
def test_correction_changes_the_result_and_is_named(create_labeller, text, expected):
    assert list_decisions(create_labeller(text)) == expected


def test_negative_weight_takes_a_role_away(create_labeller):
    decisions = list_decisions(create_labeller('-20 dep(p, a, OBJ) => assign(p, a, "arg1-pat")'))
    assert ANA in decisions
    assert all(role != "arg1-pat" for _, role, _ in decisions)


def test_meta_rules_abstain_when_no_role_is_likely(create_labeller):
    split = "\n".join(f'40 dep(p, a, OBJ) => assign(p, a, "{role}")' for role in ("argM-ins", "arg3-ins", "arg2-ins"))
    assert list_decisions(create_labeller(split + "\n-1 dep(p, a, OBJ) => assign(p, a, r) * score(p, a, r)")) == [ANA]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('4 prep(a, durante) => assign(p, a, "argM-tmp")', 'variable used once; for the constant, write "durante"'),
        ('4 dep(p, a, OBJ) => assign(p, a, "argM-tpm")', 'not a known role; did you mean "argM-tmp"'),
        ("4 dep(p, a, SUJ) => assign(p, a, None)", "did you mean SUBJ"),
        ('4 lema(a, "x") => assign(p, a, None)', "did you mean lemma"),
        ("4 dep(a, OBJ) => assign(p, a, None)", "dep takes 3 arguments"),
        ("4 dep(p, A, OBJ) => assign(p, a, None)", "where a token is needed"),
        ("4 distance(p, a, Far) => assign(p, a, None)", "whole number"),
        ("4 dep(p, a, OBJ) => role(p, a, None)", r"concludes assign\(...\)"),
        ("4 belief(p, a, None) => assign(p, a, None)", "belief is not known yet"),
        ("dep(p, a, OBJ) => assign(p, a, None)", "no weight"),
        ("4 dep(p, a, OBJ) ^ dep(p, a, SUBJ) => assign(p, a, None)", "can never fire"),
        ('4 prep(a, "del") => assign(p, a, None)', 'a contraction counts as "de"'),
        ('4 form(a, "Ana") => assign(p, a, None)', 'write "ana"'),
        ('4 noun_class(a, "noun.tiem") => assign(p, a, None)', 'did you mean "noun.time"'),
        ("mine(token)\n4 mine(a) => assign(p, a, None)", "nothing supplies facts of mine"),
    ],
)
def test_lint_error_is_reported(tmp_path, labeller, text, message):
    (tmp_path / "mine.mln").write_text(text, encoding="utf-8")
    with pytest.raises(SourceError, match=rf"mine.mln:\d:\d+: .*{message}"):
        labeller.loader.read_program("assign", [tmp_path / "mine.mln"])


def test_deleting_templates_changes_the_result(tmp_path, labeller):
    model = shutil.copytree(labeller.model_directory, tmp_path / "model")
    lines = (model / "templates.mln").read_text(encoding="utf-8").splitlines()
    kept = [line for line in lines if line.startswith("0 candidate(p, a) =>") and "encoder_role" not in line]
    (model / "templates.mln").write_text("\n".join(kept), encoding="utf-8")
    emptied = Labeller(LabellerConfig("es", model, shipped_rules=False))
    emptied.parser = labeller.parser
    assert collect_roles(emptied, SALE) == {"vender": {}}
    (model / "templates.mln").write_text("0 form(p, +w) ^ form(a, +u) => learned(p, a, +r)", encoding="utf-8")
    with pytest.raises(SourceError, match="no weights for this template"):
        Labeller(LabellerConfig("es", model)).load()


@pytest.mark.parametrize("name", TEMPLATE_FILES)
@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_shipped_model_was_trained_on_current_templates(labellers, code, name):
    labeller, file = labellers(code), TEMPLATE_FILES[name]

    def formulas(paths):
        return [(rule.weight, rule.text) for rule in labeller.loader.read_program(name, paths).rules]

    sources = labeller.language.find_rule_files(file) + labeller.language.find_rule_files(PREFERENCES_FILE) * (
        name == "frame"
    )
    assert formulas(labeller.model.templates[file]) == formulas(sources)


@pytest.mark.parametrize(("code", "text", "expected"), [("es", SALE, 0.46), ("ca", "L'Anna ven el cotxe.", 0.36)])
def test_abstention_weight_comes_from_the_meta_rules(labellers, code, text, expected):
    labeller = labellers(code)
    decisions = labeller.analyze_parse(labeller.parser.parse([Paragraph("", 0, text)])).get_decisions()
    assert labeller.corrections.compute_abstention_weights(decisions).tolist() == pytest.approx([expected] * 2)
