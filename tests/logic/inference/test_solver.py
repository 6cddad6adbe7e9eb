"""Problems too large to enumerate."""

import itertools
import random
from unittest import mock

import pytest
from programs import compute_complete_graph_marginal, run_program

from benchmarks.problems import SMOKERS, RoleProblem, build_smokers_evidence
from mln_srl.logic import MarkovLogic, UserError
from mln_srl.logic.grounding import worlds
from mln_srl.logic.inference import integer_program, min_cut


def test_a_role_problem_is_exact_and_the_same_in_both_encodings():
    problem = RoleProblem(seed=1)
    (sentence,) = problem.draw_sentences(1)
    scores = []
    for pairs in (True, False):
        assert run_program(problem.format_program(pairs), sentence.format_evidence(pairs), "role").exact
        best = run_program(problem.format_program(pairs), sentence.format_evidence(pairs), "role", most_probable=True)
        scores.append(problem.compute_score(sentence, best[0]))
    assert scores[0] == pytest.approx(scores[1])
    assert scores[0] > 24


@pytest.mark.parametrize("name", ["srl-sentence", "srl-sentence-pairs"])
def test_the_reference_sentence(shared, name):
    program = MarkovLogic.load(shared / "mln" / f"{name}.mln")
    evidence = program.load_evidence(shared / "mln" / f"{name}.db")
    assert program.marginals(evidence, "role").exact
    result = program.map(evidence, "role")
    # Weigh the best world by the clauses of the pairs encoding, with every atom given.
    true = {atom.replace(",T", "_T") for atom, truth in result[0].items() if truth}
    true |= set((shared / "mln" / "srl-sentence-pairs.db").read_text().split())
    pairs = [atom[4:].partition(",")[0] for atom in true if atom.startswith("dep(")]
    clauses = [line.split(" ", 1) for line in (shared / "mln" / "srl-sentence-pairs.mln").read_text().splitlines()]
    total = sum(
        float(clause[0])
        for clause, pair in itertools.product(clauses, pairs)
        if clause[0][0].isdigit() and set(clause[1].replace("?x", pair).split(" ^ ")) <= true
    )
    assert total == pytest.approx(61.742)


@pytest.mark.parametrize("most_probable", [True, False])
def test_a_world_gets_the_same_answer_in_any_batch(monkeypatch, most_probable):
    text = "pick(thing, colour!)\nseen(thing, colour)\npick(x, c) ^ pick(y, c) => x = y.\n0.1 seen(x, c) => pick(x, c)"
    tied = [
        "thing = {Z, Y}\ncolour = {Red, Green, Blue}",
        "thing = {Y, X, Z}\ncolour = {Pink, Red, Blue}\nseen(X, Red)",
    ]
    alone = [run_program(text, world, "pick", most_probable)[0] for world in tied]
    assert list(run_program(text, "\n---\n".join(tied), "pick", most_probable)) == alone
    monkeypatch.setattr(worlds, "FACTS_PER_BATCH", 20)
    assert list(run_program(text, "\n---\n".join(tied[::-1] * 5), "pick", most_probable)) == alone[::-1] * 5


def test_a_long_chain_is_exact():
    evidence = "Smokes(P0)\n" + "\n".join(f"Friends(P{n}, P{n + 1})" for n in range(3000))
    result = run_program(SMOKERS, evidence, "Smokes,Cancer")
    assert result.exact
    assert result[0]["Smokes(P1)"] > result[0]["Smokes(P2)"] > result[0]["Smokes(P1500)"]
    assert result[0]["Smokes(P1000)"] == pytest.approx(result[0]["Smokes(P2000)"])


def test_attractive_component_is_solved_by_min_cut():
    evidence = build_smokers_evidence(100, 600).replace("!Smokes", "Smokes").replace("Smokes(P0)", "!Smokes(P0)")
    with mock.patch.object(min_cut, "solve_by_min_cut", wraps=min_cut.solve_by_min_cut) as solve:
        world = run_program(SMOKERS, evidence, "Smokes,Cancer", most_probable=True)[0]
    assert solve.call_count == 1
    assert {atom for atom, truth in world.items() if not truth} <= {"Smokes(P0)", "Cancer(P0)"}


def test_dense_component_is_exact_by_default():
    result = run_program("p(n)\nn = {1, ..., 22}\n0.2 p(x) <=> p(y)\n0.02 p(x)", query="p")
    assert result.exact
    assert result[0]["p(7)"] == pytest.approx(compute_complete_graph_marginal(22, 0.2, 0.02))


def test_time_limit_returns_the_best_world_with_its_bound():
    program = MarkovLogic("p(n)\nedge(n, n)\n1 edge(x, y) => (p(x) <=> !p(y))")
    edges = {tuple(random.Random(seed).sample(range(300), 2)) for seed in range(3000)}
    result = program.map(program.evidence("\n".join(f"edge{edge}" for edge in edges)), "p", time_limit=0.3)
    world = result[0]
    uncut_count = sum(world[f"p({x})"] == world[f"p({y})"] for x, y in edges)
    ((score, bound),) = result.bounds
    assert not result.exact
    assert score == -uncut_count
    assert score < bound <= 1e-6


def test_integer_program_past_its_limit_needs_a_time_limit(forced_integer_program, monkeypatch):
    monkeypatch.setattr(integer_program, "MAX_ROWS", 10)
    text = "p(n)\nn = {1, ..., 6}\n0.5 p(x)\n-1 p(x) ^ p(y) ^ p(z)"
    with pytest.raises(UserError, match=r"test\.mln:4:1: .* constraints, past the limit of 10; set a time limit"):
        run_program(text, query="p", most_probable=True)
    assert run_program(text, query="p", most_probable=True, time_limit=60).bounds == [(0, 3)]


def test_each_world_has_its_own_bound():
    result = run_program("a(t)\n1 a(x)\n2 !a(x) v !a(y)", "t = {A}\n---\na(A)\na(B)", "a", True, time_limit=60)
    assert result.exact
    assert result.bounds == [(0, 0), (-6, -6)]
