"""The command that starts the workbench."""

import gc
from argparse import Namespace
from pathlib import Path

from mln_srl.cli.evaluate import create_evaluator
from mln_srl.cli.options import build_config
from mln_srl.corpus.reader import list_corpus_files
from mln_srl.errors import UserError
from mln_srl.formats.input_files import expand_input_paths
from mln_srl.formats.sources import InputOptions, read_units
from mln_srl.jobs.error_log import ErrorLog
from mln_srl.runtime.atomic_write import reject_overwriting_input
from mln_srl.workbench.corpus_file import CorpusFile
from mln_srl.workbench.rule_files import RuleFiles
from mln_srl.workbench.service import WorkbenchService

# One rescoring allocates about this many objects, nearly all of which reference counting frees.
GC_ALLOCATION_THRESHOLD = 200_000


def serve_workbench(options: Namespace) -> None:
    """Run `mlnsrl serve` with the parsed `options`."""
    try:
        from mln_srl.workbench.server import open_listener, run_server
    except ModuleNotFoundError as error:
        raise UserError(f"The workbench needs {error.name}. In the clone, run: pip install '.[serve]'") from None
    # The port is checked before the corpora are parsed, which may take minutes.
    with open_listener(options.port) as listener:
        service = create_service(options)
        tune_garbage_collector()
        run_server(service, listener, not options.no_browser)


def tune_garbage_collector() -> None:
    """Keep the collector from scanning the models and the corpus, which took a third of the time of a rescoring."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)


def create_service(options: Namespace) -> WorkbenchService:
    """Return the service for the parsed `options` of `mlnsrl serve`. Raises `UserError` if one is invalid."""
    if options.annotate and not options.output:
        raise UserError("--annotate needs -o CORPUS.jsonl, the file that accepted sentences are saved to.")
    log = ErrorLog()
    documents = expand_input_paths(options.annotate, log.report)
    input_options = InputOptions(options.encoding, options.input, options.field, options.lines)
    corpus = None
    if options.output:
        # The accepted sentences are scored anyway, and must not count twice.
        corpora = [path for path in options.corpora if path.resolve() != options.output.resolve()]
        options = Namespace(**vars(options) | {"corpora": corpora})
        reject_overwriting_input(options.output, [*map(Path, documents), *list_corpus_files(corpora)])
        corpus = CorpusFile(options.output)
    rule_files = RuleFiles(build_config(options))
    evaluator = create_evaluator(options, rule_files.base_labeller) if options.corpora else None
    service = WorkbenchService(rule_files, evaluator, corpus)
    if documents:
        service.add_units((unit for name in documents for unit in read_units(name, input_options, log.report)), {})
    return service
