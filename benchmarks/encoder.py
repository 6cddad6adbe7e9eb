"""Measures the encoder: python -m benchmarks.encoder --help"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

import numpy as np

from mln_srl.corpus.reader import read_corpus
from mln_srl.document import Sentence
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.measures import sum_counts
from mln_srl.formats.conllu import read_conllu
from mln_srl.formats.paragraphs import split_paragraphs
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.model import TEMPLATE_FILES, load_model, save_model
from mln_srl.training.config import TrainingConfig
from mln_srl.training.trainer import train_model

PEER = "FacebookAI/xlm-roberta-base"
PEER_SENTENCE_COUNT = 256
PEER_BATCH_SIZE = 8
SENTENCES_PER_PARAGRAPH = 5
ADAPTATION_SIZES = (30, 300, 1000)


def read_treebank(path: Path) -> list[Sentence]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(read_conllu(lines, path.name))


def score_syntax(options: Namespace) -> None:
    """Print LAS, verb lemmas and sentence starts from raw text, on surface tokens and without punctuation.

    A token is matched by its first letter's offset. Of a multiword token, the first word is scored.
    """
    for path in options.treebanks:
        parser = Labeller(LabellerConfig(path.name[:2], preset=options.preset)).parser
        sentences = read_treebank(path)
        text = ""
        offsets = []
        for index, sentence in enumerate(sentences):
            offsets.append(len(text))
            text += sentence.text + (" " if (index + 1) % SENTENCES_PER_PARAGRAPH and options.joined else "\n\n")
        parse = parser.parse(list(split_paragraphs([text], "")))
        counts: Counter[str] = Counter()
        for sentence, offset in zip(sentences, offsets, strict=True):
            owners = list(range(len(sentence.words)))
            for first, last in sentence.multiword_tokens:
                owners[first : last + 1] = [first] * (last + 1 - first)
            starts = [offset + sentence.words[owner].start for owner in owners]
            tokens = (np.searchsorted(parse.start, starts, "right") - 1).tolist()
            counts["sentences"] += 1
            counts["sentence starts"] += tokens[0] in parse.bounds
            for index, (word, token) in enumerate(zip(sentence.words, tokens, strict=True)):
                if word.pos == "PUNCT" or owners[index] != index:
                    continue
                is_aligned = parse.start[token] == starts[index]
                has_relation = parse.label[token].partition(":")[0] == word.label.partition(":")[0]
                counts["words"] += 1
                counts["LAS"] += is_aligned and has_relation and parse.head[token] == tokens[word.head]
                if kind := {"VERB": "verb", "AUX": "verb", "NOUN": "noun"}.get(word.pos):
                    counts[f"{kind}s"] += 1
                    counts[f"{kind} lemmas"] += parse.lemma[token] == word.lemma.lower()
        pairs = ("LAS", "words"), ("verb lemmas", "verbs"), ("noun lemmas", "nouns"), ("sentence starts", "sentences")
        print(path.name, *(f"{name} {100 * counts[name] / counts[total]:.1f}" for name, total in pairs), sep="  ")


def print_scores(title: str, config: LabellerConfig, sentences: list[Sentence]) -> None:
    scores = sum_counts(Evaluator(Labeller(config), sentences).evaluate(attribute_rules=False).by_head).scores
    print(f"{title:<32}", *(f"{name} {scores[name]:.1f}" for name in ("P", "R", "F1")), flush=True)


def score_ablation(options: Namespace) -> None:
    """Print head scores without corrections, with each part of the templates deleted from a copy of the model."""
    sentences = read_corpus([options.corpus])
    labeller = Labeller(LabellerConfig(options.lang))
    variants = {"both": None, "the encoder alone": "+", "the templates alone": "encoder_"}
    for title, removed_marker in variants.items():
        with tempfile.TemporaryDirectory() as directory:
            model = shutil.copytree(labeller.model_directory, Path(directory, "model"))
            for name in TEMPLATE_FILES.values() if removed_marker else ():
                lines = (model / name).read_text(encoding="utf-8").splitlines(True)
                (model / name).write_text("".join(line for line in lines if removed_marker not in line), "utf-8")
            if removed_marker:
                # The remaining scores are on a smaller scale, which the calibration's sharpness restores.
                record = json.loads((model / "model.json").read_bytes())
                record["calibration"]["sharpness"] /= find_encoder_share(labeller, is_encoder=removed_marker == "+")
                (model / "model.json").write_text(json.dumps(record), encoding="utf-8")
            print_scores(title, LabellerConfig(options.lang, model, shipped_rules=False), sentences)


def find_encoder_share(labeller: Labeller, is_encoder: bool) -> float:
    """Return the weight of the encoder's role template, or if not `is_encoder`, what it leaves of 1."""
    tables = labeller.model.weights["learned"].tables(labeller.loader.symbols)
    weight = next(float(table.values[0]) for text, table in tables.items() if "encoder_role" in text)
    return weight if is_encoder else max(1 - weight, 0.2)


