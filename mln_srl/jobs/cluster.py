"""Labelling batches on the workers of a Dask scheduler."""

import multiprocessing
import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from mln_srl.errors import UserError
from mln_srl.formats.writer import OutputOptions
from mln_srl.jobs.chunks import Batch, label_batch
from mln_srl.pipeline import fingerprint
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.runtime.parallel import WorkerPool, submit_ahead
from mln_srl.runtime.progress import print_message

CONNECTION_TIMEOUT_SECONDS = 15
POLL_INTERVAL_SECONDS = 2
IDLE_TIMEOUT_SECONDS = 120
MAX_RETRIES = 2

# Held only while a Dask worker's pool is looked up, never during labelling.
_pool_lock = threading.Lock()


class _Job(NamedTuple):
    config: LabellerConfig
    options: OutputOptions
    # Relative paths in `config` start here.
    working_directory: Path
    digest: str


def label_on_cluster(
    labeller: Labeller, batches: Iterable[Batch], options: OutputOptions, address: str
) -> Iterator[Batch]:
    """Yield `batches` labelled and rendered as `options` say, in order, by the Dask scheduler at `address`.

    The text is sent to the workers, so they need no access to the documents. Raises `UserError` if the scheduler does
    not answer, or a worker's labeller differs from `labeller`.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise UserError("--scheduler needs Dask. In the clone, run: pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`.") from None
    job = _Job(labeller.config, options, Path.cwd(), fingerprint.digest_results(labeller))
    with client:
        futures = submit_ahead(
            # In a partial, the batch is opaque to Dask, which would otherwise search its lists for task keys.
            lambda batch: client.submit(partial(_run_on_worker, job, batch), pure=False, retries=MAX_RETRIES),
            batches,
            # Workers may join at any time.
            lambda: 2 * sum(client.nthreads().values()),
        )
        try:
            yield from (_wait_for_result(client, future, address) for future in futures)
        except (KilledWorker, BrokenExecutor):
            raise UserError("One batch killed several Dask workers in turn. Give them more memory.") from None


def _wait_for_result(client: Any, future: Any, address: str) -> Batch:
    has_reported = False
    while True:
        try:
            batch: Batch = future.result(timeout=POLL_INTERVAL_SECONDS)
            return batch
        except TimeoutError:
            if future.status == "error":
                raise
        if not has_reported and not client.nthreads():
            print_message(f"mlnsrl: the scheduler has no workers. Waiting for one: dask worker {address}")
            has_reported = True


def _run_on_worker(job: _Job, batch: Batch) -> Batch:
    from distributed import get_worker

    with _pool_lock:
        pool = _create_pool(job, get_worker().state.nthreads)
    try:
        return pool.submit(batch).result()
    except BrokenExecutor:
        _create_pool.cache_clear()
        raise


@lru_cache(1)
def _create_pool(job: _Job, thread_count: int) -> WorkerPool[Batch]:
    """Return a process for each thread of this Dask worker, since the GIL would let only one thread label."""
    # A daemon may have no children, lest they be orphaned. Those of a WorkerPool exit with their parent.
    multiprocessing.current_process().daemon = False
    work = partial(label_batch, options=job.options)
    return WorkerPool(work, thread_count, partial(_load_labeller, job), IDLE_TIMEOUT_SECONDS)


def _load_labeller(job: _Job) -> Labeller:
    # Another machine need not have the directory, unless a path is relative.
    with suppress(OSError):
        os.chdir(job.working_directory)
    labeller = Labeller(job.config)
    if fingerprint.digest_results(labeller) != job.digest:
        raise UserError("A worker has a different mlnsrl, model, parser or rules. Install the same on every machine.")
    return labeller
