"""Real pracmln as the oracle."""

import re

import pytest

import oracle
from benchmarks.engine import solve_with_pracmln
from benchmarks.problems import SMOKERS, RoleProblem, build_smokers_evidence
from mln_srl.formats.paragraphs import split_paragraphs
from mln_srl.logic import MarkovLogic
from mln_srl.pipeline.export import export_layer

pytestmark = pytest.mark.skipif(not oracle.is_installed(), reason="pracmln is not installed; run `make oracle`")


def compute_world_score(text, atoms):
    """The score of a world under an exported program, computed independently of either engine."""
    true = {atom.replace(" ", "") for atom, value in atoms.items() if value == 1}
    total = 0.0
    for line in text.split("\n\n", 2)[2].splitlines():
        if line and not line.startswith("//"):
            weight, formula = (None, line[:-1]) if line.endswith(".") else line.split(" ", 1)
            truths = re.sub(r"\w+\([\w, ]+\)", lambda atom: str(atom[0].replace(" ", "") in true), formula)
            holds = eval(truths.replace("!", "not ").replace("^", "and").replace(" v ", " or "))
            assert holds or weight is not None
            total += float(weight) if weight and holds else 0
    return total


@pytest.mark.parametrize(
    ("text", "layer"),
    [
        ("Ana le vendió su coche.", "learned"),
        ("Llegó el tren la lluvia.", "learned"),
        ("El técnico que reparó la caldera es de Lugo.", "learned"),
        ("Ana ha querido venir.", "predicate"),
        ("Se vendieron las entradas.", "frame"),
        ("Lo multaron el martes por aparcar mal.", "assign"),
        ("Las facturas las revisa el contable.", "role"),
    ],
)
def test_an_exported_sentence_has_the_same_best_score(tmp_path, labeller, text, layer):
    program_text, evidence = export_layer(labeller, list(split_paragraphs([text], "")), layer)
    (tmp_path / "s.mln").write_text(program_text)
    (tmp_path / "s.db").write_text(evidence)
    (reference,) = oracle.run_pracmln_jobs(
        [{"task": "map", "mln": tmp_path / "s.mln", "db": tmp_path / "s.db", "query": [layer]}]
    )
    program = MarkovLogic(program_text)
    actual = program.map(program.evidence(evidence), layer)[0]
    assert compute_world_score(program_text, actual) == pytest.approx(
        compute_world_score(program_text, reference["atoms"]), abs=1e-6
    )


def test_random_role_problems_have_the_same_best_score():
    problem = RoleProblem(seed=2)
    sentences = problem.draw_sentences(5)
    program = MarkovLogic(problem.format_program(pairs=False))
    actual = program.map(
        program.evidence("\n---\n".join(sentence.format_evidence(pairs=False) for sentence in sentences)), "role"
    )
    for sentence, world, reference in zip(sentences, actual, solve_with_pracmln(problem, sentences), strict=True):
        assert problem.compute_score(sentence, world) == pytest.approx(
            problem.compute_score(sentence, reference["atoms"])
        )


def test_learning_finds_the_same_weights(tmp_path):
    evidence = (
        build_smokers_evidence(10, 12)
        + "\nSmokes(P4)\nSmokes(P5)\nSmokes(P7)\nCancer(P4)\nCancer(P5)\nCancer(P0)\nCancer(P9)"
    )
    (tmp_path / "s.mln").write_text(SMOKERS)
    evidence = evidence.partition("\n")[2]
    (tmp_path / "s.db").write_text(evidence)
    (reference,) = oracle.run_pracmln_jobs(
        [{"task": "learn", "mln": tmp_path / "s.mln", "db": tmp_path / "s.db", "deviation": 10}]
    )
    program = MarkovLogic(SMOKERS)
    actual = [rule.weight for rule in program.learn(program.evidence(evidence)).program.rules]
    assert actual == pytest.approx(reference["weights"], abs=1e-3)
