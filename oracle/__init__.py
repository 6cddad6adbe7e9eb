"""Real pracmln, run in its own environment, for tests and benchmarks to compare the engine with."""

import json
import os
import subprocess
from pathlib import Path

ENVIRONMENT_DIRECTORY = Path(__file__).parent.parent / ".pracmln"


def is_installed() -> bool:
    return (ENVIRONMENT_DIRECTORY / "installed").exists()


def run_pracmln_jobs(jobs: list[dict[str, object]]) -> list[dict]:
    """Run `jobs`, each with `task` (map, marginals or learn), the paths `mln` and `db`, and `query`."""
    environment = os.environ | {
        "XDG_DATA_DIRS": str(ENVIRONMENT_DIRECTORY / "data"),
        "PYTHONPATH": str(ENVIRONMENT_DIRECTORY / "patch"),
    }
    command = [ENVIRONMENT_DIRECTORY / "bin" / "python", Path(__file__).with_name("run_pracmln.py")]
    process = subprocess.run(
        command, input=json.dumps(jobs, default=str), env=environment, capture_output=True, text=True
    )
    if process.returncode:
        raise RuntimeError(f"pracmln failed:\n{process.stderr[-3000:]}")
    # pracmln prints its own log first.
    return json.loads(process.stdout.splitlines()[-1])
