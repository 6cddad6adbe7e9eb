"""The sampler on programs with several modes, against exact results."""

import math
import random

import pytest
from programs import compute_complete_graph_marginal, run_program

from benchmarks.problems import SMOKERS, build_smokers_evidence
from mln_srl.logic import TimeLimitError
from mln_srl.logic.inference import sampling


def assert_within_error(result, expected):
    assert not result.exact
    for atom, probability, error in result.iter_answers(0):
        assert probability == pytest.approx(expected[atom], abs=min(5 * error + 1e-9, 0.02)), atom


@pytest.mark.parametrize(
    ("size", "coupling", "field"),
    [(20, 0.2, 0.02), (22, 0.2, 0), (30, 0.035, 0.05), (40, 5, -0.03), (40, -0.1, 1), (60, 0.2, 0.01)],
)
def test_complete_graph_matches_its_closed_form(forced_sampler, size, coupling, field):
    result = run_program(f"p(n)\nn = {{1, ..., {size}}}\n{coupling} p(x) <=> p(y)\n{field} p(x)", query="p")
    assert forced_sampler.call_count == 1
    assert_within_error(result, dict.fromkeys(result[0], compute_complete_graph_marginal(size, coupling, field)))


@pytest.mark.parametrize("formula", ["2 f(x, c) => f(y, c)", "f(x, c) => f(y, c)."])
def test_tempering_crosses_modes_that_no_local_move_can(forced_sampler, formula):
    text = f"n = {{1, ..., 10}}\nc = {{R, G, B}}\nf(n, c!)\n0.1 f(x, R)\n{formula}"
    result = run_program(text, query="f", tolerance=0.02, time_limit=120)
    for atom, probability, error in result.iter_answers(0):
        assert probability == pytest.approx((math.e if "R" in atom else 1) / (math.e + 2), abs=5 * error)


@pytest.mark.parametrize("seed", range(4))
def test_frustrated_program_matches_exact_inference(request, seed):
    generator = random.Random(seed)
    lines = ["p(n)"]
    for _ in range(40):
        x, y, z = generator.sample(range(14), 3)
        lines.append(
            generator.choice([f"4 p({x}) <=> p({y})", f"-4 p({x}) <=> p({y})", f"9 p({x}) ^ p({y}) => !p({z})"])
        )
    exact = run_program("\n".join(lines), query="p")
    assert exact.exact
    request.getfixturevalue("forced_sampler")
    assert_within_error(run_program("\n".join(lines), query="p", seed=seed), exact[0])


def test_large_component_crosses_modes_without_tempering(forced_sampler, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ALWAYS_TEMPERED", 0)
    result = run_program("p(n)\nn = {1, ..., 25}\n0.2 p(x) <=> p(y)\n0.02 p(x)", query="p")
    assert_within_error(result, dict.fromkeys(result[0], compute_complete_graph_marginal(25, 0.2, 0.02)))


def test_chains_that_disagree_are_tempered(forced_sampler, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ALWAYS_TEMPERED", 0)
    text = "n = {1, ..., 10}\nc = {R, G, B}\nf(n, c!)\n0.1 f(x, R)\n1 f(x, c) => f(y, c)"
    result = run_program(text, query="f", tolerance=0.02, time_limit=120)
    assert result[0]["f(1,R)"] == pytest.approx(math.e / (math.e + 2), abs=0.06)


def test_sampling_is_seeded_and_keeps_the_hard_formulas():
    text = SMOKERS.replace("1.577776", "0.1") + "Cancer(x) <=> Smokes(x)."
    first, repeated, reseeded = (
        run_program(text, build_smokers_evidence(60, 400), "Smokes,Cancer", rounds=300, tolerance=0.05, seed=seed)
        for seed in (1, 1, 2)
    )
    assert not first.exact
    assert first[0] == repeated[0] != reseeded[0]
    assert all(first[0][f"Smokes(P{n})"] == pytest.approx(first[0][f"Cancer(P{n})"], abs=0.02) for n in range(60))
    assert first.get_standard_errors(0)["Smokes(P0)"] == 0 < first.get_standard_errors(0)["Smokes(P50)"] <= 0.05


def test_time_limit_raises_instead_of_returning_estimates(forced_sampler):
    with pytest.raises(TimeLimitError, match="before the marginals of a component of 8 variables converged"):
        run_program("p(n)\nn = {1, ..., 8}\n0.2 p(x) <=> p(y)", query="p", tolerance=1e-9, time_limit=0.2)
