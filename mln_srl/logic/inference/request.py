"""What inference is asked to compute, and within which limits."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from mln_srl.errors import UserError


class TimeLimitError(UserError):
    """The time limit came before any result that can be reported."""


class InfeasibleError(Exception):
    """No world satisfies the hard groundings. `run_inference` turns this into an error that names the formulas."""


class SearchLimitError(Exception):
    """An integer program would not fit in memory. `run_inference` turns this into an error that names a formula."""

    # The rule with the most groundings in the component.
    rule = 0


@dataclass(frozen=True)
class InferenceRequest:
    """What to compute: the most probable world (`best`), the `marginals`, or both."""

    best: bool = True
    marginals: bool = False
    # For the sampler: its minimum number of samples, its seed, and the largest standard error that it may return.
    rounds: int = 5_000
    seed: int = 0
    tolerance: float = 0.005
    # On the clock of `time.monotonic`.
    deadline: float | None = None
    # Called with a description of the state of a long computation.
    on_progress: Callable[[str], object] | None = None

    def get_remaining_time(self) -> float:
        """Return the seconds until the deadline: 0 once it has passed, and infinity without one."""
        return math.inf if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    def report_progress(self, message: str) -> None:
        """Pass `message` to `on_progress`, if there is one."""
        if self.on_progress:
            self.on_progress(message)
