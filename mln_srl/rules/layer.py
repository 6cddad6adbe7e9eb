"""A layer: one program of the labeller, which infers one predicate on the engine.

The values of a random variable are the columns of its row of scores. If every variable can take every frame or role,
a column is the code of that value. Otherwise the facts list the options of each variable. Column 0 is always None.
"""

import re
from collections.abc import Mapping
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding.facts import OPTIONS, Facts, Table
from mln_srl.logic.grounding.grounder import Grounder, Grounding
from mln_srl.logic.grounding.network import compute_effects
from mln_srl.logic.grounding.planner import Mode
from mln_srl.logic.inference.solver import InferenceRequest, run_inference
from mln_srl.logic.language.formulas import format_constant
from mln_srl.logic.language.program import Program
from mln_srl.resources.model import TEMPLATE_FILES, Model
from mln_srl.rules.loader import LAYER_SCOPES, RuleLoader
from mln_srl.runtime.arrays import Bools, Floats, Ints


class ScoreTerm(NamedTuple):
    """One term of the uncalibrated score of one value of a variable, such as a role of a candidate."""

    variable: int
    value: str
    weight: float
    # The file and line of its rule, if any.
    location: str
    text: str


class Layer:
    """Infers the predicate `name` by `program`, with the shared tables of `loader` and any learned `weights`.

    `scope` names the table that lists the random variables, by default that of `LAYER_SCOPES`.
    """

    def __init__(
        self,
        name: str,
        program: Program,
        loader: RuleLoader,
        weights: Mapping[str, Table] | None = None,
        scope: str | None = None,
    ) -> None:
        self.name = name
        declaration = program.declarations[name]
        # The type of the variables' values, or None if they are Boolean.
        self.value_type = None if declaration.functional is None else declaration.types[declaration.functional]
        hidden = {name: scope or LAYER_SCOPES[name]}
        self._create_grounder = partial(Grounder, program, loader.symbols, hidden, loader.shared_tables, weights)
        self.grounder = self._create_grounder()

    @cached_property
    def tracing_grounder(self) -> Grounder:
        """A grounder that keeps groundings separate, so that every weight can be traced to its rule."""
        return self._create_grounder(mode=Mode.TRACE)

    def infer_map(self, facts: Facts) -> Ints:
        """Return the column of each variable in the most probable world, given `facts`."""
        return self.solve_grounding(self.grounder.ground(facts))

    @staticmethod
    def solve_grounding(grounding: Grounding) -> Ints:
        """Return the column of each variable in the most probable world of `grounding`."""
        return run_inference(grounding, InferenceRequest()).world

    def get_value_names(self, facts: Facts) -> list[str]:
        """Return the name of each value's code in `facts`. Those of a Boolean variable are "!name" and "name"."""
        return facts.symbols.get_names(self.value_type) if self.value_type else [f"!{self.name}", self.name]

    def infer_marginals(self, facts: Facts) -> tuple[Ints, Floats]:
        """Return the result of `infer_map`, and the marginals with a row for each variable, given `facts`."""
        grounding = self.grounder.ground(facts)
        solution = run_inference(grounding, InferenceRequest(marginals=True))
        return solution.world, grounding.blocks[self.name].rows(solution.marginals)

    def explain_scores(self, facts: Facts, world: Ints | None = None, hard_weight: float = 0) -> list[ScoreTerm]:
        """Return what each grounding over `facts` adds to each value of a variable, or to the truth of a Boolean one.

        The other variables have their columns in `world`, by default the most probable. A hard grounding counts as
        `hard_weight`, and is omitted if that is 0.
        """
        grounding = self.tracing_grounder.ground(facts)
        network = grounding.network
        sources = {}
        key_offset = 0
        for root in np.flatnonzero(network.parent < 0).tolist():
            rule = grounding.rules[network.rule[root]]
            variables = self.tracing_grounder.schema.weight_columns(rule)
            keys = grounding.keys[None, key_offset : key_offset + len(variables)]
            key_offset += len(variables)
            text = rule.text
            names = facts.symbols.decode_rows([rule.types[variable] for variable in variables], keys)[0]
            for variable, name in zip(variables, names, strict=True):
                text = format_constant(name).join(re.split(rf"\+?\b{variable.name}\b(?=[,)])", text))
            sources[root] = str(rule.location), text
        value_names = self.get_value_names(facts)
        options = grounding.blocks[self.name].options
        terms = []
        effects = compute_effects(network, self.infer_map(facts) if world is None else world)
        for root, index, column, sign in effects.tolist():
            code = column if options is None else options[index, column]
            weight = float(network.weight[root])
            if code < 0 or (weight == np.inf and not hard_weight):
                continue
            if not self.value_type and not code:
                code = 1
                sign = -sign
            weight = hard_weight if weight == np.inf else weight
            terms.append(ScoreTerm(index, value_names[code], sign * weight, *sources[root]))
        return terms


def load_learned_layer(name: str, model: Model, loader: RuleLoader) -> Layer:
    """Return the layer `name` of `model`, read by `loader`. Raises `SourceError` for a template without weights."""
    program = loader.read_program(name, model.templates[TEMPLATE_FILES[name]])
    weights = model.weights[name].tables(loader.symbols)
    if untrained := [rule for rule in program.rules if rule.expanded and not rule.fixed and rule.text not in weights]:
        message = "the model has no weights for this template; restore the line, or train again"
        raise SourceError(Diagnostic(rule.location, message) for rule in untrained)
    return Layer(name, program, loader, weights)


def get_options(facts: Facts, layer: str) -> Ints:
    """Return the code in each column of each variable of `layer` in `facts`, with -1 as padding."""
    scope = LAYER_SCOPES[layer]
    if options := facts.tables.get(OPTIONS + scope):
        return options.rows
    value_count = facts.symbols.size("frame" if layer == "frame" else "role")
    return np.broadcast_to(np.arange(value_count), (len(facts.tables[scope].rows), value_count))


def columns_to_codes(facts: Facts, layer: str, columns: Ints) -> Ints:
    """Return the codes of `columns`, which has a column for each variable of `layer` in `facts`."""
    return get_options(facts, layer)[np.arange(len(columns)), columns]


def codes_to_columns(facts: Facts, layer: str, codes: Ints) -> Ints:
    """Return the columns of `codes`, with -1 where a variable of `layer` in `facts` lacks that option."""
    matches = (get_options(facts, layer) == codes[:, None]) & (codes[:, None] >= 0)
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1).astype(np.int32)


def build_assignment_table(facts: Facts, layer: str, columns: Ints) -> Table:
    """Return the atoms of the predicate `layer`, given the `columns` of its variables in `facts`."""
    return Table.from_columns([*facts.tables[LAYER_SCOPES[layer]].rows.T, columns_to_codes(facts, layer, columns)])


def build_valued_table(facts: Facts, values: Floats, mask: Bools) -> Table:
    """Return real-valued atoms (p, a, role) for the `mask` cells of `values`, a row for each candidate in `facts`."""
    candidates, columns = np.nonzero(mask)
    roles = get_options(facts, "learned")[candidates, columns]
    return Table.from_columns([*facts.tables["candidate"].rows[candidates].T, roles], values[candidates, columns])
