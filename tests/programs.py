"""Helpers for the engine's tests: run a program from text, and draw random ones with their brute-force answers."""

import itertools
import math
import operator
from collections import defaultdict

from hypothesis import strategies as st

from mln_srl.logic import MarkovLogic


def run_program(text, evidence="", query="", most_probable=False, **options):
    program = MarkovLogic(text, "test.mln")
    return (program.map if most_probable else program.marginals)(program.evidence(evidence), query, **options)


def compute_complete_graph_marginal(size, coupling, field):
    """The closed form for `coupling p(x) <=> p(y)` and `field p(x)` over `size` constants."""
    scores = [math.log(math.comb(size, k)) - 2 * coupling * k * (size - k) + field * k for k in range(size + 1)]
    odds = [math.exp(score - max(scores)) for score in scores]
    return sum(k * weight for k, weight in enumerate(odds)) / (size * sum(odds))


DOMAINS = {"t": ["A", "B"], "n": ["1", "2", "3"]}
VARIABLES = {"t": ["x", "y"], "n": ["i"]}
HIDDEN = {"h": "t", "g": "t", "f": "tn", "z": ""}
OBSERVED = {"o": "t", "e": "tt", "k": "tn"}
SIGNATURES = HIDDEN | OBSERVED
QUERY = ",".join(HIDDEN)
CONNECTIVES = {"^": operator.and_, "v": operator.or_, "=>": operator.le, "<=>": operator.eq}
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
COUNTS = {
    "EXIST": lambda n, total: n >= 1,
    "FORALL": lambda n, total: n == total,
    "ATMOST 1": lambda n, total: n <= 1,
    "ATLEAST 2": lambda n, total: n >= 2,
    "EXACTLY 1": lambda n, total: n == 1,
}


def list_ground_atoms(names):
    return [
        f"{name}({','.join(constants)})"
        for name in names
        for constants in itertools.product(*(DOMAINS[type_name] for type_name in SIGNATURES[name]))
    ]


@st.composite
def draw_formula(draw, depth, variables):
    """The text of a formula, its truth as a function of (true atoms, binding), and its variables' types."""

    def atom(name, terms):
        types = {term: type_name for term, type_name in zip(terms, SIGNATURES[name], strict=True) if term[0].islower()}
        return f"{name}({', '.join(terms)})", lambda w, b: f"{name}({','.join(b.get(t, t) for t in terms)})" in w, types

    def term(type_name):
        return draw(st.sampled_from(variables[type_name] * 2 + DOMAINS[type_name]))

    shape = draw(st.sampled_from(["atom", "compare", "not", "join", "join", "join", "count"])) if depth else "atom"
    if shape == "atom":
        name = draw(st.sampled_from([*HIDDEN, *HIDDEN, *OBSERVED]))
        return atom(name, [term(type_name) for type_name in SIGNATURES[name]])
    if shape == "compare":
        left, right, sign = variables["n"][-1], term("n"), draw(st.sampled_from(list(COMPARISONS)))
        text, truth, types = atom(draw(st.sampled_from("fk")), [term("t"), left])
        right = right if right in DOMAINS["n"] else left
        return (
            f"({text} ^ {left} {sign} {right})",
            lambda w, b: truth(w, b) and COMPARISONS[sign](b[left], b.get(right, right)),
            types,
        )
    if shape == "count":
        word, type_name = draw(st.sampled_from(list(COUNTS))), draw(st.sampled_from("tn"))
        name = f"q{depth}"
        body, holds, types = draw(draw_formula(depth - 1, variables | {type_name: [*variables[type_name], name]}))
        if name not in types:
            return body, holds, types
        return (
            f"{word} {name} ({body})",
            lambda w, b: COUNTS[word](
                sum(holds(w, b | {name: c}) for c in DOMAINS[type_name]), len(DOMAINS[type_name])
            ),
            {other: other_type for other, other_type in types.items() if other != name},
        )
    text, truth, types = draw(draw_formula(depth - 1, variables))
    if shape == "not":
        return f"!({text})", lambda w, b: not truth(w, b), types
    sign = draw(st.sampled_from(list(CONNECTIVES)))
    other, other_truth, other_types = draw(draw_formula(depth - 1, variables))
    return (
        f"({text} {sign} {other})",
        lambda w, b: CONNECTIVES[sign](truth(w, b), other_truth(w, b)),
        types | other_types,
    )


