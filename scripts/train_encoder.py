"""Runs one step of encoder_recipe.toml on the directory that prepare_encoder.py wrote. Training resumes if interrupted.

python scripts/train_encoder.py WORK/encoder initial
python scripts/train_encoder.py WORK/encoder label
python scripts/check_encoder_labels.py WORK
python scripts/train_encoder.py WORK/encoder intermediate
python scripts/train_encoder.py WORK/encoder final
python scripts/train_encoder.py WORK/encoder export --output data/encoder
"""

import argparse
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean

import numpy as np
import torch
from prepare_encoder import DERIVED_SUFFIXES, RECIPE
from refit_frame_heads import encode_examples, refit_elements, refit_frames

from mln_srl.encoder.config import SUBWORDS_FILE, TRAINING_DIGESTS_FILE, EncoderConfig
from mln_srl.encoder.session import Encoder
from mln_srl.encoder.subwords import SubwordTokenizer
from mln_srl.training.encoder.batches import Collator, Source
from mln_srl.training.encoder.examples import parse_example, read_example_lines, read_examples, write_examples
from mln_srl.training.encoder.export import export_network
from mln_srl.training.encoder.network import Network
from mln_srl.training.encoder.prediction import complete_example, predict_examples, score_predictions
from mln_srl.training.encoder.pretrained import load_pretrained
from mln_srl.training.encoder.trainer import TrainingSchedule, select_device, train_network


def load_network(directory: Path, layer_count: int, stage: str | None) -> tuple[Network, Collator]:
    """Return the result of `stage`, or the pretrained network if `stage` is None."""
    pretrained = directory / "pretrained"
    config = EncoderConfig.load(pretrained)
    config = replace(config, shape=replace(config.shape, layer_count=layer_count), credits=RECIPE["credits"])
    network = load_pretrained(pretrained, config)
    if stage:
        state = torch.load(directory / f"{stage}-{layer_count}.pt", "cpu", weights_only=True)
        network.load_state_dict(state["network"])
    return network, Collator(config.labels, SubwordTokenizer((pretrained / SUBWORDS_FILE).read_bytes()))


def load_source(directory: Path, name: str, mixture: str) -> Source:
    source = RECIPE["sources"][name]
    is_checked = mixture == "final" and ("labelled" in source or name.endswith(DERIVED_SUFFIXES))
    lines = read_example_lines(directory / ("checked" if is_checked else "gold") / f"{name}.jsonl.xz")
    mean_length = mean(len(parse_example(line).words) for line in lines[:: len(lines) // 500 + 1])
    return Source(lines, source[mixture] / mean_length)


def train_stage(options: argparse.Namespace) -> None:
    stage, directory = options.step, options.directory
    previous_stage = {current: previous for previous, current in pairwise(RECIPE["schedules"])}.get(stage)
    network, collator = load_network(directory, options.layers, previous_stage)
    mixture = "final" if previous_stage else "initial"
    sources = [load_source(directory, name, mixture) for name, source in RECIPE["sources"].items() if mixture in source]
    schedule = TrainingSchedule(**RECIPE["schedules"][stage], max_seconds=options.seconds, loader_count=options.loaders)
    train_network(network, collator, sources, schedule, directory / f"{stage}-{options.layers}.pt")
    for path in sorted((directory / "dev").iterdir()):
        examples = read_examples(path)
        predictions = predict_examples(network, collator, examples, examples[0].frames is not None)
        print(stage, options.layers, path.name, score_predictions(examples, predictions))


def label_sources(options: argparse.Namespace) -> None:
    directory = options.directory
    network, collator = load_network(directory, options.layers, "initial")
    network.to(select_device()).eval()
    (directory / "labelled").mkdir(exist_ok=True)
    for name, source in RECIPE["sources"].items():
        gold_path, path = (directory / kind / f"{name}.jsonl.xz" for kind in ("gold", "labelled"))
        if "labelled" in source and not path.exists():
            lines = read_example_lines(gold_path)
            # The two sides of a parallel corpus get the same sample.
            examples = list(map(parse_example, Random(0).sample(lines, min(source["labelled"], len(lines)))))
            predictions = predict_examples(network, collator, examples, False)
            write_examples(path, map(complete_example, examples, predictions))


def export_encoder(options: argparse.Namespace) -> None:
    """Export the final network, refit FrameNet's weights on the vectors of that export, and export it again."""
    directory = options.directory
    network, _ = load_network(directory, options.layers, "final")
    subwords = (directory / "pretrained" / SUBWORDS_FILE).read_bytes()
    digests = np.load(directory / TRAINING_DIGESTS_FILE)
    export_network(network, subwords, digests, options.output)
    paths = [directory / "gold" / f"{name}.jsonl.xz" for name in RECIPE["framenet_sources"]]
    examples = [example for path in paths for example in read_examples(path) if example.frames]
    batches = list(encode_examples(Encoder(options.output), examples))
    refit_frames(network, batches)
    refit_elements(network, batches)
    export_network(network, subwords, digests, options.output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("step", choices=[*RECIPE["schedules"], "label", "export"])
    parser.add_argument("--layers", type=int, default=RECIPE["layer_count"], help="pretrained layers to keep")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="shorten training to this time")
    parser.add_argument("--loaders", type=int, default=0, help="processes that prepare batches for a GPU")
    parser.add_argument("--output", type=Path, default=Path("data/encoder"), help="where export writes")
    options = parser.parse_args()
    {"label": label_sources, "export": export_encoder}.get(options.step, train_stage)(options)


if __name__ == "__main__":
    main()