def score_adaptation(options: Namespace) -> None:
    """Print head scores on the rest of the corpus, before and after adapting to its first sentences."""
    sentences = read_corpus([options.corpus])
    config = LabellerConfig(options.lang, preset=options.preset)
    labeller = Labeller(config)
    encoder = labeller.encoder_parser and labeller.encoder_parser.path
    training = TrainingConfig(base=load_model(labeller.model_directory), encoder=encoder)
    rest = sentences[max(ADAPTATION_SIZES) :]
    print_scores("not adapted", config, rest)
    for size in ADAPTATION_SIZES:
        with tempfile.TemporaryDirectory() as directory:
            save_model(train_model(labeller.language, sentences[:size], training), Path(directory))
            print_scores(f"adapted on {size}", LabellerConfig(options.lang, Path(directory)), rest)


def time_labelling(options: Namespace) -> None:
    """Print words a second on one core: each preset from file to jsonl, and the bare forward pass of XLM-R base."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    texts = [sentence.text for sentence in read_corpus([options.corpus])]
    word_count = sum(len(text.split()) for text in texts)
    peer_rate = time_peer(texts[:: len(texts) // PEER_SENTENCE_COUNT + 1])
    print(f"{PEER:<32}{peer_rate:8.0f} words/s")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "input.txt")
        path.write_text("\n\n".join(texts), encoding="utf-8")
        for preset in ("accurate", "fast"):
            command = [sys.executable, "-m", "mln_srl", "run", path, "--lang", options.lang, "--preset", preset]
            start = time.perf_counter()
            subprocess.run([*command, "--format", "jsonl"], stdout=subprocess.DEVNULL, check=True)
            rate = word_count / (time.perf_counter() - start)
            print(f"{preset:<32}{rate:8.0f} words/s, loading included: {rate / peer_rate:.1f} times the peer")


def time_peer(texts: list[str]) -> float:
    """Return the words a second of the transformer alone, in torch and float32, on batches of like length."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(PEER)
    model = AutoModel.from_pretrained(PEER).eval()
    texts = sorted(texts, key=lambda text: len(tokenizer(text).input_ids))
    batches = [
        tokenizer(texts[start : start + PEER_BATCH_SIZE], padding=True, return_tensors="pt")
        for start in range(0, len(texts), PEER_BATCH_SIZE)
    ]
    with torch.inference_mode():
        model(**batches[0])
        start = time.perf_counter()
        for batch in batches:
            model(**batch)
    return sum(len(text.split()) for text in texts) / (time.perf_counter() - start)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=["accurate", "fast"], help="for syntax and adaptation")
    commands = parser.add_subparsers(required=True)
    syntax = commands.add_parser("syntax", help="LAS, verb lemmas and sentence starts on gzipped UD treebanks")
    syntax.add_argument("treebanks", nargs="+", type=Path)
    syntax.add_argument("--joined", action="store_true", help="five sentences a paragraph, instead of one")
    syntax.set_defaults(handler=score_syntax)
    handlers = {"ablation": score_ablation, "adaptation": score_adaptation, "speed": time_labelling}
    for name, handler in handlers.items():
        command = commands.add_parser(name, help=handler.__doc__)
        command.add_argument("corpus", type=Path)
        command.add_argument("--lang", default="es")
        command.set_defaults(handler=handler)
    options = parser.parse_args()
    options.handler(options)


if __name__ == "__main__":
    main()
