import numpy as np
import pytest
from programs import run_program

from mln_srl.logic import MarkovLogic, UserError
from mln_srl.logic.grounding import grounder, worlds
from mln_srl.logic.grounding.planner import Mode

TRANSITIVE = "r(n, n)\n-0.1 r(x, y)\nr(x, y) ^ r(y, z) => r(x, z)."


def build_chain(length):
    return "\n".join(f"r({n}, {n + 1})" for n in range(length))


def test_traced_groundings_of_one_literal_share_a_gate():
    program = MarkovLogic("a(t)\nb(u)\n0.5 b(y) ^ b(z) => a(x)\n-1 b(y) => a(x)")
    (batch,) = program.evidence("t = {A, B}\n" + "\n".join(f"b({n})" for n in range(100))).batches
    facts = batch.add_scopes(["a"])
    traced = grounder.Grounder(program.program, facts.symbols, {"a": worlds.SCOPE + "a"}, mode=Mode.TRACE)
    network = traced.ground(facts).network
    assert np.column_stack([network.rule, network.weight]).tolist() == [[0, 5000], [0, 5000], [1, -100], [1, -100]]


def test_map_is_grounded_lazily_past_the_network_limit(monkeypatch):
    monkeypatch.setattr(grounder, "MAX_NETWORK_SIZE", 10_000)
    with pytest.raises(UserError, match=r"test\.mln:3:1: .*past the limit of 10,000"):
        run_program(TRANSITIVE, build_chain(20), "r")
    world = run_program(TRANSITIVE, build_chain(20), "r", most_probable=True)[0]
    assert world == {f"r({x},{y})": int(x < y) for x in range(21) for y in range(21)}


@pytest.mark.parametrize(
    ("module", "name", "limit"),
    [(grounder, "MAX_NETWORK_SIZE", 150), (grounder, "MAX_JOIN_STEPS", 60), (worlds, "MAX_ATOMS", 10)],
)
def test_limits_apply_to_each_world_alone(monkeypatch, module, name, limit):
    (expected,) = run_program(TRANSITIVE, build_chain(2), "r")
    monkeypatch.setattr(module, name, limit)
    assert list(run_program(TRANSITIVE, "\n---\n".join([build_chain(2)] * 5), "r")) == [expected] * 5
