"""The commands for rule authors."""

import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from mln_srl.authoring import examples, explanation, impact, mining, rules_directory, tuning
from mln_srl.authoring.narration import format_explanation
from mln_srl.cli.evaluate import create_evaluator
from mln_srl.cli.options import create_labeller, split_text_option
from mln_srl.errors import SourceError, UserError
from mln_srl.logic.language.program import Rule
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.paths import get_display_name, is_shipped
from mln_srl.runtime.progress import print_message


def check_files(options: Namespace) -> None:
    """Run `mlnsrl check` with the parsed `options`."""
    directories = [path for path in options.files if path.is_dir()]
    files = [path for path in options.files if not path.is_dir()]
    for directory in directories or [None]:
        labeller = Labeller(
            LabellerConfig(options.lang, options.model, shipped_rules=False, rules_dir=directory, scheme=options.scheme)
        )
        if directory:
            names = sorted({path.name for path in directory.rglob("*") if path.suffix in (".mln", ".txt")})
            files += [
                path for name in names if name != "example.txt" for path in labeller.language.find_rule_files(name)
            ]
            files.append(labeller.grammar_file)
    rules_directory.check_files(labeller, files)
    print_message(f"No errors in {len(files)} {'file' if len(files) == 1 else 'files'}.")


def explain_roles(options: Namespace) -> None:
    """Run `mlnsrl explain` with the parsed `options`."""
    labeller = create_labeller(options)
    rules = _find_rules(labeller, list(options.rules))
    for location in options.rule:
        matches = [rule for rule in labeller.list_rules() if f"/{rule.location}".endswith(f"/{location}")]
        if not matches:
            raise UserError(f"No rule starts at {location}. Name one as file:line, as `decided_by` does.")
        rules += matches
    paragraphs = list(split_text_option(options.text))
    sentences = explanation.explain_paragraphs(labeller, paragraphs, options.why_not, list(dict.fromkeys(rules)))
    if options.format == "json":
        print(_format_json(sentences))
    else:
        print(format_explanation(sentences, options.word, options.all))


def init_rules(options: Namespace) -> None:
    """Run `mlnsrl rules init` with the parsed `options`."""
    rules_directory.copy_rules(options.directory)
    print_message(f"Copied the rules and grammars. To run from them, give --rules-dir {options.directory}")


def test_rules(options: Namespace) -> None:
    """Run `mlnsrl rules test` with the parsed `options`."""
    labeller = create_labeller(options)
    files = _select_user_files([*labeller.corrections.program.files, *labeller.events.program.files])
    all_examples = examples.read_examples(labeller, files)
    scopes = None, labeller.language.code, labeller.language.scheme
    rule_examples = [example for example in all_examples if example.language in scopes]
    if failures := list(examples.run_examples(labeller, rule_examples)):
        raise UserError(f"{len(failures)} of {len(rule_examples)} examples fail.\n{SourceError(failures)}")
    tested_rules = {rule for example in all_examples for rule in example.rules}
    names = set(map(get_display_name, files))
    untested_count = sum(rule.location.file in names and rule not in tested_rules for rule in labeller.list_rules())
    print(f"Examples that pass: {len(rule_examples)}. Rules without one: {untested_count}.")


def report_impact(options: Namespace) -> None:
    """Run `mlnsrl rules impact` with the parsed `options`."""
    labeller = create_labeller(options)
    rules = _find_rules(labeller, _find_user_files(labeller))
    records = impact.measure_impact(create_evaluator(options, labeller), rules, options.examples)
    if options.format == "json":
        print(_format_json(records))
    else:
        print("\n".join(impact.format_impacts(records)))


def suggest_rules(options: Namespace) -> None:
    """Run `mlnsrl rules suggest` with the parsed `options`."""
    rule_count = 0
    for text in mining.suggest_rules(create_evaluator(options, create_labeller(options)), options.most):
        print(text, flush=True)
        rule_count += 1
    print_message(f"Rules that help on both the mined and the held-out sentences: {rule_count}.")


def tune_rules(options: Namespace) -> None:
    """Run `mlnsrl rules tune` with the parsed `options`."""
    labeller = create_labeller(options)
    files = _find_user_files(labeller)
    weights = tuning.tune_weights(create_evaluator(options, labeller), _find_rules(labeller, files))
    sys.stdout.writelines(tuning.format_weight_diff(files, weights))


def _find_user_files(labeller: Labeller) -> list[Path]:
    """Return the user's files of corrections, or the shipped ones if there are none."""
    return _select_user_files(labeller.corrections.program.files)


def _format_json(records: object) -> str:
    return msgspec.json.format(msgspec.json.encode(records), indent=0).decode()


def _select_user_files(files: list[Path]) -> list[Path]:
    return [path for path in files if not is_shipped(path)] or files


def _find_rules(labeller: Labeller, files: list[Path]) -> list[Rule]:
    names = set(map(get_display_name, files))
    return [rule for rule in labeller.corrections.program.rules if rule.location.file in names]
