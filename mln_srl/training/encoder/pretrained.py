"""The starting point of training: a public XLM-R-vocabulary model, pruned to the subwords in use."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2
from torch import Tensor

from mln_srl.encoder.config import SUBWORDS_FILE, EncoderConfig, Labels, Shape
from mln_srl.training.encoder.network import Network

WEIGHTS_FILE = "transformer.safetensors"
WINDOW = 256
# XLM-R's IDs of SentencePiece's unknown, start and end pieces. Every other ID is SentencePiece's plus 1.
SPECIAL_IDS = (3, 0, 2)
# Every single character of these code point ranges is kept: Latin, Greek, Cyrillic, punctuation and symbols.
KEPT_CHARACTERS = (range(0x530), range(0x1E00, 0x2600))
LAYER_NAMES = {
    "attention_output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "feedforward_input": "intermediate.dense",
    "feedforward_output": "output.dense",
    "feedforward_norm": "output.LayerNorm",
}


def prune_pretrained(
    source: Path, output: Path, word_counts: Mapping[str, float], vocabulary_size: int, labels: Labels
) -> None:
    """Write to `output` the Hugging Face model in `source`, with the `vocabulary_size` most used subwords."""
    model = sentencepiece_model_pb2.ModelProto.FromString((source / "sentencepiece.bpe.model").read_bytes())
    processor = SentencePieceProcessor(model_proto=model.SerializeToString())
    counts: Counter[int] = Counter()
    for ids, count in zip(processor.encode(list(word_counts)), word_counts.values(), strict=True):
        for piece_id in ids:
            counts[piece_id] += count  # type: ignore[assignment]
    kept = dict.fromkeys(range(len(SPECIAL_IDS)))
    for piece_id, piece in enumerate(model.pieces):
        if len(piece.piece) == 1 and any(ord(piece.piece) in block for block in KEPT_CHARACTERS):
            kept[piece_id] = None
    kept |= dict.fromkeys(piece_id for piece_id, _ in counts.most_common())
    piece_ids = sorted(list(kept)[:vocabulary_size])
    pieces = [model.pieces[piece_id] for piece_id in piece_ids]
    del model.pieces[:]
    model.pieces.extend(pieces)
    settings = json.loads((source / "config.json").read_bytes())
    shape = Shape(
        len(piece_ids),
        settings["num_hidden_layers"],
        settings["hidden_size"],
        settings["num_attention_heads"],
        settings["intermediate_size"],
        WINDOW,
        settings["layer_norm_eps"],
    )
    rows = [*SPECIAL_IDS, *(piece_id + 1 for piece_id in piece_ids[len(SPECIAL_IDS) :])]
    # RoBERTa counts positions from after its padding ID.
    first_position = 2 if settings["model_type"] == "xlm-roberta" else 0
    weights = _convert_weights(load_file(source / "model.safetensors"), rows, first_position, shape.layer_count)
    output.mkdir(parents=True, exist_ok=True)
    save_file(weights, output / WEIGHTS_FILE)
    (output / SUBWORDS_FILE).write_bytes(model.SerializeToString())
    EncoderConfig(shape, labels).save(output)


def _convert_weights(
    public: dict[str, Tensor], rows: list[int], first_position: int, layer_count: int
) -> dict[str, Tensor]:
    positions = public["embeddings.position_embeddings.weight"][first_position : first_position + WINDOW]
    weights = {
        "subwords.weight": public["embeddings.word_embeddings.weight"][rows],
        "positions.weight": positions + public["embeddings.token_type_embeddings.weight"][0],
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = public[f"embeddings.LayerNorm.{kind}"]
        for layer in range(layer_count):
            prefix = f"encoder.layer.{layer}"
            projections = [public[f"{prefix}.attention.self.{name}.{kind}"] for name in ("query", "key", "value")]
            weights[f"layers.{layer}.attention_input.{kind}"] = torch.cat(projections)
            for name, public_name in LAYER_NAMES.items():
                weights[f"layers.{layer}.{name}.{kind}"] = public[f"{prefix}.{public_name}.{kind}"]
    return weights


def load_pretrained(directory: Path, config: EncoderConfig) -> Network:
    """Return a network of `config` with new heads, and the first layers of the pruned model in `directory`."""
    network = Network(config)
    weights = load_file(directory / WEIGHTS_FILE)
    network.transformer.load_state_dict({name: weights[name] for name in network.transformer.state_dict()})
    return network
