"""A Markov logic program: declarations, domains and weighted formulas."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mln_srl.errors import SourceLocation
from mln_srl.logic.language.formulas import TRUE, And, Atom, Formula, Variable

HARD = math.inf


@dataclass(frozen=True)
class Declaration:
    name: str
    types: tuple[str, ...]
    # The argument, marked `!` or `?`, that has one value for each binding of the others.
    functional: int | None = None
    # With `?` it may also have none.
    optional: bool = False
    # Tuffy's leading `*`: what the evidence does not list is false.
    closed: bool = False

    @property
    def key(self) -> list[int]:
        """The positions of the arguments that identify one random variable."""
        return [position for position in range(len(self.types)) if position != self.functional]


@dataclass(eq=False)
class Rule:
    """A formula with its weight, which counts once for each true grounding."""

    weight: float
    formula: Formula
    location: SourceLocation
    # The formula as written, without its weight. Learned weights are stored under it.
    text: str
    # Only the groundings that pass this condition exist.
    filter: Formula = TRUE
    # The fact whose real value multiplies the weight.
    factor: Atom | None = None
    # The `+` variables: learning gives each combination of their constants its own weight.
    expanded: tuple[Variable, ...] = ()
    # After `#fixweight` or Tuffy's `@`, learning keeps the weight.
    fixed: bool = False
    # Alchemy lets a formula go without a weight until one is learned.
    weighted: bool = True
    # If the weight uses `domSize`: the function that computes it from the number of constants of each type.
    weight_function: Callable[[Mapping[str, int]], float] | None = None
    # The types that `weight_function` reads.
    sized_types: tuple[str, ...] = ()
    types: dict[Variable, str] = field(default_factory=dict)

    @property
    def hard(self) -> bool:
        return self.weight == HARD

    @property
    def whole(self) -> Formula:
        """The formula, the filter and the factor, as one formula to traverse."""
        return And((self.formula, self.filter, self.factor or TRUE))


@dataclass
class Program:
    declarations: dict[str, Declaration] = field(default_factory=dict)
    # The constants of each type that the program names, in order.
    domains: dict[str, dict[str, None]] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)
    # The source files, with their includes.
    files: list[Path] = field(default_factory=list)

    def copy_vocabulary(self) -> "Program":
        """Return a copy of the declarations and domains, without the rules."""
        return Program(dict(self.declarations), {name: dict(members) for name, members in self.domains.items()})