class Case:
    """A random program and evidence, with the score of every world that they allow."""

    def __init__(self, rules, mark, observed, hidden_evidence):
        header = [f"{type_name} = {{{', '.join(members)}}}" for type_name, members in DOMAINS.items()]
        header += [f"{name}({', '.join(types)}{mark if name == 'f' else ''})" for name, types in SIGNATURES.items()]
        self.text = "\n".join(header + [f"{text}." if w is None else f"{w} {text}" for w, (text, _, _) in rules])
        self.evidence = "\n".join(
            [*sorted(observed), *(atom if truth else f"!{atom}" for atom, truth in hidden_evidence.items())]
        )
        self.scores = {}
        choices = [[None, atom] for atom in list_ground_atoms("hgz")]
        choices += [[f"f({key},{n})" for n in DOMAINS["n"]] + ([None] if mark == "?" else []) for key in DOMAINS["t"]]
        for chosen in itertools.product(*choices):
            hidden = frozenset(filter(None, chosen))
            if all((atom in hidden) == truth for atom, truth in hidden_evidence.items()):
                score = sum(self._score_rule(weight, formula, hidden | observed) for weight, formula in rules)
                if score > -math.inf:
                    self.scores[hidden] = score

    @staticmethod
    def _score_rule(weight, formula, world):
        _, truth, types = formula
        bindings = itertools.product(*(DOMAINS[type_name] for type_name in types.values()))
        truths = [truth(world, dict(zip(types, binding, strict=True))) for binding in bindings]
        return weight * sum(truths) if weight is not None else 0 if all(truths) else -math.inf

    def compute_marginals(self):
        peak, totals = max(self.scores.values()), defaultdict(float)
        for world, score in self.scores.items():
            for atom in (*world, "all"):
                totals[atom] += math.exp(score - peak)
        return {atom: totals[atom] / totals["all"] for atom in list_ground_atoms(HIDDEN)}

    def __repr__(self):
        return f"{self.text}\n--- evidence\n{self.evidence}"


WEIGHTS = st.sampled_from([None, -3, -1.25, -0.5, 0.3, 0.75, 1, 2, 2.5])
EVIDENCE = (
    st.sampled_from("!?"),
    st.frozensets(st.sampled_from(list_ground_atoms(OBSERVED))),
    st.dictionaries(st.sampled_from([*list_ground_atoms("hg"), "f(A,1)", "f(B,3)"]), st.booleans(), max_size=2),
)
STRONG_WEIGHTS = st.sampled_from([None, None, -40, -12, -6, 0.5, 5, 8, 12, 12.5, 40, 1000])
STRONG_CASES = st.builds(
    Case, st.lists(st.tuples(STRONG_WEIGHTS, draw_formula(3, VARIABLES)), min_size=2, max_size=5), *EVIDENCE
)
CASES = st.builds(Case, st.lists(st.tuples(WEIGHTS, draw_formula(3, VARIABLES)), min_size=1, max_size=5), *EVIDENCE)


def exclude_pairs(atoms):
    return [
        (None, (f"!{a} v !{b}", lambda w, _, a=a, b=b: not {a, b} <= w, {}))
        for a, b in itertools.combinations(atoms, 2)
    ]


def holds_exclusion(world, binding):
    x, y, i = binding["x"], binding["y"], binding["i"]
    return not {f"f({x},{i})", f"f({y},{i})", f"k({x},{i})", f"k({y},{i})"} <= world or x == y


ATOMS = st.sampled_from(list_ground_atoms(HIDDEN))
LIFTED = (None, ("f(x, i) ^ k(x, i) ^ f(y, i) ^ k(y, i) => x = y", holds_exclusion, {"x": "t", "y": "t", "i": "n"}))
EXCLUSIONS = st.builds(
    Case,
    st.builds(
        lambda scores, groups, lifted: [
            *((weight, (atom, lambda w, _, atom=atom: atom in w, {})) for atom, weight in scores.items()),
            *(rule for group in groups for rule in exclude_pairs(group)),
            *([LIFTED] if lifted else []),
        ],
        st.dictionaries(ATOMS, st.sampled_from([-1, 0.5, 1, 2, 3.5, 900]), min_size=4),
        st.lists(st.lists(ATOMS, min_size=2, max_size=4), max_size=3),
        st.booleans(),
    ),
    *EVIDENCE,
)
