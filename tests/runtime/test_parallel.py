import os
import subprocess
import sys
import threading

import pytest

from mln_srl.errors import UserError
from mln_srl.runtime.parallel import map_in_parallel, open_pool


def test_closure_runs_in_spawned_workers_in_order(monkeypatch):
    monkeypatch.setattr(sys, "inherited_by_fork", True, raising=False)
    offset = 10
    results = list(map_in_parallel(lambda n: (n + offset, hasattr(sys, "inherited_by_fork")), range(9), 2))
    assert results == [(n + offset, False) for n in range(9)]


@pytest.mark.parametrize("workers", [1, 2])
def test_initializer_builds_unpicklable_state_once_per_worker(workers):
    with open_pool(lambda state, _: state[1], workers, lambda: (threading.Lock(), os.urandom(8))) as map_items:
        identifiers = [*map_items(range(9)), *map_items(range(9))]
    assert len(identifiers) == 18
    assert len(set(identifiers)) <= workers


def test_initializer_error_reaches_the_caller():
    def fail():
        raise UserError("no model")

    with pytest.raises(UserError, match="no model"):
        list(map_in_parallel(max, range(3), 2, fail))


def test_dead_worker_is_reported():
    with pytest.raises(UserError, match="worker process died"):
        list(map_in_parallel(os._exit, [1, 1], 2))


def test_killed_parent_leaves_no_worker():
    script = """
import time
from mln_srl.runtime.parallel import map_in_parallel
list(map_in_parallel(lambda _: print("started", flush=True) or time.sleep(60), range(2), 2))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert parent.stdout.readline().startswith(b"started")
        parent.kill()
        # The workers inherit the pipe, so it closes only when they have exited.
        parent.communicate(timeout=30)
