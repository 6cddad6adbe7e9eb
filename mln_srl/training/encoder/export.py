"""A network to an encoder directory of int8 ONNX graphs, and back."""

import hashlib
import logging
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor

from mln_srl.encoder.config import GRAPHS, SUBWORDS_FILE, TRAINING_DIGESTS_FILE, EncoderConfig
from mln_srl.training.encoder.network import WORD_WIDTH, Network, WordOutputs

OPSET = 17


class _Signature(NamedTuple):
    # For each input: a sample, and the names of its axes of variable length.
    inputs: dict[str, tuple[Tensor, dict[int, str]]]
    outputs: tuple[str, ...]
    # Dynamic quantization scales activations over a whole call. It is therefore kept from the matrix products of
    # the graphs whose calls hold a varying set of predicates.
    quantized_operators: list[str]


def _build_signatures(width: int) -> dict[str, _Signature]:
    def sample_indexes(*shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.long)

    by_word = {1: "words"}
    vectors = torch.zeros(1, 5, WORD_WIDTH), by_word
    subwords = torch.zeros(1, 5, width), by_word
    targets = {name: (sample_indexes(3), {0: "predicates"}) for name in ("rows", "tokens", "frames")}
    word_inputs = {"first_subwords": subwords, "last_subwords": subwords, "treebanks": (sample_indexes(1), {})}
    return {
        "transformer": _Signature({"ids": (sample_indexes(1, 7), {1: "subwords"})}, ("hidden",), ["MatMul", "Gather"]),
        "words": _Signature(word_inputs, WordOutputs._fields, ["MatMul"]),
        "relations": _Signature(
            {"syntax_vectors": vectors, "heads": (sample_indexes(1, 5), by_word)}, ("relations",), ["MatMul"]
        ),
        "frames": _Signature({"vectors": vectors}, ("frames",), []),
        "arguments": _Signature({"vectors": vectors, **targets}, ("roles", "edge_queries", "edge_keys"), []),
    }


def export_network(network: Network, subwords: bytes, training_digests: Iterable[int], directory: Path) -> None:
    """Write `network`, its SentencePiece model `subwords` and its `training_digests` into `directory`."""
    network.cpu().eval()
    directory.mkdir(parents=True, exist_ok=True)
    parameters = {}
    for graph, signature in _build_signatures(network.config.shape.width).items():
        module = network.get_submodule(graph)
        model = _export_module(module, signature)
        initializers = {
            _identify_array(numpy_helper.to_array(tensor)): tensor.name for tensor in model.graph.initializer
        }
        # The exporter renames the matrices that it transposes, so they are found again by value.
        for name, parameter in module.named_parameters():
            value = parameter.detach().numpy()
            is_transposed = _identify_array(value) not in initializers
            initializer = initializers[_identify_array(value.T if is_transposed else value)]
            parameters[f"{graph}.{name}"] = graph, initializer, is_transposed
        _save_graph(model, signature.quantized_operators, directory / f"{graph}.onnx")
    (directory / SUBWORDS_FILE).write_bytes(subwords)
    np.save(directory / TRAINING_DIGESTS_FILE, np.unique(np.fromiter(training_digests, np.int64)))
    digest = hashlib.sha256(b"".join((directory / f"{graph}.onnx").read_bytes() for graph in GRAPHS))
    replace(network.config, identifier=digest.hexdigest()[:8], parameters=parameters).save(directory)


def _identify_array(array: NDArray[Any]) -> tuple[tuple[int, ...], bytes]:
    return array.shape, array.tobytes()


def _export_module(module: torch.nn.Module, signature: _Signature) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        path = Path(directory, "graph.onnx")
        torch.onnx.export(
            module,
            tuple(sample for sample, _ in signature.inputs.values()),
            path,
            input_names=list(signature.inputs),
            output_names=[f"output_{name}" for name in signature.outputs],
            dynamic_axes={name: axes for name, (_, axes) in signature.inputs.items()},
            opset_version=OPSET,
            # The tracing exporter is ten times faster, and writes no source paths into the graph.
            dynamo=False,
        )
        return onnx.load(path)


def _save_graph(model: onnx.ModelProto, quantized_operators: list[str], path: Path) -> None:
    if not quantized_operators:
        onnx.save(model, path)
        return
    logging.disable(logging.WARNING)
    try:
        # With 7-bit weights, processors that lack VNNI do not saturate, so all give the same products.
        quantize_dynamic(
            model, path, quantized_operators, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
    finally:
        logging.disable(logging.NOTSET)


def import_network(directory: Path) -> Network:
    """Return the network of the encoder in `directory`, with its int8 weights converted back to floats."""
    config = EncoderConfig.load(directory)
    graphs: dict[str, dict[str, Any]] = {
        graph: {
            tensor.name: numpy_helper.to_array(tensor)
            for tensor in onnx.load(directory / f"{graph}.onnx").graph.initializer
        }
        for graph in GRAPHS
    }
    state = {}
    for name, (graph, initializer, is_transposed) in config.parameters.items():
        arrays = graphs[graph]
        if (value := arrays.get(initializer)) is None:
            centered = arrays[f"{initializer}_quantized"].astype(np.float32) - arrays[f"{initializer}_zero_point"]
            value = centered * arrays[f"{initializer}_scale"]
        state[name] = torch.tensor(value.T if is_transposed else value)
    network = Network(config)
    network.load_state_dict(state)
    return network
