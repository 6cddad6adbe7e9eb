"""What a user's own program would do with a text: python -m benchmarks.clients KIND LANG FILE [MODEL]

Each kind imports only what it needs, since `benchmarks.pipeline` times the whole process.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REQUEST_CHARACTERS = 100_000
WARM_SENTENCES = 200


def read_paragraphs(path: Path) -> list[str]:
    return [text for text in path.read_text(encoding="utf-8").split("\n\n") if text.strip()]


def load_spacy(language: str, *excluded: str) -> Any:
    import spacy

    from mln_srl.resources.language import load_language
    from mln_srl.syntax.download import find_parser_directory

    return spacy.load(find_parser_directory(load_language(language), None), exclude=excluded)


def run_parser(language: str, path: Path) -> None:
    deque(load_spacy(language, "ner").pipe(read_paragraphs(path)), 0)


def run_default_pipeline(language: str, path: Path) -> None:
    deque(load_spacy(language).pipe(read_paragraphs(path)), 0)


def run_component(language: str, path: Path) -> None:
    nlp = load_spacy(language, "ner")
    nlp.add_pipe("mlnsrl")
    deque(nlp.pipe(read_paragraphs(path)), 0)


def run_api(language: str, path: Path) -> None:
    import mln_srl

    deque(mln_srl.load(language).pipe(read_paragraphs(path)), 0)


@contextmanager
def start_server(*arguments: object) -> Iterator[Callable[[str, object], object]]:
    import httpx

    command = [sys.executable, "-m", "mln_srl", "serve", *map(str, arguments), "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            lines = server.stderr or []
            address, key = next(result for line in lines if (result := re.search(r"(http://\S+)#(\S+)", line))).groups()
            with httpx.Client(base_url=address, headers={"x-key": key}, timeout=None, trust_env=False) as client:
                yield lambda route, body: client.post(route, json=body).raise_for_status().json()
        finally:
            server.terminate()


def run_http(language: str, path: Path) -> None:
    from mln_srl.runtime.batching import iter_batches

    with start_server("--lang", language) as post:
        for batch in iter_batches(read_paragraphs(path), REQUEST_CHARACTERS, len):
            post("/api/label", {"text": "\n\n".join(batch)})


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_warm_sentence(language: str, path: Path) -> dict[str, float]:
    """The median sentence, given alone."""
    import mln_srl

    nlp, labeller = load_spacy(language, "ner"), mln_srl.load(language)
    sentences = [sentence.text for sentence in labeller(path.read_text(encoding="utf-8")[: 300 * WARM_SENTENCES])]
    with start_server("--lang", language) as post:
        interfaces = {"spaCy": nlp, "API": labeller, "HTTP": lambda text: post("/api/label", {"text": text})}
        times = [
            [measure_seconds(interface, text) for interface in interfaces.values()]
            for text in sentences[:WARM_SENTENCES]
        ]
    return dict(zip(interfaces, map(statistics.median, zip(*times, strict=True)), strict=True))


def time_rescoring(language: str, corpus: Path) -> dict[str, float]:
    rules = {
        "role": 'dep(p, a, OBL) ^ prep(a, "con") => assign(p, a, "argM-ins")',
        "frame": 'lemma(p, "hacer") => frame(p, A22)',
        "predicate": 'lemma(p, "tener") => !predicate(p)',
    }
    with start_server(corpus, "--lang", language, "--rules", "draft.mln") as post:
        return {
            f"workbench, a {kind} rule rescored": statistics.median(
                measure_seconds(post, "/bench/score", {"drafts": {"draft.mln": f"{weight} {rule}"}})
                for weight in range(14, 21)
            )
            for kind, rule in rules.items()
        }


def time_first_layers(language: str, path: Path, model: str) -> dict[str, float]:
    """Frames and roles by each first layer, from the facts of the same text."""
    from mln_srl.formats.paragraphs import split_paragraphs
    from mln_srl.pipeline.labeller import Labeller, LabellerConfig

    result = {}
    for name, directory in {"templates": None, "TiMBL": Path(model)}.items():
        labeller = Labeller(LabellerConfig(language, directory, preset=None if directory else "fast"))
        list(labeller.label(split_paragraphs(read_paragraphs(path)[:1], "")))
        analysis = labeller.analyze_parse(
            labeller.parser.parse(list(split_paragraphs([path.read_text(encoding="utf-8")], "")))
        )
        layer = labeller.learned_layers[1]
        result[name] = sum(
            measure_seconds(step, analysis.parse, analysis.facts)
            for step in (layer.predict_frames, layer.predict_roles)
        )
    return result


if __name__ == "__main__":
    kind, code, file, *arguments = sys.argv[1:]
    print(json.dumps(globals()[kind](code, Path(file), *arguments)))
