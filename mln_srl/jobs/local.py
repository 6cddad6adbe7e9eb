"""Labelling batches on this machine."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice

from mln_srl.formats.writer import OutputOptions
from mln_srl.jobs.chunks import Batch, label_batch
from mln_srl.pipeline.labeller import Labeller
from mln_srl.runtime.parallel import map_in_parallel

# A worker takes as long to start as several batches take to label.
MIN_BATCHES_PER_WORKER = 2


def label_locally(
    labeller: Labeller, batches: Iterable[Batch], options: OutputOptions, workers: int
) -> Iterator[Batch]:
    """Yield `batches` labelled and rendered as `options` say, in order, using at most `workers` processes.

    Each worker builds its own labeller from `labeller.config`. Short input is labelled in this process.
    """
    batches = iter(batches)
    first_batches = list(islice(batches, MIN_BATCHES_PER_WORKER * workers if workers > 1 else 0))
    worker_count = len(first_batches) // MIN_BATCHES_PER_WORKER
    batches = chain(first_batches, batches)
    if worker_count < 2:
        return (label_batch(labeller, batch, options) for batch in batches)
    work = partial(label_batch, options=options)
    return map_in_parallel(work, batches, worker_count, partial(Labeller, labeller.config))
