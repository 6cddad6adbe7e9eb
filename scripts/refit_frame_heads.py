"""Trains the weights that only FrameNet uses for many epochs, on word vectors that are computed once.

Joint training reads FrameNet about once, which leaves the weights of 1,221 frames nearly untrained.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from mln_srl.encoder.config import ANCORA_FRAME
from mln_srl.encoder.session import Encoder
from mln_srl.runtime.progress import show_progress
from mln_srl.training.encoder.batches import Collator
from mln_srl.training.encoder.examples import Example
from mln_srl.training.encoder.losses import compute_target_losses
from mln_srl.training.encoder.network import MASKED, WORD_WIDTH, Network
from mln_srl.training.encoder.trainer import move_batch

BATCH_SIZE = 2000
FRAME_BATCH_SIZE = 256
FRAME_EPOCHS = 8
FRAME_RATE = 3e-3
ELEMENT_EPOCHS = 2
ELEMENT_RATE = 1e-2
INPUT_DROPOUT = 0.1
WEIGHT_DECAY = 0.1
Item = TypeVar("Item")


class EncodedBatch(NamedTuple):
    """The word head's outputs for a batch, in float16, and its labels."""

    vectors: Tensor
    arcs: Tensor
    labels: dict[str, Tensor]


def encode_examples(encoder: Encoder, examples: Sequence[Example]) -> Iterator[EncodedBatch]:
    """Yield `examples` in batches, as the exported `encoder` reads them."""
    collator = Collator(encoder.labels, encoder.tokenizer)
    for group in collator.group_by_length(examples, BATCH_SIZE):
        rows = [examples[index] for index, _ in group]
        labels = move_batch(collator.collate(rows, [subwords for _, subwords in group]), torch.device("cpu"))
        row_count, width = labels["first"].shape
        vectors = torch.zeros(row_count, width, WORD_WIDTH, dtype=torch.half)
        arcs = torch.full((row_count, width, width), MASKED, dtype=torch.half)
        for row, example in enumerate(rows):
            scores = encoder.score_words(example.words, int(labels["treebanks"][row]))
            length = len(example.words)
            vectors[row, :length] = torch.from_numpy(scores.vectors)
            arcs[row, :length, :length] = torch.from_numpy(scores.arcs)
        yield EncodedBatch(vectors, arcs, {name: labels[name] for name in ("first", "heads", "targets", "fillers")})


def refit_frames(network: Network, batches: Sequence[EncodedBatch]) -> None:
    """Train the frame head of `network` on the targets of `batches`."""
    vectors = torch.cat([batch.vectors[*batch.labels["targets"].T[:2]] for batch in batches]).float()
    frames = torch.cat([batch.labels["targets"][:, 2] for batch in batches])

    def compute_loss(indexes: Tensor) -> Tensor:
        logits = network.frames(functional.dropout(vectors[indexes], INPUT_DROPOUT))
        return functional.cross_entropy(logits, frames[indexes])

    steps = [indexes for _ in range(FRAME_EPOCHS) for indexes in torch.randperm(len(frames)).split(FRAME_BATCH_SIZE)]
    network.frames.train().requires_grad_()
    optimizer = torch.optim.AdamW(network.frames.parameters(), FRAME_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    _minimize_loss("Refitting frames", optimizer, compute_loss, steps)


def refit_elements(network: Network, batches: Sequence[EncodedBatch]) -> None:
    """Train the argument head's embeddings of frames and elements on `batches`. AnCora's scores stay as they are."""
    head = network.arguments
    network.eval().requires_grad_(False)
    ancora_roles = torch.tensor(network.config.labels.frame_roles[ANCORA_FRAME])
    head.frames.requires_grad_()
    hook = head.roles.weight.requires_grad_().register_hook(lambda gradient: gradient.index_fill(0, ancora_roles, 0))

    def compute_loss(batch: EncodedBatch) -> Tensor:
        losses = compute_target_losses(network, batch.vectors.float(), batch.arcs.float(), batch.labels)
        return losses["roles"] / len(batch.labels["targets"])

    random = Random(0)
    steps = [batch for _ in range(ELEMENT_EPOCHS) for batch in random.sample(batches, len(batches))]
    optimizer = torch.optim.Adam([head.frames.weight, head.roles.weight], ELEMENT_RATE, fused=True)
    _minimize_loss("Refitting elements", optimizer, compute_loss, steps)
    hook.remove()


def _minimize_loss(
    title: str, optimizer: torch.optim.Optimizer, compute_loss: Callable[[Item], Tensor], steps: Sequence[Item]
) -> None:
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(steps))
    with show_progress(title, len(steps)) as advance:
        for item in steps:
            optimizer.zero_grad()
            compute_loss(item).backward()
            optimizer.step()
            scheduler.step()
            advance()
