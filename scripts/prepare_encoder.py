"""Converts the corpora to the encoder's examples, and prunes the pretrained model.

    python scripts/prepare_encoder.py CORPORA WORK

CORPORA holds es/, it/, ud/ and raw/. WORK holds what `make corpora` wrote, and receives encoder/.
One document in 16 is held out, so that the templates and the calibration can be fitted on unseen sentences.
"""

import argparse
import gc
import gzip
import re
import tomllib
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from remove_near_duplicates import remove_near_duplicates

from mln_srl.corpus.gold_document import rename_legacy_frames
from mln_srl.corpus.reader import read_corpus
from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.encoder.config import TRAINING_DIGESTS_FILE
from mln_srl.encoder.digests import compute_sentence_digest
from mln_srl.formats.conllu import read_conllu
from mln_srl.resources.language import load_language
from mln_srl.runtime.progress import print_message
from mln_srl.syntax.encoder_parser import tokenize_text
from mln_srl.syntax.tokenizer import Tokenizer, Tokens
from mln_srl.training.encoder.conversion import convert_sentence
from mln_srl.training.encoder.examples import Example, read_examples, write_examples
from mln_srl.training.encoder.labels import collect_labels
from mln_srl.training.encoder.pretrained import prune_pretrained

RECIPE = tomllib.loads(Path(__file__).with_name("encoder_recipe.toml").read_text(encoding="utf-8"))
HELD_OUT_ONE_IN = 16
# In a corpus that names no documents, this many consecutive sentences count as one.
DOCUMENT_SIZE = 20
ANCORA_LAYERS = ("verbs", "nouns")
# Of the sources that check_encoder_labels.py writes.
DERIVED_SUFFIXES = ("-inflected", "-synthetic")


@cache
def create_tokenizer(code: str) -> Callable[[str], Tokens]:
    language = load_language(code)
    return partial(tokenize_text, Tokenizer(language.tokenizer), language)


