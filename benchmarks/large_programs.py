"""Times MAP on large programs beside plain HiGHS: python -m benchmarks.large_programs [TUFFY_SAMPLES_DIRECTORY]

Each measurement runs in a process of its own, so that the peak memory is that of one solver on one problem.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import highspy
import numpy as np
from scipy.sparse import coo_array, vstack

from benchmarks.problems import SMOKERS, build_smokers_evidence
from mln_srl.logic import Evidence, MarkovLogic, UserError
from mln_srl.logic.grounding.network import Network, compute_score, find_roots, simplify_network
from mln_srl.logic.language.query import Query, read_query

Problem = tuple[MarkovLogic, Evidence, Query]


def load_problem(source: Path | int) -> Problem:
    """Return the Tuffy sample in the directory `source`, or the smokers program with that many people."""
    if isinstance(source, Path):
        program = MarkovLogic.load(source / "prog.mln")
        return program, program.load_evidence(source / "evidence.db"), program.load_query(source / "query.db")
    program = MarkovLogic(SMOKERS)
    evidence = program.evidence(build_smokers_evidence(source, 3 * source))
    return program, evidence, read_query(program.program, "Smokes,Cancer")


def solve_with_engine(problem: Problem, time_limit: float) -> str:
    program, evidence, query = problem
    try:
        ((score, bound),) = program.map(evidence, query, time_limit=time_limit).bounds
    except UserError as error:
        if "cannot hold" not in str(error):
            raise
        return "infeasible"
    return f"score {score:.2f}, bound {bound:.2f}"


def load_textbook_encoding(network: Network, solver: highspy.Highs) -> None:
    """Give `solver` a binary column for each value and each gate, and keep a gate's at 0 unless the gate is true."""
    starts = network.starts
    atom_count = len(network.scores)
    gate_count = len(network.parent)
    column_count = atom_count + gate_count
    children = np.flatnonzero(network.parent >= 0)
    gate = np.concatenate([network.gate, network.parent[children]])
    column = np.concatenate([starts[network.variable] + network.value, atom_count + children])
    input_count = np.bincount(gate, minlength=gate_count)
    is_negated = network.weight[find_roots(network)] < 0
    threshold = np.where(is_negated, input_count - network.threshold + 1, network.threshold)
    sign = np.concatenate([np.where(network.positive != is_negated[network.gate], 1, -1), np.ones_like(children)])
    # A conjunction gets a row for each input, as usual.
    is_conjunction = threshold == input_count
    has_own_row = is_conjunction[gate]
    row = np.where(has_own_row, gate_count + np.cumsum(has_own_row) - 1, gate)
    row_gate = np.concatenate([np.arange(gate_count), gate[has_own_row]])
    row_threshold = np.concatenate([np.where(is_conjunction, 0, threshold), np.ones(has_own_row.sum())])
    shape = len(row_gate), column_count
    gate_rows = coo_array((sign, (row, column)), shape) - coo_array(
        (row_threshold, (np.arange(len(row_gate)), atom_count + row_gate)), shape
    )
    ones = np.ones(len(starts) - 1)
    owner = np.repeat(np.arange(len(ones)), np.diff(starts))
    variable_rows = coo_array((np.ones(atom_count), (owner, np.arange(atom_count))), (len(ones), column_count))
    matrix = vstack([variable_rows, gate_rows]).tocsr()
    is_allowed = network.scores > -np.inf
    is_hard = network.weight == np.inf
    cost = np.concatenate([np.where(is_allowed, network.scores, 0), np.where(is_hard, 0, np.abs(network.weight))])
    bounds = np.append(np.zeros(atom_count), is_hard), np.append(is_allowed, np.ones(gate_count))
    solver.addCols(column_count, cost, *bounds, 0, [], [], [])
    solver.changeColsIntegrality(column_count, np.arange(column_count), np.ones(column_count, np.uint8))
    lower = np.append(ones, -np.bincount(row, sign < 0, len(row_gate)))
    upper = np.append(ones, np.full(len(row_gate), np.inf))
    solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    solver.changeObjectiveSense(highspy.ObjSense.kMaximize)


def solve_with_highs(problem: Problem, time_limit: float) -> str:
    """Solve the same ground network, less what the evidence decides, as one integer program."""
    program, evidence, query = problem
    network = program.solver.ground_batch(evidence.batches[0], query, False, 10**8).network
    simplified = simplify_network(network)
    if simplified is None:
        return "infeasible"
    solver = highspy.Highs()
    solver.silent()
    for name, value in {"mip_rel_gap": 0.0, "threads": 1, "time_limit": time_limit}.items():
        solver.setOptionValue(name, value)
    load_textbook_encoding(simplified, solver)
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return "infeasible"
    info = solver.getInfo()
    if info.primal_solution_status != highspy.kSolutionStatusFeasible:
        return "no world found"
    indicators = np.array(solver.getSolution().col_value)[: len(network.scores)]
    score = compute_score(network, (np.flatnonzero(indicators > 0.5) - network.starts[:-1]).astype(np.int32))
    return f"score {score:.2f}, bound {score + info.mip_dual_bound - info.objective_function_value:.2f}"


SOLVERS = {"mlnsrl": solve_with_engine, "HiGHS": solve_with_highs}


def measure_solver(name: str, source: Path | int, time_limit: float) -> str:
    # A small problem loads the compiled code.
    SOLVERS[name](load_problem(100), time_limit)
    problem = load_problem(source)
    start = time.process_time()
    outcome = SOLVERS[name](problem, time_limit)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{seconds:7.2f} s of CPU {megabytes:5} MB  {outcome}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="?", type=Path, help="has a directory of prog.mln, evidence.db, query.db each")
    parser.add_argument("--time-limit", type=float, default=60.0, metavar="SECONDS")
    options = parser.parse_args()
    samples = sorted(path.parent for path in options.samples.glob("*/prog.mln")) if options.samples else []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for source in [*samples, 1_000, 10_000]:
            title = source.name if isinstance(source, Path) else f"smokers, {source}"
            for name in SOLVERS:
                figures = pool.submit(measure_solver, name, source, options.time_limit).result()
                print(f"{title:16}{name:8}{figures}", flush=True)


if __name__ == "__main__":
    main()
