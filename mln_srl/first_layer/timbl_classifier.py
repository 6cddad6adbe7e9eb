"""A memory-based classifier. TiMBL finds the nearest neighbours, and this module counts their votes.

TiMBL's own vote is not used: after its first tie, stale state leaves every later vote unweighted, so that its labels
depend on the order of the input.
"""

import math
import multiprocessing
import os
import re
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

from mln_srl.errors import UserError
from mln_srl.runtime.atomic_write import create_temporary_directory
from mln_srl.runtime.parallel import count_cores, open_pool

# IB1, Jeffrey divergence from a value's first occurrence, gain ratio, 11 distances, inverse linear weights.
PAPER_SETTINGS = "-a0 -mJ -w1 -k11 -dIL -L1"
CHUNK_SIZE = 32
# Each worker process builds its own instance base, which pays off only beyond these sizes.
MIN_PARALLEL_INSTANCES = 500
MIN_PARALLEL_EXAMPLES = 10_000
STDERR_DESCRIPTOR = 2
# In TiMBL's report: the label counts at one distance; a header with a distance, or one example with its label counts.
DISTRIBUTION_LINE = re.compile(r"^# k=\d+\s+\{([^}]*)\}\s*(\S+)$", re.MULTILINE)
NEIGHBOUR_LINE = re.compile(r"^# k=\d+, .*\s(\S+)$|^#\t(.*) \{([^}]*)\}$", re.MULTILINE)

# The weight of each label.
Votes = dict[str, float]


class Neighbour(NamedTuple):
    """A stored example near an instance."""

    instance: str
    label: str
    distance: float
    vote: float


class TimblClassifier:
    """Stores `examples` under TiMBL's `settings`. Raises `UserError` if either is invalid.

    An instance is its feature values, separated by spaces. An example is an instance followed by its label.
    """

    def __init__(self, examples: Sequence[str], settings: str) -> None:
        self._examples = examples
        self._settings_text = settings
        self._timbl = create_timbl(settings)
        self._label_counts = Counter(example.rpartition(" ")[2] for example in examples)
        with create_temporary_directory(Path(gettempdir())) as directory:
            (directory / "examples").write_text("".join(f"{example}\n" for example in examples), encoding="utf-8")
            with _redirect_stderr(directory / "log"):
                succeeded = self._timbl.learn(str(directory / "examples"))
            if not succeeded:
                log = (directory / "log").read_text(errors="replace").strip()
                raise UserError(f"TiMBL could not learn from these examples: {log}")
        self._settings = dict(re.findall(r"^(\w+) +: (.*)$", self._timbl.settings(), re.MULTILINE))
        self._distance_count = int(self._settings["NEIGHBORS"])
        # The first search builds the tables of value distances, and must precede any change of options.
        self._count_instance_votes(examples[0].rpartition(" ")[0])

    def count_votes(self, instances: Sequence[str]) -> list[Votes]:
        """Return the votes of the neighbours of each of `instances`. A large input is spread over all cores."""
        distinct = list(dict.fromkeys(instances))
        if len(distinct) >= MIN_PARALLEL_INSTANCES and len(self._examples) >= MIN_PARALLEL_EXAMPLES:
            chunks = [distinct[start : start + CHUNK_SIZE] for start in range(0, len(distinct), CHUNK_SIZE)]
            results = [votes for chunk_votes in self._map_chunks(chunks) for votes in chunk_votes]
        else:
            results = self._count_chunk_votes(distinct)
        votes_by_instance = dict(zip(distinct, results, strict=True))
        return [votes_by_instance[instance] for instance in instances]

    def classify(self, instances: Sequence[str]) -> list[str]:
        """Return the label of each of `instances`."""
        return [self.select_winner(votes) for votes in self.count_votes(instances)]

    def select_winner(self, votes: Votes) -> str:
        """Return the label with the most `votes`. A tie goes to the label that is more frequent in the examples."""
        return max(votes, key=lambda label: (round(votes[label], 9), self._label_counts[label], label))

    def find_neighbours(self, instance: str) -> list[Neighbour]:
        """Return the examples that vote on `instance`, the nearest first."""
        self._timbl.setOptions("+vn")
        try:
            self._timbl.classify(f"{instance} ?")
            lines = NEIGHBOUR_LINE.findall(self._timbl.bestNeighbours())
        finally:
            self._timbl.setOptions("-vn")
        distances = [float(distance) for distance, _, _ in lines if distance][: self._distance_count]
        weighted_distances = zip(distances, self._compute_weights(distances), strict=True)
        neighbours = []
        current = None
        for header, example, distribution in lines:
            if header:
                current = next(weighted_distances, None)
            if current and example:
                distance, weight = current
                counts = _parse_distribution(distribution)
                neighbours += [Neighbour(example, label, distance, count * weight) for label, count in counts]
        return neighbours

    @cached_property
    def _map_chunks(self) -> Callable[[Iterable[list[str]]], Iterator[list[Votes]]]:
        """The pool lives as long as the classifier, so that each worker builds its instance base once."""
        if count_cores() < 2 or multiprocessing.parent_process():
            return partial(map, self._count_chunk_votes)
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        initializer = partial(TimblClassifier, self._examples, self._settings_text)
        return stack.enter_context(open_pool(TimblClassifier._count_chunk_votes, count_cores(), initializer))

    def _count_chunk_votes(self, instances: Sequence[str]) -> list[Votes]:
        return list(map(self._count_instance_votes, instances))

    def _count_instance_votes(self, instance: str) -> Votes:
        succeeded, timbl_label = self._timbl.classify(f"{instance} ?")
        if not succeeded:
            raise UserError("The model's examples do not fit its features.mln. Restore that file, or train again.")
        # After a tie, TiMBL reports one more distance.
        lines = DISTRIBUTION_LINE.findall(self._timbl.bestNeighbours())[: self._distance_count]
        weights = self._compute_weights([float(distance) for _, distance in lines])
        votes: Votes = {}
        for (distribution, _), weight in zip(lines, weights, strict=True):
            for label, count in _parse_distribution(distribution):
                votes[label] = votes.get(label, 0.0) + count * weight
        # TRIBL may answer from its tree, with no neighbours.
        return votes if any(votes.values()) else {timbl_label: 1.0}

    def _compute_weights(self, distances: Sequence[float]) -> list[float]:
        decay = self._settings["DECAY"]
        if decay == "IL" and len(distances) > 1:
            return [(distances[-1] - distance) / (distances[-1] - distances[0] or 1) for distance in distances]
        if decay == "ID":
            return [1 / (distance + math.ulp(1.0)) for distance in distances]
        if decay == "ED":
            alpha = float(self._settings["DECAYPARAM_A"])
            beta = float(self._settings["DECAYPARAM_B"])
            return [math.exp(-alpha * distance**beta) for distance in distances]
        return [1.0] * len(distances)