def read_lines(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode().split("\n")[:-1]


def read_treebanks(paths: Iterable[Path]) -> list[Sentence]:
    return [sentence for path in sorted(paths) for sentence in read_conllu(read_lines(path), path.name)]


def remove_held_out(sentences: Sequence[Sentence], documents: Iterable[str]) -> list[Sentence]:
    pairs = zip(sentences, documents, strict=True)
    return [sentence for sentence, document in pairs if zlib.crc32(document.encode()) % HELD_OUT_ONE_IN]


def remove_held_out_runs(sentences: Sequence[Sentence]) -> list[Sentence]:
    return remove_held_out(sentences, (str(index // DOCUMENT_SIZE) for index in range(len(sentences))))


def read_translation(path: Path) -> list[Sentence]:
    """Return a translation of AnCora, without the documents that the original holds out."""
    documents = (re.search(r'"source": "([^"]*)"', line)[1] for line in read_lines(path))
    return remove_held_out(read_corpus([path], nouns=True), documents)


def add_trees(sentences: Iterable[Sentence], treebank: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield each sentence's frames on the text and tree of the same sentence in `treebank`, where it has one."""
    trees = {compute_sentence_digest(tree.text): tree for tree in treebank}
    for sentence in sentences:
        tree = trees.get(compute_sentence_digest(sentence.text))
        yield replace(tree, frames=move_frames(sentence, tree.text)) if tree else sentence


def move_frames(sentence: Sentence, text: str) -> list[Frame]:
    """Return the frames of `sentence` with offsets into `text`, which differs only in spacing and punctuation."""
    source_offsets = [offset for offset, character in enumerate(sentence.text) if character.isalnum()]
    offsets = [offset for offset, character in enumerate(text) if character.isalnum()]

    def move_span(span: Span) -> Span:
        first = min(bisect_left(source_offsets, span.start), len(offsets) - 1)
        end = offsets[max(bisect_left(source_offsets, span.end) - 1, first)] + 1
        percent = re.match(r" ?%", text[end:]) if sentence.slice(span).endswith("%") else None
        return Span(offsets[first], end + (percent.end() if percent else 0))

    return [
        replace(
            frame,
            predicate=move_span(frame.predicate),
            arguments=[Argument(argument.role, move_span(argument.span)) for argument in frame.arguments],
        )
        for frame in sentence.frames
    ]


def wrap_texts(texts: Iterable[str]) -> list[Sentence]:
    return [Sentence("", 0, text) for text in texts]


class Corpora:
    """Each method is named after a source of the recipe or an evaluation set, and returns its sentences and layers."""

    def __init__(self, corpora: Path, work: Path) -> None:
        self.corpora = corpora
        self.work = work

    def read(self, name: str) -> tuple[Sequence[Sentence], Sequence[str]]:
        """Return the sentences of the source or evaluation set `name`, and the target layers that they annotate."""
        ud, raw, work = self.corpora / "ud", self.corpora / "raw", self.work
        match name:
            case "es-ancora" | "es-dev":
                split = "dev" if name == "es-dev" else "train"
                sentences = read_corpus([self.corpora / f"es/ancora-{split}.zip"], nouns=True)
                if split == "train":
                    sentences = remove_held_out(sentences, (Path(sentence.source).name for sentence in sentences))
                return list(add_trees(sentences, read_treebanks(ud.glob("es_ancora-*")))), ANCORA_LAYERS
            case "ca-ancora":
                return remove_held_out_runs(read_treebanks(ud.glob("ca_ancora-ud-train*"))), ["verbs"]
            case "ca-dev":
                return read_treebanks(ud.glob("ca_ancora-ud-dev*")), ["verbs"]
            case "es-gsd":
                return read_treebanks(ud.glob("es_gsd-ud-train*")), []
            case "es-coser" | "it-parlamint":
                return read_treebanks(ud.glob(f"{name.replace('-', '_')}-*")), []
            case "it-treebanks":
                names = "markit", "twittiro", "pud", "valico"
                return read_treebanks(path for treebank in names for path in ud.glob(f"it_{treebank}-*")), []
            case "it-dev":
                return read_treebanks(ud.glob("it_isdt-ud-dev*")), []
            case "ca-translated":
                sentences = read_translation(work / "ancora-ca.jsonl")
                return remove_near_duplicates(sentences, self.read("ca-dev")[0]), ANCORA_LAYERS
            case "it-translated":
                return read_translation(work / "ancora-it.jsonl"), ANCORA_LAYERS
            case "it-translated-dev":
                return read_corpus([work / "ancora-it-dev.jsonl"], nouns=True), ANCORA_LAYERS
            case "it-framenet":
                return remove_held_out_runs(read_corpus([work / "framenet-it.jsonl"])), ["frames"]
            case "es-frames" | "it-frames":
                return self._read_frames(f"{name[:2]}/any-language-frames-train.jsonl"), ["frames"]
            case "it-frames-dev":
                return self._read_frames("it/multiberkeley-dev.jsonl"), ["frames"]
            case "es-raw" | "ca-raw" | "it-raw":
                paths = [raw / f"common-voice-{name[:2]}.txt.gz", *sorted(work.glob(f"[ct]*-??-{name[:2]}.txt"))]
                return wrap_texts(dict.fromkeys(chain.from_iterable(map(read_lines, paths)))), []
            case "it-parallel" | "es-parallel":
                rows = [line.split("\t") for line in read_lines(raw / "tatoeba-ita-spa.tsv.gz")]
                return wrap_texts(row[("it", "es").index(name[:2])] for row in rows), []
            case "it-commands":
                rows = [line.split("\t") for line in read_lines(raw / "tatoeba-eng-ita.tsv.gz")]
                commands = (row[1] for row in rows if re.match(RECIPE["english_command"], row[0]) and "?" not in row[0])
                return wrap_texts(dict.fromkeys(commands)), []
        raise ValueError(f"{name} is not a source")

    def _read_frames(self, name: str) -> Sequence[Sentence]:
        return rename_legacy_frames(read_corpus([self.corpora / name]), load_language("it").renamed)


def write_source(corpora: Corpora, name: str, treebank: str, path: Path) -> None:
    sentences, layers = corpora.read(name)
    pairs = ((sentence, create_tokenizer(name[:2])(sentence.text)) for sentence in sentences)
    write_examples(
        path, (convert_sentence(sentence, tokens, treebank, layers) for sentence, tokens in pairs if tokens.words)
    )
    print_message(f"{name}: {len(sentences):,} sentences")


def prune_model(directory: Path, verb_forms: Iterable[Path]) -> None:
    """Write the labels and the pruned model, and the digests of the annotated training sentences."""
    word_counts: Counter[str] = Counter()
    annotated: list[Example] = []
    digests = []
    for path in sorted((directory / "gold").iterdir()):
        examples = read_examples(path)
        word_counts.update(chain.from_iterable(example.words for example in examples))
        annotated += [example for example in examples if example.tags]
        digests += [compute_sentence_digest("".join(one.words)) for one in examples if one.verbs or one.frames]
    for path in verb_forms:
        word_counts.update(dict.fromkeys((line.partition("\t")[0] for line in read_lines(path)), 0.02))
    spanish, italian = load_language("es"), load_language("it")
    treebanks = list(dict.fromkeys(source["treebank"] for source in RECIPE["sources"].values()))
    labels = collect_labels(annotated, treebanks, spanish.frames, spanish.roles, italian.elements)
    np.save(directory / TRAINING_DIGESTS_FILE, np.unique(digests))
    files = ["config.json", "model.safetensors", "sentencepiece.bpe.model"]
    source = Path(snapshot_download(RECIPE["pretrained"], allow_patterns=files))
    prune_pretrained(source, directory / "pretrained", word_counts, RECIPE["vocabulary_size"], labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    # The corpora are millions of objects without cycles.
    gc.disable()
    corpora = Corpora(options.corpora, options.work)
    directory = options.work / "encoder"
    sources = {
        name: source["treebank"] for name, source in RECIPE["sources"].items() if not name.endswith(DERIVED_SUFFIXES)
    }
    evaluation_sets = {name: name[:2] for name in ("es-dev", "ca-dev", "it-dev", "it-translated-dev", "it-frames-dev")}
    for subdirectory, treebanks in (("gold", sources), ("dev", evaluation_sets)):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
        for name, treebank in treebanks.items():
            if not (path := directory / subdirectory / f"{name}.jsonl.xz").exists():
                write_source(corpora, name, treebank, path)
    prune_model(directory, options.work.glob("verb-forms-*.tsv"))


if __name__ == "__main__":
    main()
