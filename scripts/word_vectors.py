"""Embeds English and Italian words in one space, with a public multilingual model."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from mln_srl.encoder.config import SUBWORDS_FILE, EncoderConfig, Labels
from mln_srl.encoder.subwords import SubwordTokenizer
from mln_srl.training.encoder.network import Transformer
from mln_srl.training.encoder.pretrained import WEIGHTS_FILE, prune_pretrained

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODEL_VOCABULARY_SIZE = 250_000
BATCH_SIZE = 128


def embed_words(words: Sequence[str], cache_file: Path) -> np.ndarray:
    """Return a unit vector for each of `words`. `cache_file` keeps the vectors between runs."""
    vectors = {}
    if cache_file.exists():
        with np.load(cache_file) as cache:
            vectors = dict(zip(cache["words"].tolist(), cache["vectors"], strict=True))
    if missing := [word for word in words if word not in vectors]:
        vectors |= _compute_vectors(missing)
        np.savez(cache_file, words=list(vectors), vectors=list(vectors.values()))
    return normalize_vectors(np.array([vectors[word] for word in words]))


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Return the rows of `vectors` with unit length."""
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _compute_vectors(words: Sequence[str]) -> dict[str, np.ndarray]:
    """A word's vector is the mean of the last layer, as in the model's own pooling."""
    source = Path(snapshot_download(MODEL, allow_patterns=["config.json", "model.safetensors", "*.model"]))
    with TemporaryDirectory() as name:
        directory = Path(name)
        no_labels = Labels([], [], {}, [], [], [], [], [], [])
        prune_pretrained(source, directory, dict.fromkeys(words, 1), MODEL_VOCABULARY_SIZE, no_labels)
        transformer = Transformer(EncoderConfig.load(directory).shape).eval()
        transformer.load_state_dict(load_file(directory / WEIGHTS_FILE))
        tokenizer = SubwordTokenizer((directory / SUBWORDS_FILE).read_bytes())
    # Words of equal length need no padding.
    groups = defaultdict(dict)
    for word in words:
        ids, _, _ = tokenizer.encode_sentence(word.split())
        groups[len(ids)][word] = ids
    vectors = {}
    with torch.inference_mode():
        for group in groups.values():
            batches = torch.tensor(list(group.values())).split(BATCH_SIZE)
            means = [transformer(ids, torch.ones_like(ids, dtype=torch.bool)).mean(dim=1) for ids in batches]
            vectors.update(zip(group, torch.cat(means).numpy(), strict=True))
    return vectors
