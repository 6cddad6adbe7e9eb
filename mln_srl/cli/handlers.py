"""The handler of each command. Each imports its module when called, so that `--help` imports nothing heavy."""

from argparse import Namespace


def run_labeller(options: Namespace) -> None:
    from mln_srl.cli import run

    run.run(options)


def prepare_resources(options: Namespace) -> None:
    from mln_srl.cli import run

    run.prepare(options)


def export_layer(options: Namespace) -> None:
    from mln_srl.cli import run

    run.export(options)


def explain_roles(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.explain_roles(options)


def check_files(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.check_files(options)


def init_rules(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.init_rules(options)


def test_rules(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.test_rules(options)


def report_impact(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.report_impact(options)


def suggest_rules(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.suggest_rules(options)


def tune_rules(options: Namespace) -> None:
    from mln_srl.cli import authoring

    authoring.tune_rules(options)


def serve_workbench(options: Namespace) -> None:
    from mln_srl.cli import serve

    serve.serve_workbench(options)


def evaluate_labeller(options: Namespace) -> None:
    from mln_srl.cli import evaluate

    evaluate.evaluate(options)


def train_model(options: Namespace) -> None:
    from mln_srl.cli import train

    train.train(options)


def select_timbl_features(options: Namespace) -> None:
    from mln_srl.cli import train

    train.select_timbl_features(options)


def run_inference(options: Namespace) -> None:
    from mln_srl.cli import engine

    engine.infer(options)


def learn_weights(options: Namespace) -> None:
    from mln_srl.cli import engine

    engine.learn(options)
