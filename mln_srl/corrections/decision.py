"""Runs fixed-weight rules that decide one predicate other than a role, on top of any scores of the first layer."""

from dataclasses import dataclass

import numpy as np

from mln_srl.first_layer.protocol import MAX_SCORE
from mln_srl.logic.grounding.facts import OPTIONS, Facts, Table
from mln_srl.logic.language.program import Program, Rule
from mln_srl.rules.layer import Layer, ScoreTerm
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.arrays import Floats, Ints

# The weight that is reported for a hard rule.
HARD_GAIN = 1000.0
# The score of the value that a variable has if no rule fires.
DEFAULT_SCORE = 0.01
# Values below the range of scores keep their order, by this fraction of their log-probability.
TIE_BREAK_SCALE = 1e-4
MIN_PROBABILITY = 1e-40


class DecisionLayer(Layer):
    """Infers the predicate `name` by the rules of `program`, over the variables that each call of `decide` lists."""

    def __init__(self, name: str, program: Program, loader: RuleLoader) -> None:
        self.scope_name = f"#{name}"
        super().__init__(name, program, loader, scope=self.scope_name)

    def decide(self, facts: Facts, scope: Ints, prior: Floats | None = None, options: Ints | None = None) -> "Outcome":
        """Return the most probable value of each variable, given `facts`.

        `scope` has a row (sentence, *tokens) for each variable, and `options` a row of the only codes that it can
        take. The rules' weights add to the scores in `prior`. Without it, the first value is the default.
        """
        tables = {self.scope_name: Table(scope)}
        if options is not None:
            tables[OPTIONS + self.scope_name] = Table(options)
        facts = Facts(facts.symbols, facts.worlds, facts.tables | tables)
        if not len(scope):
            return Outcome(self, facts, np.empty(0, int), np.empty((0, 2)))
        grounding = self.grounder.ground(facts)
        scores = grounding.blocks[self.name].rows(grounding.network.scores)
        if prior is None:
            scores[:, 0] += DEFAULT_SCORE
        else:
            scores += prior
        return Outcome(self, facts, self.solve_grounding(grounding), scores)


@dataclass(frozen=True)
class Outcome:
    """The `columns` that `layer` chose for its variables, given `facts`."""

    layer: DecisionLayer
    facts: Facts
    columns: Ints
    # A row for each variable: the prior, and the weights of the rules that mention no other variable.
    scores: Floats

    @property
    def scope(self) -> Ints:
        """A row (sentence, *tokens) for each variable."""
        return self.facts.tables[self.layer.scope_name].rows

    @property
    def codes(self) -> Ints:
        """The code of each variable's value, or 0 and 1 for false and true."""
        options = self.facts.tables.get(OPTIONS + self.layer.scope_name)
        return options.rows[np.arange(len(self.columns)), self.columns] if options else self.columns

    def build_table(self) -> Table:
        """Return the true atoms."""
        if self.layer.value_type:
            return Table.from_columns([*self.scope.T, self.codes])
        return Table(self.scope[self.columns == 1])

    def get_values(self) -> list[str]:
        """Return each variable's value: a constant, or the predicate's name, which starts with ! where it is false."""
        names = self.layer.get_value_names(self.facts)
        return [names[code] for code in self.codes.tolist()]

    def explain_scores(self) -> list[ScoreTerm]:
        """Return what each grounding adds to each value of each variable."""
        return self.layer.explain_scores(self.facts, self.columns, HARD_GAIN) if len(self.columns) else []


def convert_to_scores(probabilities: Floats) -> Floats:
    """Return `probabilities` on the scale of the first layer's role scores, which a weight of 20 overrides."""
    log_probabilities = np.log(np.maximum(probabilities, MIN_PROBABILITY))
    scores: Floats = np.maximum(MAX_SCORE + log_probabilities, 0) + TIE_BREAK_SCALE * log_probabilities
    return scores


def build_rule_key(rules: list[Rule]) -> list[object]:
    """Return a value that is equal for two lists of `rules` only if they give the same results and explanations."""
    return [(rule.weight, rule.text, rule.location) for rule in rules]
