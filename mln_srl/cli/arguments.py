"""The commands and their options."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mln_srl.cli import handlers
from mln_srl.first_layer import LEARNERS
from mln_srl.formats.registry import INPUT_FORMATS, OUTPUT_FORMATS

CORPUS_HELP = (
    "AnCora, TIGER/SALSA or FrameNet XML, CoNLL-2009, CoNLL-U, brat or jsonl, in files, gzip, zip or directories"
)
LAYERS = ["predicate", "frame", "learned", "assign", "role"]
GIVEN = ["syntax", "predicates", "frames", "spans"]


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"mlnsrl {version('mlnsrl')}")
        parser.exit()


def build_parser() -> ArgumentParser:
    """Return the parser of the command line. The parsed options hold the command in `handler`."""
    parser = ArgumentParser(prog="mlnsrl", description="Says who did what to whom.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add_commands in (_add_labelling_commands, _add_authoring_commands, _add_corpus_commands, _add_engine_commands):
        add_commands(commands)
    return parser


def _add_command(commands: Any, name: str, handler: Callable[[Namespace], None] | None, summary: str) -> ArgumentParser:
    description = f"{summary[0].upper()}{summary[1:]}."
    command: ArgumentParser = commands.add_parser(name, help=summary, description=description)
    command.set_defaults(handler=handler)
    return command


def _add_labelling_commands(commands: Any) -> None:
    run = _add_command(commands, "run", handlers.run_labeller, "label text")
    run.add_argument(
        "files", nargs="*", metavar="FILE", help="a file or a directory; - or nothing is the standard input"
    )
    run.add_argument("--text", help="label this text instead of files")
    _add_labeller_options(run)
    _add_input_options(run)
    group = run.add_argument_group("output")
    group.add_argument("--format", choices=list(OUTPUT_FORMATS), help="(default: table, or jsonl with --output-dir)")
    group.add_argument(
        "--all-frames", action="store_true", help="in the table, also show the noun frames that have no argument"
    )
    _add_output_option(group)
    group.add_argument("--output-dir", type=Path, metavar="DIR", help="write a result for each document; resumes")
    group = run.add_argument_group("scale")
    group.add_argument("--workers", type=int, default=1, metavar="N", help="processes to label with (default: 1)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="label on the workers of this Dask scheduler")

    prepare = _add_command(
        commands, "prepare", handlers.prepare_resources, "fetch and compile all that labelling needs, for use offline"
    )
    prepare.add_argument("--lang", action="append", metavar="L", help="may repeat (default: all)")
    _add_preset_option(prepare, "both")


def _add_authoring_commands(commands: Any) -> None:
    explain = _add_command(
        commands, "explain", handlers.explain_roles, "show why each candidate of a text gets its role"
    )
    explain.add_argument("--text", required=True, help="a sentence or a few")
    explain.add_argument("--word", help="only the candidates that this word heads")
    explain.add_argument("--why-not", action="append", default=[], metavar="ROLE", help="weigh this role too")
    explain.add_argument("--rule", action="append", default=[], metavar="FILE:LINE", help="say why it did not fire")
    explain.add_argument("--all", action="store_true", help="list every fact and every weight")
    _add_format_option(explain)
    _add_labeller_options(explain)

    check = _add_command(commands, "check", handlers.check_files, "find the errors in rule, grammar and lexicon files")
    check.add_argument("files", nargs="+", type=Path, metavar="FILE", help="or a directory from `rules init`")
    _add_language_option(check)
    check.add_argument("--model", type=Path, metavar="DIR", help="a model with roles or frames of its own")

    rules = _add_command(commands, "rules", None, "work on corrections").add_subparsers(required=True, metavar="ACTION")
    init = _add_command(rules, "init", handlers.init_rules, "copy the shipped rules and grammars out for editing")
    init.add_argument("directory", type=Path, metavar="DIR")
    _add_labeller_options(
        _add_command(rules, "test", handlers.test_rules, "run the examples that stand in comments above rules")
    )
    impact = _add_evaluation_options(
        _add_command(rules, "impact", handlers.report_impact, "show what each rule fixes and breaks on a corpus")
    )
    impact.add_argument("--examples", type=_parse_count, default=2, metavar="N", help="of each kind (default: 2)")
    _add_format_option(impact)
    suggest = _add_evaluation_options(
        _add_command(rules, "suggest", handlers.suggest_rules, "mine corrections from the errors on a corpus")
    )
    suggest.add_argument("--most", type=_parse_count, default=10, metavar="N", help="rules to print (default: 10)")
    _add_evaluation_options(
        _add_command(rules, "tune", handlers.tune_rules, "propose weights for corrections, as a diff")
    )

    serve = _add_evaluation_options(
        _add_command(
            commands, "serve", handlers.serve_workbench, "open the workbench, a local page for rules and annotation"
        ),
        "*",
    )
    serve.add_argument("--annotate", nargs="+", default=[], metavar="DOCUMENT", help="raw text to turn into a corpus")
    serve.add_argument("-o", "--output", type=Path, metavar="FILE", help="the jsonl corpus of accepted sentences")
    _add_input_options(serve)
    serve.add_argument(
        "--port", type=_parse_port, default=8377, metavar="N", help="0 takes any free one (default: 8377)"
    )
    serve.add_argument("--no-browser", action="store_true", help="only print the address")


def _add_corpus_commands(commands: Any) -> None:
    evaluate = _add_evaluation_options(
        _add_command(commands, "evaluate", handlers.evaluate_labeller, "label an annotated corpus and score the result")
    )
    _add_format_option(evaluate, "html")
    _add_output_option(evaluate)
    evaluate.add_argument(
        "--baseline", metavar="RULES", help="compare with none, shipped, a rule file or a rules directory"
    )
    evaluate.add_argument("--flait", action="store_true", help="add FLaIT's three runs, with and without corrections")
    evaluate.add_argument(
        "--fail-under",
        type=_parse_minimum_score,
        action="append",
        default=[],
        metavar="SCORE=N",
        help="such as P=85 or span.F1=70",
    )

    train = _add_training_options(
        _add_command(commands, "train", handlers.train_model, "learn a model from annotated text"), False
    )
    train.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the model's directory")
    train.add_argument("--learner", choices=LEARNERS, default="mln", help="(default: mln)")
    train.add_argument(
        "--from", dest="base", metavar="L|DIR", help="adapt this language's shipped model, or this model"
    )
    train.add_argument(
        "--encoder-epochs", type=_parse_count, metavar="N", help="also fine-tune the encoder, with N passes; resumes"
    )
    train.add_argument(
        "--no-precision-table",
        action="store_true",
        help="make the model refuse --precision, for a corpus that is unlike the text to label",
    )
    train.add_argument(
        "--max-encoder-weight",
        type=_parse_weight,
        default=float("inf"),
        metavar="W",
        help="limit the weight of the encoder's evidence, for a corpus that is easier for it than the text to label",
    )
    train.add_argument("--credit", action="append", default=[], metavar="TEXT", help="who made the corpus")

    features = _add_training_options(
        _add_command(commands, "features", handlers.select_timbl_features, "choose TiMBL's features by hill climbing"),
        True,
    )
    features.add_argument("--task", choices=["roles", "classes"], default="roles", help="(default: roles)")
    features.add_argument(
        "--method", choices=["forward", "bidirectional"], default="forward", help="(default: forward)"
    )
    features.add_argument(
        "--folds", type=_parse_count, default=10, metavar="K", help="of cross-validation (default: 10)"
    )
    features.add_argument(
        "--sample", type=_parse_count, default=3000, metavar="N", help="instances to use (default: 3000)"
    )
    _add_output_option(features)


def _add_engine_commands(commands: Any) -> None:
    infer = _add_program_arguments(
        _add_command(commands, "infer", handlers.run_inference, "answer a query on any Markov logic program")
    )
    query = infer.add_mutually_exclusive_group(required=True)
    query.add_argument("--query", metavar="P,Q", help="the predicates to infer, or atoms such as 'likes(x, Ann)'")
    query.add_argument("--query-file", type=Path, metavar="FILE", help="a file of such atoms, as for Tuffy")
    infer.add_argument("--map", action="store_true", help="give the most probable world instead of probabilities")
    infer.add_argument("--open-world", action="store_true", help="what the evidence omits is unknown, not false")
    _add_format_option(infer)
    infer.add_argument("--time-limit", type=float, metavar="SECONDS", help="(default: 300 for sampling, none for MAP)")
    infer.add_argument("--tolerance", type=float, metavar="E", help="the largest standard error (default: 0.005)")
    infer.add_argument("--rounds", type=int, metavar="N", help="the sampler's minimum sample count (default: 5000)")
    infer.add_argument("--seed", type=int, default=0, metavar="N", help="of the sampler (default: 0)")

    learn = _add_program_arguments(
        _add_command(commands, "learn", handlers.learn_weights, "learn the weights of any Markov logic program")
    )
    learn.add_argument("--query", metavar="P,Q", help="the predicates to predict from the others (default: all)")
    learn.add_argument("--prior", type=float, metavar="SD", help="the standard deviation of weights (default: 10)")
    _add_output_option(learn)

    export = _add_command(
        commands, "export", handlers.export_layer, "write one layer's problem for a text as files that pracmln loads"
    )
    export.add_argument("--text", required=True, help="the sentence")
    export.add_argument("--layer", choices=LAYERS, default="learned", help="what is inferred (default: learned)")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="NAME", help="write NAME.mln and NAME.db")
    _add_labeller_options(export)


def _parse_count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _parse_weight(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise ArgumentTypeError(f"expected a positive number such as 0.2, got {text!r}")
    return float(text)


def _parse_port(text: str) -> int:
    if _parse_count(text) > 65_535:
        raise ArgumentTypeError("a port is at most 65535")
    return int(text)


def _parse_given(text: str) -> list[str]:
    if set(names := [name.strip() for name in text.split(",")]) - set(GIVEN):
        raise ArgumentTypeError(f"choose from {','.join(GIVEN)}")
    return names


def _parse_minimum_score(text: str) -> tuple[str, str, float]:
    if not (match := re.fullmatch(r"(?:(?:(head|span|predicates|frames)\.)?(P|R|F1|F0\.5)=)?(\d+(?:\.\d+)?)", text)):
        raise ArgumentTypeError("give a number for F1 by head, or a score and a number: P=85, span.F1=70")
    return match[1] or "head", match[2] or "F1", float(match[3])


def _add_input_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("input")
    group.add_argument("--input", choices=list(INPUT_FORMATS), help="(default: by the file's name)")
    group.add_argument(
        "--field", default="text", metavar="NAME", help="the field of jsonl, json or csv to label (default: text)"
    )
    group.add_argument("--lines", action="store_true", help="every line end ends a sentence")
    group.add_argument("--encoding", default="utf-8", help="(default: utf-8)")


def _add_output_option(command: Any) -> None:
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="write here instead of the standard output")


def _add_format_option(command: ArgumentParser, *extra_formats: str) -> None:
    command.add_argument("--format", choices=["text", "json", *extra_formats], default="text", help="(default: text)")


def _add_language_option(command: Any, required: bool = True) -> None:
    command.add_argument(
        "--lang", required=required, metavar="L", help="the language: es, ca, it, or one in --rules-dir"
    )
    description = "the roles and frames (default: the model's; ancora for es and ca, framenet for it)"
    command.add_argument("--scheme", choices=["ancora", "framenet"], help=description)


def _add_program_arguments(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("program", type=Path, metavar="PROGRAM.mln", help="in Alchemy's, pracmln's or Tuffy's style")
    command.add_argument("evidence", type=Path, nargs="+", metavar="EVIDENCE.db", help="each holds one or more worlds")
    return command


def _add_corpus_options(command: ArgumentParser, nargs: str, given: list[str]) -> None:
    command.add_argument("corpora", nargs=nargs, type=Path, metavar="CORPUS", help=CORPUS_HELP)
    command.add_argument(
        "--given", type=_parse_given, default=[], metavar="WHAT", help=f"take from it: {','.join(given)}"
    )


def _add_evaluation_options(command: ArgumentParser, nargs: str = "+") -> ArgumentParser:
    _add_corpus_options(command, nargs, GIVEN)
    command.add_argument("--targets-only", action="store_true", help="it marks only some predicates, as Italian's do")
    _add_labeller_options(command)
    return command


def _add_training_options(command: ArgumentParser, requires_language: bool) -> ArgumentParser:
    _add_corpus_options(command, "+", GIVEN[:2])
    _add_language_option(command, requires_language)
    _add_preset_option(command)
    command.add_argument("--sentences", type=_parse_count, metavar="N", help="use only the first N")
    command.add_argument(
        "--rules-dir", type=Path, metavar="DIR", help="templates from a directory that `rules init` made"
    )
    command.add_argument("--timbl", metavar="SETTINGS", help="write --timbl='-a0 -mJ -w1 -k11 -dIL -L1' (the default)")
    command.add_argument("--features", type=Path, metavar="FILE", help="TiMBL's features (default: the shipped file)")
    return command


def _add_preset_option(command: Any, default: str = "accurate") -> None:
    description = f"accurate parses with the encoder, and fast with spaCy (default: {default})"
    command.add_argument("--preset", choices=["accurate", "fast"], help=description)


def _add_labeller_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("labeller")
    _add_language_option(group)
    files: dict[str, Any] = {"type": Path, "action": "append", "default": [], "metavar": "FILE"}
    group.add_argument("--rules", **files, help="add a file of corrections; may repeat")
    group.add_argument("--no-rules", action="store_true", help="leave out the shipped corrections")
    group.add_argument("--rules-dir", type=Path, metavar="DIR", help="run from a directory that `rules init` made")
    group.add_argument("--grammar", type=Path, metavar="FILE", help="a phrase grammar (default: the shipped one)")
    group.add_argument("--lexicon", **files, help="set lemmas, abbreviations and the frames of words; may repeat")
    group.add_argument("--precision", type=float, metavar="PERCENT", help="keep only the roles that reach it")
    _add_preset_option(group)
    group.add_argument("--model", type=Path, metavar="DIR", help="a trained model (default: the shipped one)")
    group.add_argument("--parser", metavar="PIPELINE", help="the name or directory of another spaCy pipeline")
