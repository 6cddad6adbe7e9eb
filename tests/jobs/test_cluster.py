import os
import signal

import pytest
from sentences import JSONL, write_file

from mln_srl.jobs import chunks, cluster

distributed = pytest.importorskip("distributed")


def test_cluster_without_workers_then_with_a_killed_one(output, write_documents, monkeypatch, tmp_path_factory):
    write_documents(4, 30)
    command = (*JSONL, "in", "--rules", write_file("relative.mln", '20 dep(p, a, OBJ) => assign(p, a, "argL")'))
    expected = output(*command)
    monkeypatch.setattr(chunks, "BATCH_CHARACTERS", 300)
    monkeypatch.setattr(cluster, "POLL_INTERVAL_SECONDS", 0.1)
    messages = []
    child_counts = []
    other_directory = tmp_path_factory.mktemp("worker")
    wait_for_result = cluster._wait_for_result
    options = {"n_workers": 0, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as local_cluster, distributed.Client(local_cluster) as client:

        def start_worker(message):
            messages.append(message)
            if len(messages) == 1:
                with monkeypatch.context() as patched:
                    patched.chdir(other_directory)
                    local_cluster.scale(1)
                    client.wait_for_workers(1)

        def kill_worker_once(*arguments):
            import psutil

            batch = wait_for_result(*arguments)
            if not child_counts:
                (pid,) = client.run(os.getpid).values()
                child_counts.append(
                    sum("LokyProcess" in str(child.cmdline()) for child in psutil.Process(pid).children())
                )
                os.kill(pid, signal.SIGKILL)
            return batch

        monkeypatch.setattr(cluster, "print_message", start_worker)
        monkeypatch.setattr(cluster, "_wait_for_result", kill_worker_once)
        assert output(*command, "--scheduler", local_cluster.scheduler_address) == expected
    assert "has no workers" in messages[0]
    assert child_counts == [2]
