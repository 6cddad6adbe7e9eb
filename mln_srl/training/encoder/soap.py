"""One-sided SOAP (Vyas and others, 2024): AdamW in the eigenbasis of each weight matrix's gradient covariance."""

from typing import Any

import torch
from torch import Tensor

COVARIANCE_DECAY = 0.95
# In steps.
COVARIANCE_INTERVAL = 2
BASIS_INTERVAL = 12


class Soap(torch.optim.Optimizer):
    """An optimizer of matrices. Each of `groups` has `params`, `lr` and `weight_decay`.

    Only a matrix's shorter side is rotated. A step still costs as much as 300 subwords, so it needs large batches.
    """

    def __init__(self, groups: list[dict[str, Any]], betas: tuple[float, float], epsilon: float) -> None:
        super().__init__(groups, {"betas": betas, "epsilon": epsilon})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update each matrix that has a gradient. The first gradient only sets the basis."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                weight, gradient = parameter.detach(), parameter.grad
                if weight.shape[0] >= weight.shape[1]:
                    weight, gradient = weight.T, gradient.T
                if state := self.state[parameter]:
                    _update_weight(weight, gradient, state, group)
                    _update_basis(gradient, state)
                else:
                    state |= _initialize_state(gradient)


def _initialize_state(gradient: Tensor) -> dict[str, Any]:
    covariance = gradient @ gradient.T
    return {
        "step": 0,
        "covariance": covariance,
        "basis": torch.linalg.eigh(covariance).eigenvectors.flip(1),
        # Both moments are in the basis.
        "mean": gradient.new_zeros(gradient.shape),
        "variance": gradient.new_zeros(gradient.shape),
    }


def _update_weight(weight: Tensor, gradient: Tensor, state: dict[str, Any], group: dict[str, Any]) -> None:
    mean_decay, variance_decay = group["betas"]
    state["step"] += 1
    rotated = state["basis"].T @ gradient
    state["mean"].lerp_(rotated, 1 - mean_decay)
    state["variance"].lerp_(rotated.square_(), 1 - variance_decay)
    deviation = (state["variance"] / (1 - variance_decay ** state["step"])).sqrt_().add_(group["epsilon"])
    rate = group["lr"] / (1 - mean_decay ** state["step"])
    weight.addmm_(state["basis"], state["mean"] / deviation, beta=1 - group["lr"] * group["weight_decay"], alpha=-rate)


def _update_basis(gradient: Tensor, state: dict[str, Any]) -> None:
    """One power iteration follows the eigenvectors, which move slowly."""
    if state["step"] % COVARIANCE_INTERVAL == 0:
        state["covariance"].addmm_(gradient, gradient.T, beta=COVARIANCE_DECAY)
    if state["step"] % BASIS_INTERVAL == 0:
        product = state["covariance"] @ state["basis"]
        order = (state["basis"] * product).sum(0).argsort(descending=True)
        basis = torch.linalg.qr(product[:, order]).Q
        state |= {
            "basis": basis,
            "mean": basis.T @ state["basis"] @ state["mean"],
            "variance": state["variance"][order],
        }
