"""Writes the facts of an analysis in the syntax of rules, with each token under a readable name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from mln_srl.logic.grounding.facts import Facts
from mln_srl.logic.language.formulas import format_constant
from mln_srl.logic.language.program import Declaration
from mln_srl.syntax.parse import Parse


class WrittenFact(NamedTuple):
    """The atom `text` of the predicate `name`, about `tokens`."""

    name: str
    tokens: list[int]
    text: str


def name_tokens(parse: Parse, facts: Facts) -> list[str]:
    """Return the name of each token of `parse`, its form and position from 1, and then of each enclitic in `facts`."""
    starts = parse.bounds[parse.sentence].tolist()
    names = [f"{form}_{token - start + 1}" for token, (form, start) in enumerate(zip(parse.form, starts, strict=True))]
    counts: defaultdict[int, int] = defaultdict(int)
    for verb in facts.tables["enclitic"].rows[:, 1].tolist():
        counts[verb] += 1
        names.append(f"{names[verb]}.{counts[verb]}")
    return names


class FactListing:
    """The `facts` of `declarations`, with the tokens under their `names`. `window` is omitted, being obvious."""

    def __init__(self, facts: Facts, declarations: Mapping[str, Declaration], names: Sequence[str]) -> None:
        self._by_sentence: defaultdict[int, list[WrittenFact]] = defaultdict(list)
        for name, declaration in declarations.items():
            if name == "window" or (table := facts.tables.get(name)) is None:
                continue
            for index, row in enumerate(facts.symbols.decode_rows(declaration.types, table.rows[:, 1:])):
                pairs = list(zip(declaration.types, row, strict=True))
                terms = [names[int(term)] if kind == "token" else format_constant(term) for kind, term in pairs]
                value = "" if table.values is None else f" = {table.values[index]:.3g}"
                tokens = [int(term) for kind, term in pairs if kind == "token"]
                fact = WrittenFact(name, tokens, f"{name}({', '.join(terms)}){value}")
                self._by_sentence[int(table.rows[index, 0])].append(fact)

    def get_facts(self, sentence: int) -> list[WrittenFact]:
        """Return the facts of `sentence`, in the order of the vocabulary."""
        return self._by_sentence[sentence]

    def find_related(self, sentence: int, names: Iterable[str], tokens: Collection[int]) -> list[str]:
        """Return the facts of the predicates `names` in `sentence` whose first tokens are among `tokens`."""
        return [
            fact.text
            for name in names
            for fact in self._by_sentence[sentence]
            if fact.name == name and fact.tokens and set(fact.tokens[: len(tokens)]) <= set(tokens)
        ]
