"""Runs inside pracmln's environment: jobs come in on stdin, and the results go out as the last line of stdout."""

import json
import os
import sys
import tkinter
import tkinter.filedialog
from pathlib import Path


def get_cpu_time() -> float:
    """Return the user and system seconds of this process and of its children, since MAP runs toulbar2."""
    return sum(os.times()[:4])


def run_job(job: dict) -> dict:
    from pracmln import MLN, Database
    from pracmln.mln.inference import EnumerationAsk, WCSPInference
    from pracmln.mln.learning import BPLL

    grammar = "PRACGrammar" if "?" in Path(job["mln"]).read_text().replace("?)", "") else "StandardGrammar"
    program = MLN(mlnfile=job["mln"], grammar=grammar, logic="FirstOrderLogic")
    worlds = Database.load(program, job["db"])
    if job["task"] == "learn":
        learned = program.learn(worlds, BPLL, multicore=False, prior_stdev=job["deviation"], verbose=False)
        return {"weights": [float(weight) for weight in learned.weights]}
    start = get_cpu_time()
    network = program.ground(worlds[0])
    method = WCSPInference if job["task"] == "map" else EnumerationAsk
    results = method(network, job["query"], cw=True, multicore=False, verbose=False).run().results
    seconds = get_cpu_time() - start
    return {"atoms": {atom: float(value) for atom, value in results.items()}, "seconds": seconds}


if __name__ == "__main__":
    # pracmln imports this name from a module that no longer has it.
    tkinter.filedialog.StringVar = tkinter.StringVar
    results = [run_job(job) for job in json.load(sys.stdin)]
    print("\n" + json.dumps(results))
