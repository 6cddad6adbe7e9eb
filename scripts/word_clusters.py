"""Compiles data/<lang>/clusters.tsv.gz from the word vectors of the language's spaCy pipeline, for the preset fast.

    python scripts/word_clusters.py it data/it

Words with similar vectors share a cluster, which lets a template treat a rare word like its common neighbours.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from noun_classes import write_rows

from mln_srl.resources.language import load_language
from mln_srl.syntax.download import find_parser_directory

CLUSTER_COUNTS = (100, 1_000)
MAX_WORDS = 80_000
ITERATION_COUNT = 20


def assign_clusters(vectors: np.ndarray, cluster_count: int) -> np.ndarray:
    """Return the cluster index of each row of `vectors`, by spherical k-means with `cluster_count` centroids."""
    centroids = vectors[np.random.default_rng(0).choice(len(vectors), cluster_count, replace=False)]
    for _ in range(ITERATION_COUNT):
        cluster = (vectors @ centroids.T).argmax(axis=1)
        np.add.at(centroids := 1e-3 * centroids, cluster, vectors)
        centroids /= np.linalg.norm(centroids, axis=1, keepdims=True)
    return cluster


def write_clusters(path: Path, vectors: Mapping[str, np.ndarray], source: str) -> None:
    """Write to `path` the clusters of the words that have the unit `vectors`, which come from the model `source`."""
    matrix, rows = np.unique(np.array(list(vectors.values())), axis=0, return_inverse=True)
    columns = [assign_clusters(matrix, cluster_count)[rows] for cluster_count in CLUSTER_COUNTS]
    comment = f"Words and their clusters among {CLUSTER_COUNTS}, by the vectors of {source}."
    write_rows(path, [comment], sorted(zip(vectors, *columns, strict=True)))


def main(language_code: str, output_directory: str) -> None:
    import spacy

    language = load_language(language_code)
    vocabulary = spacy.load(find_parser_directory(language, None)).vocab
    matrix = vocabulary.vectors.data - vocabulary.vectors.data.mean(axis=0)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    vectors: dict[str, np.ndarray] = {}
    # The keys come in order of frequency.
    for key, row in vocabulary.vectors.key2row.items():
        if len(vectors) < MAX_WORDS and (word := vocabulary.strings[key].lower()).replace("·", "").isalpha():
            vectors.setdefault(word, matrix[row])
    write_clusters(Path(output_directory, "clusters.tsv.gz"), vectors, language.parser)


if __name__ == "__main__":
    main(*sys.argv[1:])
