"""Times the engine beside pracmln, from loaded evidence to the answer: python -m benchmarks.engine"""

import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import oracle
from benchmarks.problems import SMOKERS, RoleProblem, Sentence, build_smokers_evidence
from mln_srl.logic import MarkovLogic

SENTENCE_COUNT = 1_000
PRACMLN_SENTENCE_COUNT = 10


def measure_cpu_time(work: Callable[[], object], repeats: int = 7) -> float:
    """Return the median seconds of `work`, after one run that plans the formulas and loads the compiled code."""
    work()
    return statistics.median(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def solve_with_pracmln(problem: RoleProblem, sentences: list[Sentence]) -> list[dict]:
    """Return pracmln's MAP world and time for each of `sentences`, in the encoding by pairs."""
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "roles.mln")
        program.write_text(problem.format_program(pairs=True))
        jobs: list[dict[str, object]] = []
        for index, sentence in enumerate(sentences):
            evidence = Path(directory, f"{index}.db")
            evidence.write_text(sentence.format_evidence(pairs=True))
            jobs.append({"task": "map", "mln": program, "db": evidence, "query": ["role"]})
        return oracle.run_pracmln_jobs(jobs)


def benchmark_roles() -> None:
    problem = RoleProblem()
    sentences = problem.draw_sentences(10 * SENTENCE_COUNT)
    references = solve_with_pracmln(problem, sentences[:PRACMLN_SENTENCE_COUNT])
    pracmln_time = statistics.median(reference["seconds"] for reference in references)
    print(f"pracmln, pairs encoding: MAP {pracmln_time * 1e3:.0f} ms a sentence (median of {len(references)})")
    for pairs in (True, False):
        program = MarkovLogic(problem.format_program(pairs))
        single, batch, tenfold = (
            program.evidence("\n---\n".join(sentence.format_evidence(pairs) for sentence in sentences[:count]))
            for count in (1, SENTENCE_COUNT, 10 * SENTENCE_COUNT)
        )
        for sentence, world, reference in zip(sentences, program.map(batch, "role"), references, strict=False):
            if abs(problem.compute_score(sentence, world) - problem.compute_score(sentence, reference["atoms"])) > 1e-6:
                raise SystemExit("The engines disagree on the score of the best world.")
        map_time = measure_cpu_time(partial(program.map, batch, "role")) / SENTENCE_COUNT
        marginals_time = measure_cpu_time(partial(program.marginals, batch, "role")) / SENTENCE_COUNT
        tenfold_time = measure_cpu_time(partial(program.map, tenfold, "role"), 3) / SENTENCE_COUNT
        single_time = measure_cpu_time(partial(program.map, single, "role"), 101)
        print(f"mlnsrl, {'pairs' if pairs else 'natural'} encoding, {SENTENCE_COUNT} sentences:")
        print(f"  MAP                {map_time * 1e6:7.1f} us a sentence, {pracmln_time / map_time:.0f} times faster")
        print(
            f"  exact marginals    {marginals_time * 1e6:7.1f} us a sentence, {marginals_time / map_time:.1f} times MAP"
        )
        print(f"  ten times as many  {tenfold_time / map_time:7.1f} times as long")
        print(f"  one sentence alone {single_time * 1e6:7.0f} us, {pracmln_time / single_time:.0f} times faster")


def benchmark_marginals() -> None:
    smokers = MarkovLogic(SMOKERS)
    complete_graph = MarkovLogic("Smokes(person)\nCancer(person)\n0.2 Smokes(x) <=> Smokes(y)\n0.01 Smokes(x)")
    problems = [(f"complete graph, {size} atoms", complete_graph, f"person = {{1, ..., {size}}}") for size in (22, 60)]
    problems += [
        (f"smokers, 1000 people, {count} friendships", smokers, build_smokers_evidence(1_000, count))
        for count in (400, 3_000)
    ]
    for title, program, text in problems:
        evidence = program.evidence(text)
        # A loose tolerance is enough to load the compiled code.
        program.marginals(evidence, "Smokes,Cancer", rounds=1, tolerance=0.5)
        start = time.process_time()
        result = program.marginals(evidence, "Smokes,Cancer")
        seconds = time.process_time() - start
        error = max(result.get_standard_errors(0).values())
        print(f"{title}: marginals in {seconds:.3f} s, largest standard error {error:.4f}")


if __name__ == "__main__":
    benchmark_roles()
    benchmark_marginals()
