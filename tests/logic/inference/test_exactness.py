"""Each solver against brute-force enumeration, on random small programs."""

import itertools
import random

import pytest
from hypothesis import given, settings
from programs import CASES, EXCLUSIONS, QUERY, STRONG_CASES, run_program

from mln_srl.errors import UserError
from mln_srl.logic import batch_solver
from mln_srl.logic.grounding import grounder
from mln_srl.logic.inference import cutting_planes, elimination, min_cut


def check_cases(strategy, count, *checks):
    @settings(max_examples=count)
    @given(strategy)
    def check_case(case):
        for check in checks:
            check(case)

    check_case()


def solve_case(case, **options):
    if case.scores:
        return run_program(case.text, case.evidence, QUERY, **options)
    with pytest.raises(UserError, match="cannot hold"):
        run_program(case.text, case.evidence, QUERY, **options)
    return None


def assert_optimal(case):
    if result := solve_case(case, most_probable=True):
        world = frozenset(atom for atom, truth in result[0].items() if truth)
        assert case.scores[world] == pytest.approx(max(case.scores.values()))


def assert_exact_marginals(case):
    if result := solve_case(case):
        assert result.exact
        assert result[0] == pytest.approx(case.compute_marginals(), abs=1e-9)


def assert_marginals_within_error(case):
    if result := solve_case(case, tolerance=0.01):
        expected = case.compute_marginals()
        for atom, probability, error in result.iter_answers(0):
            assert error <= 0.01
            assert probability == pytest.approx(expected[atom], abs=5 * error + 1e-9)


def test_default_solvers_match_enumeration():
    check_cases(CASES, 300, assert_optimal, assert_exact_marginals)


def test_at_most_one_matches_enumeration_in_every_encoding():
    check_cases(EXCLUSIONS, 150, assert_optimal, assert_exact_marginals)


def test_presolve_and_elimination_match_enumeration(without_dynamic_programs, spy_on):
    spies = [spy_on(elimination, name) for name in ("eliminate_for_map", "eliminate_for_marginals")]
    check_cases(CASES, 200, assert_optimal, assert_exact_marginals)
    assert all(spy.call_count >= 5 for spy in spies)


def test_integer_program_matches_enumeration(forced_integer_program):
    check_cases(CASES, 150, assert_optimal)
    assert forced_integer_program.call_count >= 20


def test_cutting_planes_match_enumeration(monkeypatch, spy_on):
    ground = grounder.Grounder.ground

    def ground_only_lazily(self, facts, lazy_filter, max_size):
        if lazy_filter is grounder.NO_FILTER:
            raise grounder.NetworkLimitError([])
        return ground(self, facts, lazy_filter, max_size)

    monkeypatch.setattr(grounder.Grounder, "ground", ground_only_lazily)
    monkeypatch.setattr(cutting_planes, "MAX_NEW_GROUNDINGS", 2)
    spy = spy_on(batch_solver, "solve_lazily")
    check_cases(CASES, 150, assert_optimal)
    assert spy.call_count >= 100


@pytest.mark.parametrize("strategy", [CASES, STRONG_CASES], ids=["moderate", "near-deterministic"])
def test_sampler_is_within_its_standard_error(forced_sampler, strategy):
    check_cases(strategy, 80, assert_marginals_within_error)
    assert forced_sampler.call_count >= 10


def check_random_pairwise_program(seed, score_range, coupling_range):
    generator = random.Random(seed)
    terms = {(x, x): generator.randint(*score_range) for x in range(9)}
    pairs = generator.sample(list(itertools.combinations(range(9), 2)), 28)
    terms |= {pair: generator.randint(*coupling_range) for pair in pairs}
    text = "p(n)\n" + "\n".join(f"{weight} p({x}) ^ p({y})" for (x, y), weight in terms.items())

    def compute_score(values):
        return sum(weight * values[x] * values[y] for (x, y), weight in terms.items())

    world = run_program(text, query="p", most_probable=True)[0]
    assert compute_score(list(world.values())) == max(map(compute_score, itertools.product((0, 1), repeat=9)))


def test_min_cut_matches_enumeration(without_dynamic_programs, spy_on):
    spy = spy_on(min_cut, "solve_by_min_cut")
    for seed in range(30):
        check_random_pairwise_program(seed, (-9, -3), (1, 3))
    assert spy.call_count >= 10


def test_clique_constraints_keep_the_optimum(forced_integer_program):
    for seed in range(15):
        check_random_pairwise_program(seed, (-2, 9), (-4, 1))
    assert forced_integer_program.call_count >= 10
