"""Turns worlds with known answers into the sparse matrix that weights are fitted on.

A variable has entries; an entry names a feature and a factor; a feature has slots; and a slot adds one weight,
times the factor, to the score of one value. A global formula enters through its effect on each variable while the
others keep their true values, so the fit maximises the pseudo-likelihood of the hidden atoms given the observed
ones. With local formulas alone, that is their conditional likelihood.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.logic.grounding.grounder import Grounder
from mln_srl.logic.grounding.network import compute_effects, compute_surpluses
from mln_srl.logic.grounding.planner import Mode
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.logic.language.program import Program, Rule
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_compile

# What violating a hard formula costs a value: so much that its probability is 0 in floating point.
HARD_PENALTY = 1000.0


@dataclass(frozen=True)
class TrainingBatch:
    """A batch of worlds, and the true value of each variable in the order that grounding gives them.

    A variable whose answer is -1 is not learned from.
    """

    facts: Facts
    answers: Ints
    shared: Mapping[str, Table] = field(default_factory=dict)
    # Laid out as the network's scores: the values that exist in each variable's world, if not all do.
    possible: Bools | None = None
    # Likewise: scores that the learned weights will only add to.
    scores: Floats | None = None
    # The limit on the gates and literals of one rule, if it is not the grounder's default.
    max_network_size: int | None = None


class DesignMatrix(NamedTuple):
    # By variable:
    answer: Ints
    first_score: Ints
    first_entry: Ints
    # By value of each variable: the score from what is not learned. Empty if there is none.
    base: Floats
    # By entry:
    feature: Ints
    factor: Floats
    # By feature:
    first_slot: Ints
    # By slot:
    value: Ints
    weight: Ints


@dataclass(frozen=True)
class Expansion:
    """One rule, expanded over the constants seen. Row i of `constants` belongs to its weight i."""

    rule: Rule
    constants: Ints
    # Entries:
    variable: Ints
    feature: Ints
    factor: Floats
    # The number of slots of each feature, then the slots.
    slots: Ints
    value: Ints
    weight: Ints


def build_design_matrix(
    program: Program, hidden: Mapping[str, str], batches: Sequence[TrainingBatch], min_count: int, all_values: bool
) -> tuple[DesignMatrix, dict[Rule, tuple[slice, Ints]]]:
    """Return the matrix of `batches`, and for each rule to learn, the slice and the constants of its weights.

    `hidden` is as for `Grounder`. A combination of constants seen fewer than `min_count` times gets no weight. Unless
    `all_values`, neither does a value that was never true with it. Raises a `SourceError` if a formula is repeated, or
    the data violates a hard one.
    """
    answer = np.concatenate([batch.answers for batch in batches]).astype(np.int32)
    fixed_program = replace(program, rules=[rule for rule in program.rules if rule.hard or rule.fixed])
    learned = [rule for rule in program.rules if not (rule.hard or rule.fixed)]
    first = {rule.text: rule for rule in reversed(learned)}
    # Weights are stored by formula, so one that is written twice would count its weights twice.
    if repeats := [rule for rule in learned if first[rule.text] is not rule]:
        raise SourceError(
            Diagnostic(rule.location, f"this formula repeats {first[rule.text].location}") for rule in repeats
        )
    widths, bases = zip(*(_compute_base_scores(fixed_program, hidden, batch) for batch in batches), strict=True)
    width = np.concatenate(widths)
    expansions = [
        _expand_rule(rule, program, hidden, batches, answer, min_count, width if all_values else None)
        for rule in learned
    ]
    return _assemble_matrix(expansions, answer, width, np.concatenate(bases))


def _assemble_matrix(
    expansions: list[Expansion], answer: Ints, width: Ints, base: Floats
) -> tuple[DesignMatrix, dict[Rule, tuple[slice, Ints]]]:
    first_entry = np.zeros(len(answer) + 1, np.int64)
    for expansion in expansions:
        first_entry[1:] += np.bincount(expansion.variable, minlength=len(answer))
    np.cumsum(first_entry, out=first_entry)
    feature = np.empty(first_entry[-1], np.int32)
    factor = np.empty(first_entry[-1], np.float32)
    cursor = first_entry[:-1].copy()
    slots = [np.zeros(1, np.int64)]
    values = [np.empty(0, np.int32)]
    weights = [np.empty(0, np.int32)]
    layout: dict[Rule, tuple[slice, Ints]] = {}
    features = weight_count = 0
    # Each expansion is freed as it is copied, so that the entries are never held twice.
    expansions.reverse()
    while expansions:
        part = expansions.pop()
        _scatter_entries(part.variable, part.feature + features, part.factor, cursor, feature, factor)
        slots.append(part.slots)
        values.append(part.value)
        weights.append(part.weight + weight_count)
        layout[part.rule] = slice(weight_count, weight_count + len(part.constants)), part.constants
        features += len(part.slots)
        weight_count += len(part.constants)
    by_slot = np.concatenate(values, dtype=np.int32), np.concatenate(weights, dtype=np.int32)
    first_score = np.concatenate([[0], np.cumsum(width)])
    first_slot = np.cumsum(np.concatenate(slots))
    return DesignMatrix(answer, first_score, first_entry, base, feature, factor, first_slot, *by_slot), layout


def _compute_base_scores(
    fixed_program: Program, hidden: Mapping[str, str], batch: TrainingBatch
) -> tuple[Ints, Floats]:
    """Return the number of values of each variable, and their scores from the hard and fixed formulas."""
    grounding = Grounder(fixed_program, batch.facts.symbols, hidden, batch.shared).ground(batch.facts)
    network = grounding.network
    has_options = any(block.options is not None for block in grounding.blocks.values())
    if not fixed_program.rules and batch.possible is None and batch.scores is None and not has_options:
        return np.diff(network.starts), np.empty(0)
    if batch.scores is not None:
        network.scores[:] = batch.scores
    answers = batch.answers.astype(np.int32)
    if len(violated := np.unique(network.rule[(network.weight == np.inf) & (compute_surpluses(network, answers) < 0)])):
        raise SourceError(
            Diagnostic(fixed_program.rules[index].location, "the training data breaks this hard formula")
            for index in violated
        )
    root, variable, value, sign = compute_effects(network, answers).T
    weight = np.where(network.weight[root] == np.inf, HARD_PENALTY, network.weight[root])
    np.add.at(network.scores, network.starts[variable] + value, sign * weight)
    if batch.possible is not None:
        network.scores[~batch.possible] = -np.inf
    return np.diff(network.starts), network.scores


def _collect_entries(
    rule: Rule, program: Program, hidden: Mapping[str, str], batches: Sequence[TrainingBatch]
) -> tuple[Ints, Ints, Ints, Floats, bool]:
    """Return the constants, variable, value and factor of each effect of `rule`, and whether it has a row variable."""
    entries = []
    offset = 0
    for batch in batches:
        single_rule = replace(program, rules=[rule])
        grounder = Grounder(single_rule, batch.facts.symbols, hidden, batch.shared, mode=Mode.LEARN)
        grounding = grounder.ground(batch.facts, max_size=batch.max_network_size)
        by_rows = grounder.schema.find_row_variable(rule) is not None
        if by_rows and any(block.options is not None for block in grounding.blocks.values()):
            message = "the value here ranges over each variable's own options; name the fact that lists them"
            raise SourceError([Diagnostic(rule.location, message)])
        network = grounding.network
        is_root = network.parent < 0
        keys = grounding.keys.reshape(int(is_root.sum()), len(rule.expanded) - int(by_rows))
        if len(network.gate) == len(network.threshold) and is_root.all() and (network.threshold == 1).all():
            root, variable, value, sign = network.gate, network.variable, network.value, 2 * network.positive - 1
        else:
            root, variable, value, sign = compute_effects(network, batch.answers.astype(np.int32)).T
        factor = (sign * network.weight[root]).astype(np.float32)
        entries.append((keys[np.cumsum(is_root)[root] - 1], variable + offset, value, factor))
        offset += len(batch.answers)
    keys, variable, value, factor = (np.concatenate(column) for column in zip(*entries, strict=True))
    return keys, variable, value, factor, by_rows


def _expand_rule(
    rule: Rule,
    program: Program,
    hidden: Mapping[str, str],
    batches: Sequence[TrainingBatch],
    answer: Ints,
    min_count: int,
    width: Ints | None,
) -> Expansion:
    keys, variable, value, factor, by_rows = _collect_entries(rule, program, hidden, batches)
    constants, key = find_unique_rows(keys)
    frequent: Bools = np.bincount(key, minlength=len(constants)) >= (min_count if rule.expanded else 1)
    kept = frequent[key] & (answer[variable] >= 0)
    variable, value, factor = variable[kept], value[kept], factor[kept]
    constants = constants[frequent]
    key = (np.cumsum(frequent, dtype=np.int32) - 1)[key[kept]]
    if by_rows:
        # A feature has a slot, and a weight of its own, for each value that it was seen with.
        pairs, _ = find_unique_rows(np.column_stack([key, answer[variable]]))
        if width is not None and len(variable):
            pairs = np.indices((len(constants), width[variable[0]])).reshape(2, -1).T
        pairs = pairs[np.lexsort(pairs.T[::-1])]
        slots = np.bincount(pairs[:, 0], minlength=len(constants))
        constants = np.column_stack([constants[pairs[:, 0]], pairs[:, 1]])
        return Expansion(rule, constants, variable, key, factor, slots, pairs[:, 1], np.arange(len(pairs)))
    pairs, feature = find_unique_rows(np.column_stack([key, value]))
    return Expansion(
        rule, constants, variable, feature, factor, np.ones(len(pairs), np.int64), pairs[:, 1], pairs[:, 0]
    )


@jit_compile
def _scatter_entries(
    variable: Ints, feature: Ints, factor: Floats, cursor: Ints, features: Ints, factors: Floats
) -> None:
    for entry, owner in enumerate(variable):
        features[cursor[owner]] = feature[entry]
        factors[cursor[owner]] = factor[entry]
        cursor[owner] += 1
