"""Times every command, interface, format and language beside spaCy alone: python -m benchmarks.pipeline --help"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import spacy

from benchmarks.clients import read_paragraphs
from mln_srl.formats.registry import OUTPUT_FORMATS
from mln_srl.resources.language import list_languages
from mln_srl.resources.paths import DATA
from mln_srl.runtime.files import get_cache_directory

EXAMPLES = Path(__file__).parents[1] / "examples"
MLNSRL, CLIENT = ("-m", "mln_srl"), ("-m", "benchmarks.clients")
SENTENCE = "La empresa entregó los paquetes el martes."
# TiMBL is timed on less text than the rest.
TIMBL_TOKENS = 10_000


class Run(NamedTuple):
    seconds: float
    megabytes: int
    output: Path


class Benchmark:
    def __init__(self, options: Namespace, directory: Path) -> None:
        self.options, self.directory = options, directory
        self.sizes = [1, options.tokens, 10 * options.tokens]
        self.languages = ["es", *(code for code in list_languages() if code != "es" and getattr(options, code))]

    def write_text(self, code: str, tokens: int) -> Path:
        """The first paragraphs of a language's file, repeated if it is too short. One token is one sentence."""
        path = self.directory / f"{code}-{tokens}.txt"
        if tokens == 1:
            path.write_text((DATA / code / "example.txt").read_text("utf-8").partition(".")[0] + ".", "utf-8")
        elif not path.exists():
            tokenizer, paragraphs = spacy.blank(code).tokenizer, cycle(read_paragraphs(getattr(self.options, code)))
            with path.open("w", encoding="utf-8") as file:
                while tokens > 0:
                    file.write(f"{(paragraph := next(paragraphs))}\n\n")
                    tokens -= len(tokenizer(paragraph))
        return path

    def run_process(self, *arguments: object, cores: int = 1, times: int = 1) -> Run:
        """The fastest of some runs of a whole process. Its memory is that of its largest process."""
        runs, output, allowed = [], self.directory / "output", sorted(os.sched_getaffinity(0))[:cores]
        for _ in range(times):
            with output.open("wb") as file, tempfile.TemporaryFile() as errors:
                start = time.perf_counter()
                process = subprocess.Popen(
                    [sys.executable, *map(str, arguments)],
                    stdout=file,
                    stderr=errors,
                    preexec_fn=lambda: os.sched_setaffinity(0, allowed),
                )
                _, status, usage = os.wait4(process.pid, 0)
                runs.append(Run(time.perf_counter() - start, usage.ru_maxrss // 1024, output))
                if status:
                    errors.seek(0)
                    sys.exit(f"{arguments} failed:\n{errors.read().decode()}")
        return min(runs)

    def print_row(self, title: str, code: str, *arguments: object, cores: int = 1) -> None:
        runs = [
            self.run_process(*arguments, self.write_text(code, n), cores=cores, times=3 if n == 1 else 1)
            for n in self.sizes
        ]
        cells = "".join(f"{run.seconds:9.2f} s" for run in runs)
        print(f"{code}  {title:<28}{cells}{self.sizes[-1] / runs[-1].seconds:9.0f} tokens/s{runs[-1].megabytes:7} MB")

    def time_languages(self) -> None:
        for code in self.languages:
            self.print_row("spaCy without NER", code, *CLIENT, "run_parser", code)
            self.print_row("spaCy's default pipeline", code, *CLIENT, "run_default_pipeline", code)
            self.print_row("run --format jsonl", code, *MLNSRL, "run", "--lang", code, "--format", "jsonl")
            self.print_row("run --preset fast", code, *MLNSRL, "run", "--lang", code, "--format=jsonl", "--preset=fast")
            self.print_row(
                "run --workers 2", code, *MLNSRL, "run", "--lang", code, "--format=jsonl", "--workers=2", cores=2
            )

    def time_formats(self) -> None:
        for name in (name for name in OUTPUT_FORMATS if name != "brat"):
            self.print_row(f"run --format {name}", "es", *MLNSRL, "run", "--lang", "es", "--format", name)

    def time_interfaces(self) -> None:
        for kind in ("run_api", "run_component", "run_http"):
            self.print_row(kind, "es", *CLIENT, kind, "es")
        for code in self.languages:
            self.print_timings(
                f"{code}, a warm sentence: ", "time_warm_sentence", code, self.write_text(code, self.options.tokens)
            )

    def print_timings(self, title: str, *arguments: object, cores: int = 1) -> None:
        for name, seconds in json.loads(self.run_process(*CLIENT, *arguments, cores=cores).output.read_bytes()).items():
            print(f"{title + name:<32}{seconds:9.4f} s")

    def time_commands(self) -> None:
        es, directory, corpus = ("--lang", "es"), self.directory, self.options.corpus
        rules, smokers = ("--rules", EXAMPLES / "payment.mln"), EXAMPLES / "smokers.mln"
        commands: dict[str, tuple[object, ...]] = {
            "--help": (),
            "prepare": es,
            "check": (*es, rules[1]),
            "explain": (*es, "--text", SENTENCE),
            "export": (*es, "--text", SENTENCE, "-o", directory / "exported"),
            "rules init": (directory / "rules",),
            "rules test": es,
            "infer": (smokers, EXAMPLES / "smokers.db", "--query", "Smokes,Cancer"),
            "learn": (smokers, EXAMPLES / "habits.db"),
        }
        on_corpus = {
            "evaluate": (),
            "evaluate, after a rule edit": rules,
            "rules impact": (),
            "rules suggest": (),
            "rules tune": rules,
            "train": ("-o", directory / "model"),
            "features": ("--sample", 500, "--folds", 2),
        }
        commands |= {title: (corpus, *es, *options) for title, options in on_corpus.items() if corpus}
        # The first evaluation must not find the corpus labelled already, nor `learn` wait for the compiler.
        shutil.rmtree(get_cache_directory() / "trials", ignore_errors=True)
        self.run_process(*MLNSRL, "learn", *commands["learn"])
        for title, arguments in commands.items():
            run = self.run_process(*MLNSRL, *title.partition(",")[0].split(), *arguments, cores=2)
            print(f"{title:<32}{run.seconds:9.2f} s{run.megabytes:7} MB")
        if corpus:
            self.print_timings("", "time_rescoring", "es", corpus, cores=2)

    def time_layers(self) -> None:
        if self.options.timbl:
            text = self.write_text("es", TIMBL_TOKENS)
            self.print_timings(
                "first layer: ", "time_first_layers", "es", text, self.options.timbl, cores=len(os.sched_getaffinity(0))
            )


def main() -> None:
    parts = [name.removeprefix("time_") for name in vars(Benchmark) if name.startswith("time_")]
    parser = ArgumentParser(description=__doc__)
    for code in list_languages():
        parser.add_argument(f"--{code}", type=Path, required=code == "es", help="text, with blank lines in it")
    parser.add_argument("--corpus", type=Path, help="a Spanish corpus, for the commands that need one")
    parser.add_argument("--timbl", type=Path, help="a Spanish model of that learner")
    parser.add_argument("--tokens", type=int, default=50_000, help="of the middle size; the large has ten times that")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(options, Path(directory))
        benchmark.run_process(*MLNSRL, "prepare")
        print(f"{'':<32}{'a sentence':>11}{benchmark.sizes[1]:11,}{benchmark.sizes[2]:11,} tokens")
        for name in options.only:
            getattr(benchmark, f"time_{name}")()


if __name__ == "__main__":
    main()
