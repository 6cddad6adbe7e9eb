"""Writes a ground problem in the subset of the language that pracmln reads.

pracmln makes an atom for every binding of every predicate, so the facts and templates of a sentence would overload
it. The export has one constant for each random variable, and one formula for each grounding that matters.
"""

import itertools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding.grounder import Grounding
from mln_srl.logic.grounding.network import Network, simplify_network

# pracmln has no cardinality, so "at least k of n" is spelt out as clauses.
MAX_CLAUSES = 20_000


def make_ascii_constants(names: Iterable[str]) -> list[str]:
    """Return distinct capitalised ASCII words, as close to `names` as possible."""
    words: dict[str, None] = {}
    for name in names:
        word = re.sub(r"\W", "_", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())
        word = word[0].upper() + word[1:] if word[:1].isalpha() else f"X{word}"
        while word in words:
            word += "_"
        words[word] = None
    return list(words)


def export_grounding(grounding: Grounding, variables: Sequence[str], values: Sequence[str] | None) -> tuple[str, str]:
    """Return the `.mln` and `.db` texts of a traced `grounding` with one hidden predicate.

    `variables` names its random variables, and `values` their values, or is None if they are Boolean. Raises a
    `SourceError` if a cardinality formula needs too many clauses.
    """
    (name,) = grounding.blocks
    network = simplify_network(grounding.network) or grounding.network
    items = make_ascii_constants(variables)
    labels = make_ascii_constants(values or [])
    lines = [f"value = {{{', '.join(labels)}}}"] if values else []
    lines += ["open(item)", f"{name}(item, value!)" if values else f"{name}(item)"]
    # pracmln fails on evidence of a predicate that no formula uses.
    lines += ["", f"open({items[0]})."]
    printer = _Printer(
        network, [[f"{name}({item}, {label})" for label in labels] or [f"{name}({item})"] * 2 for item in items]
    )
    by_rule: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for root, (parent, rule, weight) in enumerate(zip(*(a.tolist() for a in network[3:6]), strict=True)):
        if parent < 0:
            try:
                clauses = printer.format_clauses(root)
            except OverflowError:
                message = f"spelling out this formula's count for pracmln takes over {MAX_CLAUSES} clauses"
                raise SourceError([Diagnostic(grounding.rules[rule].location, message)]) from None
            for formula in clauses if weight == math.inf else [_join_formulas("^", clauses)]:
                by_rule[rule][formula] += weight
    for rule, formulas in sorted(by_rule.items()):
        source = grounding.rules[rule]
        # pracmln reads files as ASCII, and finds the start of a comment even inside another.
        comment = f"{source.location}  {source.text}".encode("ascii", "backslashreplace").decode().replace("/*", "/ *")
        lines += ["", f"// {comment}"]
        lines += [
            f"{formula}." if weight == math.inf else f"{weight:.8f} {formula}" for formula, weight in formulas.items()
        ]
    return "\n".join(lines) + "\n", "".join(f"open({item})\n" for item in items)


def _join_formulas(operator: str, parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else "(" + f" {operator} ".join(parts) + ")"


class _Printer:
    def __init__(self, network: Network, atoms: Sequence[Sequence[str]]) -> None:
        self.threshold: list[int] = network.threshold.tolist()
        self.atoms = atoms
        self.children: defaultdict[int, list[int]] = defaultdict(list)
        self.inputs: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for gate, parent in enumerate(network.parent.tolist()):
            self.children[parent].append(gate)
        for gate, variable, value, positive in zip(*(column.tolist() for column in network[6:]), strict=True):
            self.inputs[gate].append((variable, value, positive))

    def format_clauses(self, gate: int) -> list[str]:
        """Return the clauses of `gate`. If at most k inputs may be false, one of every k + 1 must be true."""
        slack = len(self.inputs[gate]) + len(self.children[gate]) - self.threshold[gate]
        members = list(self._format_inputs(gate))
        if math.comb(len(members), max(slack + 1, 0)) > MAX_CLAUSES:
            raise OverflowError
        tautology = f"({members[0]} v !({members[0]}))"
        if slack < 0:
            return [f"!{tautology}"]
        return [_join_formulas("v", chosen) for chosen in itertools.combinations(members, slack + 1)] or [tautology]

    def _format_inputs(self, gate: int) -> Iterator[str]:
        # Of the negations of different values of a variable at most one is false, so together they count as one.
        repeats: Counter[tuple[int, int]] = Counter()
        negations: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        for variable, value, positive in self.inputs[gate]:
            if positive:
                yield self.atoms[variable][value]
            else:
                repeats[variable, value] += 1
                negations[variable, repeats[variable, value]].append(f"!{self.atoms[variable][value]}")
        yield from (_join_formulas("^", literals) for literals in negations.values())
        yield from (_join_formulas("^", self.format_clauses(child)) for child in self.children[gate])
