"""Ordered parallel maps over worker processes, which are spawned and never forked, on every platform."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from threading import Thread
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from mln_srl.errors import UserError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")
State = TypeVar("State")

WORKER_ENVIRONMENT = {
    # By default loky restarts a worker that has grown by 300 MB since its first task, which discards its state.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
    # The workers already occupy the cores.
    "OPENBLAS_NUM_THREADS": "1",
}

# Set only in a worker process.
_get_worker_function: Callable[[], Callable[[Any], Any]] | None = None


def count_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@overload
def map_in_parallel(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]: ...
@overload
def map_in_parallel(
    work: Callable[[State, Item], Result], items: Iterable[Item], workers: int, initializer: Callable[[], State]
) -> Iterator[Result]: ...
def map_in_parallel(
    work: Callable[..., Any], items: Iterable[Any], workers: int, initializer: Callable[[], Any] | None = None
) -> Iterator[Any]:
    """Yield `work(item)` for each of `items`, in order, computed by `workers` processes.

    `work` may be a closure; it is pickled once for each worker. `initializer` builds state that is large or cannot be
    pickled: each worker calls it once, and then calls `work(state, item)`. Raises `UserError` if a worker dies.
    """
    with open_pool(work, workers, initializer) as map_items:
        yield from map_items(items)


@contextmanager
def open_pool(
    work: Callable[..., Result], workers: int, initializer: Callable[[], Any] | None = None
) -> Iterator[Callable[[Iterable[Any]], Iterator[Result]]]:
    """Yield a function that maps `work` over an iterable, so that several maps share the start-up of one pool.

    The parameters are those of `map_in_parallel`. If `workers` is 1, or the caller is a worker, no process is started.
    """
    if workers < 2 or _get_worker_function:
        yield partial(map, _bind_state(work, initializer))
        return
    pool = WorkerPool(work, workers, initializer)
    try:
        yield lambda items: (future.result() for future in submit_ahead(pool.submit, items, lambda: 2 * workers))
    except BrokenExecutor:
        raise UserError("A worker process died, possibly out of memory. Run again with fewer workers.") from None
    finally:
        pool.close()


class WorkerPool(Generic[Result]):
    """`workers` processes that apply `work` to submitted items, with `initializer` as in `map_in_parallel`.

    A process exits with its parent, or after `idle_timeout` seconds without work, in which case it restarts on demand.
    """

    def __init__(
        self,
        work: Callable[..., Result],
        workers: int,
        initializer: Callable[[], Any] | None = None,
        idle_timeout: float | None = None,
    ) -> None:
        from multiprocessing import Pipe

        import cloudpickle
        from loky import ProcessPoolExecutor

        self._parent_reader, self._parent_writer = Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(
            workers,
            timeout=idle_timeout,
            initializer=_initialize_worker,
            initargs=(cloudpickle.dumps((work, initializer)), self._parent_reader, gc.get_threshold()),
            env=WORKER_ENVIRONMENT,
        )

    def submit(self, item: Any) -> "Future[Result]":
        """Return the future result for `item`."""
        future: Future[Result] = self._executor.submit(_run_task, item)
        return future

    def close(self) -> None:
        """Stop the processes, without waiting for their work."""
        self._executor.shutdown(kill_workers=True)
        self._parent_reader.close()
        self._parent_writer.close()


def submit_ahead(
    submit: Callable[[Item], Result], items: Iterable[Item], get_max_pending: Callable[[], int]
) -> Iterator[Result]:
    """Yield the future `submit(item)` for each of `items`, staying `get_max_pending()` items ahead of the consumer."""
    pending: deque[Result] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) > get_max_pending():
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def _bind_state(work: Callable[..., Result], initializer: Callable[[], Any] | None) -> Callable[[Any], Result]:
    return partial(work, initializer()) if initializer else work


def _initialize_worker(pickled_work: bytes, parent_reader: "Connection", gc_threshold: tuple[int, int, int]) -> None:
    import cloudpickle

    global _get_worker_function
    # Deferred to the first task: an exception raised there reaches the caller, while one raised here breaks the pool.
    _get_worker_function = cache(lambda: _bind_state(*cloudpickle.loads(pickled_work)))
    gc.set_threshold(*gc_threshold)
    # The parent handles Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_with_parent, args=(parent_reader,), daemon=True).start()


def _exit_with_parent(parent_reader: "Connection") -> None:
    """Exit when the pipe closes, so that a killed parent leaves no orphan."""
    with suppress(EOFError, OSError):
        parent_reader.recv_bytes()
    os._exit(1)


def _run_task(item: Any) -> Any:
    assert _get_worker_function
    return _get_worker_function()(item)