def create_timbl(settings: str) -> Any:
    """Return TiMBL's low-level binding with `settings`. Raises `UserError` if it is missing or they are invalid."""
    try:
        # Unlike the `timbl` module, it writes no files and prints nothing.
        import timblapi
    except ImportError:
        raise UserError(
            "The TiMBL layer needs python3-timbl, which is under the GPL. In the clone, run: pip install '.[timbl]'\n"
            "Where it has no wheel, first install TiMBL and Boost.Python (Debian: libtimbl-dev libboost-python-dev)."
        ) from None
    # TiMBL's other options name files to read or write, and a model may be untrusted.
    if not re.fullmatch(r"(?:\s*-[amwkdLq] ?[\w:.,-]+)*\s*", settings):
        raise UserError(f"TiMBL's settings may be -a, -m, -w, -k, -d, -L and -q, as in {PAPER_SETTINGS!r}.")
    api = timblapi.TimblAPI(f"{settings} -FColumns +vS +vk +vdi +vdb -M100000", "")
    if not api.valid() or api.algo() == timblapi.Algorithm.IGTREE:
        raise UserError(
            f"TiMBL finds no neighbours with the settings {settings!r}. The paper's are {PAPER_SETTINGS!r}."
        )
    return api


@contextmanager
def _redirect_stderr(path: Path) -> Iterator[None]:
    """Even in silent mode, TiMBL warns of each feature that has one value."""
    with path.open("wb") as file, os.fdopen(os.dup(STDERR_DESCRIPTOR), "wb") as original:
        os.dup2(file.fileno(), STDERR_DESCRIPTOR)
        try:
            yield
        finally:
            os.dup2(original.fileno(), STDERR_DESCRIPTOR)


def _parse_distribution(distribution: str) -> Iterator[tuple[str, float]]:
    return ((label, float(count)) for label, count in re.findall(r"(\S+) ([\d.e+]+),? ", distribution))
