"""Examples as padded integer arrays."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mln_srl.encoder.config import ANCORA_FRAME, NOMINAL, VERBAL, Labels
from mln_srl.encoder.lemma_rules import derive_lemma_rule
from mln_srl.encoder.subwords import Subwords, SubwordTokenizer
from mln_srl.training.encoder.augmentation import augment_example, concatenate_examples
from mln_srl.training.encoder.examples import Example, Target, parse_example

# The label of what is not annotated, which torch's cross-entropy skips.
IGNORED = -100
CONCATENATION_RATE = 0.08
# Examples are sorted by length in pools that fill about this many batches.
POOL_BATCHES = 40
Batch = dict[str, NDArray[np.int64]]


class Source(NamedTuple):
    """Serialized examples, and their share of the sampled sentences."""

    lines: Sequence[str]
    weight: float


def _index_labels(labels: Sequence[str]) -> dict[str, int]:
    return {label: index for index, label in enumerate(labels)}


class Collator:
    """Encodes examples with one set of labels and subwords."""

    def __init__(self, labels: Labels, tokenizer: SubwordTokenizer) -> None:
        self.labels = labels
        self.tokenizer = tokenizer
        self._tags = _index_labels(labels.tags)
        self._lemma_rules = _index_labels(labels.lemma_rules)
        self._relations = _index_labels(labels.relations)
        self._verb_classes = _index_labels(labels.verb_classes)
        self._frames = _index_labels(labels.frames)
        self._role_columns = [_index_labels([labels.roles[role] for role in roles]) for roles in labels.frame_roles]
        self._encode_features = cache(self._compute_features)

    def _compute_features(self, features: str) -> list[int]:
        values = dict(feature.split("=", 1) for feature in features.split("|") if feature)
        return [
            known.index(values.get(name, "")) if values.get(name, "") in known else IGNORED
            for name, known in self.labels.features.items()
        ]

    def group_by_length(self, examples: Sequence[Example], size: int) -> Iterator[list[tuple[int, Subwords]]]:
        """Yield the indexes and subwords of `examples` in groups of like length and `size` padded subwords."""
        encoded = enumerate(self.tokenizer.encode_sentence(example.words) for example in examples)
        group: list[tuple[int, Subwords]] = []
        for index, subwords in sorted(encoded, key=lambda pair: len(pair[1].ids)):
            if group and (len(group) + 1) * len(subwords.ids) > size:
                yield group
                group = []
            group.append((index, subwords))
        if group:
            yield group

    def collate(self, examples: Sequence[Example], subwords: Sequence[Subwords]) -> Batch:
        """Return the inputs and the labels of `examples`, whose subwords are `subwords`."""
        shape = len(examples), max(len(example.words) for example in examples)
        batch = {name: np.full(shape, IGNORED) for name in ("tags", "lemmas", "heads", "relations", "boundaries")}
        batch |= {
            "ids": np.full((len(examples), max(len(encoded.ids) for encoded in subwords)), -1),
            "first": np.zeros(shape, np.int64),
            "last": np.zeros(shape, np.int64),
            "treebanks": np.array([self.labels.treebanks.index(example.treebank) for example in examples]),
            "features": np.full((*shape, len(self.labels.features)), IGNORED),
            "predicates": np.full((*shape, 2), IGNORED),
            "verb_classes": np.full(shape, IGNORED),
        }
        targets: list[tuple[int, ...]] = []
        fillers: list[tuple[int, ...]] = []
        for row, (example, encoded) in enumerate(zip(examples, subwords, strict=True)):
            batch["ids"][row, : len(encoded.ids)] = encoded.ids
            for name, values in [("first", encoded.first), ("last", encoded.last), *self._encode_tokens(example)]:
                batch[name][row, : len(example.words)] = values
            for column, layer in ((VERBAL, example.verbs), (NOMINAL, example.nouns)):
                if layer is not None:
                    batch["predicates"][row, : len(example.words), column] = 0
                    batch["predicates"][row, [target.token for target in layer], column] = 1
            for target in example.verbs or ():
                batch["verb_classes"][row, target.token] = self._verb_classes.get(target.label or "", IGNORED)
            for target, frame in self._list_targets(example):
                columns = self._role_columns[frame]
                fillers += [
                    (len(targets), columns.get(role, IGNORED), left, right, has_span)
                    for role, left, right, has_span in target.fillers
                ]
                # A corpus that marks only heads omits many arguments, so its unmarked tokens say nothing.
                targets.append((row, target.token, frame, all(filler.has_span for filler in target.fillers)))
        batch["targets"] = np.array(targets, np.int64).reshape(-1, 4)
        batch["fillers"] = np.array(fillers, np.int64).reshape(-1, 5)
        return batch

    def _encode_tokens(self, example: Example) -> Iterator[tuple[str, Sequence[object]]]:
        yield "boundaries", [index in example.sentence_starts for index in range(len(example.words))]
        if example.tags:
            yield "tags", [self._tags.get(tag, IGNORED) for tag in example.tags]
        if example.features:
            yield "features", list(map(self._encode_features, example.features))
        if example.lemmas:
            rules = map(derive_lemma_rule, example.words, example.lemmas)
            known = zip(rules, example.lemmas, strict=True)
            yield "lemmas", [self._lemma_rules.get(rule, IGNORED) if lemma else IGNORED for rule, lemma in known]
        if example.heads and example.relations:
            yield "heads", example.heads
            yield "relations", [self._relations.get(relation, IGNORED) for relation in example.relations]

    def _list_targets(self, example: Example) -> list[tuple[Target, int]]:
        ancora = [(target, ANCORA_FRAME) for target in (*(example.verbs or ()), *(example.nouns or ()))]
        known = [target for target in example.frames or () if target.label in self._frames]
        return ancora + [(target, self._frames[target.label or ""]) for target in known]


def _cycle_examples(lines: Sequence[str], random: Random) -> Iterator[Example]:
    while True:
        for line in random.sample(lines, len(lines)):
            yield augment_example(parse_example(line), random)


def sample_batches(sources: Sequence[Source], collator: Collator, size: int, window: int, seed: int) -> Iterator[Batch]:
    """Yield augmented batches of about `size` subwords without end. Examples longer than `window` are skipped."""
    random = Random(seed)
    weights = [source.weight for source in sources]
    streams = [_cycle_examples(source.lines, random) for source in sources]
    while True:
        pool: list[Example] = []
        word_count = 0
        while word_count < POOL_BATCHES * size * 0.7:
            stream = random.choices(streams, weights)[0]
            example = next(stream)
            if random.random() < CONCATENATION_RATE:
                example = concatenate_examples(example, next(stream))
            pool.append(example)
            word_count += len(example.words)
        groups = list(collator.group_by_length(pool, size))
        random.shuffle(groups)
        for group in groups:
            if fitting := [(index, subwords) for index, subwords in group if len(subwords.ids) <= window]:
                yield collator.collate([pool[index] for index, _ in fitting], [subwords for _, subwords in fitting])
