"""The training loss. It has no data-dependent shapes, so a GPU never waits for the host."""

import torch
from torch import Tensor
from torch.nn import functional

from mln_srl.encoder.config import ANCORA_FRAME
from mln_srl.training.encoder.batches import IGNORED
from mln_srl.training.encoder.network import MASKED, Network

# Each loss is a sum over its labels, weighted by this and divided by the batch's word count.
LOSS_WEIGHTS = {
    "tags": 0.5,
    "features": 0.3,
    "lemmas": 0.5,
    "heads": 1.0,
    "relations": 1.0,
    "boundaries": 1.0,
    "predicates": 1.5,
    "verb_classes": 3.0,
    "frames": 3.0,
    "roles": 3.5,
    "edges": 1.2,
}


def _sum_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, -2).float(), labels.flatten(), reduction="sum")


def _sum_binary_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    weights = (labels != IGNORED).float()
    return functional.binary_cross_entropy_with_logits(logits.float(), labels * weights, weights, reduction="sum")


def compute_loss(network: Network, batch: dict[str, Tensor]) -> Tensor:
    """Return the weighted loss a word of all the layers that `batch` annotates."""
    outputs = network(batch)
    losses = {
        name: _sum_cross_entropy(getattr(outputs, name), batch[name])
        for name in ("tags", "features", "lemmas", "verb_classes")
    }
    losses |= {name: _sum_binary_entropy(getattr(outputs, name), batch[name]) for name in ("boundaries", "predicates")}
    losses["heads"] = _sum_cross_entropy(outputs.arcs, batch["heads"])
    relations = network.relations(outputs.syntax_vectors, batch["heads"].clamp(min=0))
    losses["relations"] = _sum_cross_entropy(relations, batch["relations"])
    if len(batch["targets"]):
        losses |= compute_target_losses(network, outputs.vectors, outputs.arcs.detach(), batch)
    total = torch.stack([LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum()
    return total / (batch["first"] > 0).sum()


def compute_target_losses(
    network: Network, vectors: Tensor, arcs: Tensor, batch: dict[str, Tensor]
) -> dict[str, Tensor]:
    """Return the losses of the frames, roles and edges in `batch`, given the word head's `vectors` and `arcs`."""
    rows, tokens, frames, is_complete = batch["targets"].unbind(1)
    targets, roles, lefts, rights, has_span = batch["fillers"].unbind(1)
    frame_logits = network.frames(vectors[rows, tokens])
    role_logits, queries, keys = network.arguments(vectors, rows, tokens, frames)
    is_word = batch["first"][rows] > 0
    heads = _find_span_heads(arcs, batch["heads"], rows[targets], lefts, rights)
    role_labels = torch.where(is_word & (is_complete[:, None] > 0), 0, IGNORED)
    role_labels[targets, heads] = roles
    edge_logits = torch.einsum("fsw,fnsw->fsn", queries[targets, heads], keys[targets])
    edge_logits = edge_logits.masked_fill(~is_word[targets][:, None], MASKED)
    edges = torch.stack([lefts, rights], 1).masked_fill(has_span[:, None] == 0, IGNORED)
    return {
        "frames": _sum_cross_entropy(frame_logits, frames.masked_fill(frames == ANCORA_FRAME, IGNORED)),
        "roles": _sum_cross_entropy(role_logits, role_labels),
        "edges": _sum_cross_entropy(edge_logits, edges),
    }


def _find_span_heads(arcs: Tensor, gold_heads: Tensor, rows: Tensor, lefts: Tensor, rights: Tensor) -> Tensor:
    """Return the head of each span: by the gold tree, or by the predicted one in a sentence that has none."""
    positions = torch.arange(arcs.shape[1], device=arcs.device)
    is_gold_arc = gold_heads[..., None] == positions
    probabilities = torch.where(gold_heads[..., None] == IGNORED, arcs.softmax(-1), is_gold_arc)
    probabilities = probabilities.masked_fill(positions[:, None] == positions, 0)[rows]
    is_inside = (positions >= lefts[:, None]) & (positions <= rights[:, None])
    internal = probabilities * is_inside[:, None] * is_inside[..., None]
    # Among the words that are governed from outside, the one with most dependents inside wins.
    scores = 0.2 * internal.sum(1).clamp(max=3) - internal.sum(2) - 1e-4 * positions
    return scores.masked_fill(~is_inside, MASKED).argmax(1)
