"""The commands about any Markov logic program."""

import json
import os
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import TypeVar

from mln_srl.cli import EXIT_INTERRUPTED
from mln_srl.errors import UserError
from mln_srl.logic import MarkovLogic, Result
from mln_srl.logic.api import ProgressCallback
from mln_srl.runtime.atomic_write import open_output, reject_overwriting_input
from mln_srl.runtime.progress import print_message

# Work that ends sooner shows no progress.
PROGRESS_DELAY = 1.0
REFRESH_INTERVAL = 0.1

Value = TypeVar("Value")


def infer(options: Namespace) -> None:
    """Print the marginals or the most probable world."""
    if options.map and options.tolerance is not None:
        raise UserError("--tolerance applies to marginals, not to --map.")
    result = _run_with_progress(lambda on_progress: _compute_result(options, on_progress))
    is_json = options.format == "json"
    for index in range(len(result)):
        if index and not is_json:
            print("---")
        # JSON has only atoms, so there the comment goes to stderr.
        if comment := _describe_accuracy(result, index, options):
            (print_message if is_json else print)(f"// {comment}")
        sys.stdout.writelines((_format_json if is_json else _format_text)(result, index, options.map))


def learn(options: Namespace) -> None:
    """Write the program with its learned weights."""
    program = _load_program(options)
    reject_overwriting_input(options.output, [*program.program.files, *options.evidence])
    prior = {} if options.prior is None else {"deviation": options.prior}

    def learn_program(on_progress: ProgressCallback) -> MarkovLogic:
        evidence = program.load_evidence(*options.evidence)
        on_progress("Learning the weights")
        return program.learn(evidence, options.query, **prior)

    learned = _run_with_progress(learn_program)
    with open_output(options.output) as output:
        output.write(learned.text)


def _load_program(options: Namespace) -> MarkovLogic:
    program = MarkovLogic.load(options.program)
    for warning in program.warnings:
        print_message(f"mlnsrl: warning: {warning}")
    return program


def _compute_result(options: Namespace, on_progress: ProgressCallback) -> Result:
    program = _load_program(options)
    query = program.load_query(options.query_file) if options.query_file else options.query
    evidence = program.load_evidence(*options.evidence)
    names = ["open_world", "time_limit", *([] if options.map else ["rounds", "seed", "tolerance"])]
    settings = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    return (program.map if options.map else program.marginals)(evidence, query, on_progress=on_progress, **settings)


def _describe_accuracy(result: Result, index: int, options: Namespace) -> str | None:
    if result.bounds:
        score, bound = result.bounds[index]
        if score == bound:
            return f"Proven optimal: score {score:.4f}."
        return f"Not proven optimal within the time limit: score {score:.4f}, upper bound {bound:.4f}."
    error = 0.0 if result.exact else max((answer.standard_error for answer in result.iter_answers(index)), default=0.0)
    if error:
        return f"Some probabilities are sampled, with seed {options.seed}. The largest standard error is {error:.4f}."
    return None


def _format_text(result: Result, index: int, is_map: bool) -> Iterator[str]:
    for atom, probability, error in result.iter_answers(index):
        if not is_map:
            yield f"{probability:.4f}  {atom}  ± {error:.4f}\n" if error else f"{probability:.4f}  {atom}\n"
        elif probability:
            yield f"{atom}\n"


def _format_json(result: Result, index: int, is_map: bool) -> Iterator[str]:
    """Yield one object in pieces, because a dict of millions of atoms would take most of the memory."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    separator = ""
    yield "{"
    for atom, probability, _ in result.iter_answers(index):
        yield f"{separator}{encode(atom)}: {int(probability) if is_map else round(probability, 10)}"
        separator = ", "
    yield "}\n"


def _run_with_progress(work: Callable[[ProgressCallback], Value]) -> Value:
    """Return the result of `work`, and show its latest message on a terminal.

    Compiled code and HiGHS do not return to Python to take a signal, so they run in a thread and this one waits.
    """
    future: Future[Value] = Future()
    message = "Reading the input"

    def set_message(text: str) -> None:
        nonlocal message
        message = text

    def run_work() -> None:
        try:
            future.set_result(work(set_message))
        except BaseException as error:
            future.set_exception(error)

    start = time.monotonic()
    try:
        threading.Thread(target=run_work, daemon=True).start()
        with ExitStack() as stack:
            status = None
            while not wait([future], REFRESH_INTERVAL).done:
                elapsed = time.monotonic() - start
                if elapsed > PROGRESS_DELAY and sys.stderr.isatty():
                    from rich.console import Console

                    status = status or stack.enter_context(Console(stderr=True).status(message))
                    status.update(f"{elapsed:.0f} s  {message}")
    except KeyboardInterrupt:
        # An ordinary exit would unload the libraries under the running thread. Nothing has been written yet.
        os._exit(EXIT_INTERRUPTED)
    return future.result()
