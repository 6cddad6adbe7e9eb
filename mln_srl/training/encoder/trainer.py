"""The training loop, with checkpoints."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from mln_srl.encoder.subwords import END_ID, UNKNOWN_ID
from mln_srl.runtime.atomic_write import write_atomically
from mln_srl.runtime.progress import print_message, show_progress
from mln_srl.training.encoder.batches import Batch, Collator, Source, sample_batches
from mln_srl.training.encoder.losses import compute_loss
from mln_srl.training.encoder.network import DROPOUT, Network
from mln_srl.training.encoder.soap import Soap

WARMUP_FRACTION = 0.04
CHECKPOINT_INTERVAL_SECONDS = 120
MAX_GRADIENT_NORM = 1.0
BETAS = 0.9, 0.98
EPSILON = 1e-6
# From this many subwords a step, the fixed costs of SOAP and of updating every embedding are small on a CPU too.
MIN_LARGE_BATCH_SIZE = 2000
# A narrower matrix is left to AdamW.
MIN_SOAP_WIDTH = 64


@dataclass(frozen=True)
class TrainingSchedule:
    """Settings of the optimizers, with linear warm-up and decay."""

    step_count: int
    # Padded subwords a step.
    batch_size: int
    transformer_rate: float
    head_rate: float
    # The fraction of subwords that are replaced by the unknown subword.
    subword_dropout: float = 0.04
    # The rate of every dropout layer. A short run does not overfit, and learns faster without.
    dropout: float = DROPOUT
    # If the steps would take longer, the decay is compressed to end at this time.
    max_seconds: float = float("inf")
    # Processes that prepare batches. A CPU trains too slowly to need any.
    loader_count: int = 0

    @property
    def has_large_batches(self) -> bool:
        """Whether `batch_size` reaches `MIN_LARGE_BATCH_SIZE`."""
        return self.batch_size >= MIN_LARGE_BATCH_SIZE


class _BatchStream(IterableDataset[Batch]):
    def __init__(self, sources: Sequence[Source], collator: Collator, size: int, window: int, seed: int) -> None:
        self.arguments = sources, collator, size, window
        self.seed = seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        return sample_batches(*self.arguments, seed=1000 * self.seed + (worker.id if worker else 0))


def select_device() -> torch.device:
    """Return the GPU if there is one, or else the CPU."""
    # cuDNN's attention compiles a kernel for each new sequence length.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def use_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 if `device` has matrix units for it: a GPU, or a CPU with AMX."""
    has_bfloat16_units = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("amx_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16_units)


def move_batch(batch: Batch, device: torch.device) -> dict[str, Tensor]:
    """Return `batch` as tensors on `device`."""
    tensors = {name: torch.from_numpy(array) for name, array in batch.items()}
    if device.type == "cpu":
        return tensors
    return {name: tensor.pin_memory().to(device, non_blocking=True) for name, tensor in tensors.items()}


def _build_optimizers(network: Network, schedule: TrainingSchedule) -> list[torch.optim.Optimizer]:
    """Return AdamW and, if the batches are large, SOAP for the matrices of the linear layers."""
    adam_groups: list[dict[str, Any]] = []
    soap_groups: list[dict[str, Any]] = []
    matrices = {module.weight for module in network.modules() if isinstance(module, torch.nn.Linear)}
    for name, parameter in network.named_parameters():
        rate = schedule.transformer_rate if name.startswith("transformer.") else schedule.head_rate
        # Rare subwords must stay comparable with the frequent ones that training moves.
        is_embedding = name == "transformer.subwords.weight"
        decay = 0.01 if parameter.dim() > 1 and not is_embedding else 0.0
        group = {"params": [parameter], "peak_lr": rate / 3 if is_embedding else rate, "weight_decay": decay}
        is_wide_matrix = parameter in matrices and min(parameter.shape) >= MIN_SOAP_WIDTH
        (soap_groups if is_wide_matrix and schedule.has_large_batches else adam_groups).append(group)
    adam = torch.optim.AdamW(adam_groups, betas=BETAS, eps=EPSILON, fused=True)
    return [adam, Soap(soap_groups, BETAS, EPSILON)] if soap_groups else [adam]


def train_network(
    network: Network, collator: Collator, sources: Sequence[Source], schedule: TrainingSchedule, checkpoint: Path
) -> None:
    """Train `network` in place on batches sampled from `sources`.

    The state is saved to `checkpoint` every two minutes and at the end. If that file exists, training resumes from it.
    """
    device = select_device()
    network.to(device).train()
    network.transformer.subwords.requires_grad_(device.type != "cpu" or schedule.has_large_batches)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = schedule.dropout
    optimizers = _build_optimizers(network, schedule)
    step = 0
    progress = 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(state["network"])
        for optimizer, optimizer_state in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(optimizer_state)
        step, progress = state["position"]
        print_message(f"Resuming from step {step:,} of {checkpoint}.")
    torch.manual_seed(step)
    stream = _BatchStream(sources, collator, schedule.batch_size, network.config.shape.window, step)
    # `dict` leaves the arrays as they are, so that they need no shared memory.
    batches = iter(DataLoader(stream, None, num_workers=schedule.loader_count, collate_fn=dict))
    last_step_time = last_checkpoint_time = time.monotonic()
    with show_progress("Training the encoder", 1.0) as advance:
        advance(progress)
        while progress < 1:
            factor = min((progress + 1 / schedule.step_count) / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
            for group in (group for optimizer in optimizers for group in optimizer.param_groups):
                group["lr"] = group["peak_lr"] * min(factor, 1)
            loss = _run_step(network, optimizers, move_batch(next(batches), device), schedule.subword_dropout)
            now = time.monotonic()
            increment = max(1 / schedule.step_count, (now - last_step_time) / schedule.max_seconds)
            advance(increment)
            progress += increment
            step += 1
            last_step_time = now
            if progress >= 1 or now - last_checkpoint_time > CHECKPOINT_INTERVAL_SECONDS:
                state = {
                    "network": network.state_dict(),
                    "optimizers": [optimizer.state_dict() for optimizer in optimizers],
                }
                with write_atomically(checkpoint) as temporary:
                    torch.save(state | {"position": (step, progress)}, temporary)
                print_message(f"Step {step:,}: loss {loss.item():.3f}; saved {checkpoint}.")
                last_checkpoint_time = now
    network.eval()


def _run_step(
    network: Network, optimizers: Sequence[torch.optim.Optimizer], batch: dict[str, Tensor], dropout: float
) -> Tensor:
    ids = batch["ids"]
    is_dropped = (torch.rand_like(ids, dtype=torch.float) < dropout) & (ids > END_ID)
    batch["ids"] = ids.masked_fill(is_dropped, UNKNOWN_ID)
    with use_mixed_precision(ids.device):
        loss = compute_loss(network, batch)
    network.zero_grad()
    torch.autograd.backward(loss)
    torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    for optimizer in optimizers:
        optimizer.step()
    return loss.detach()
