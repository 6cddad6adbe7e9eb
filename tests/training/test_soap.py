import copy

import pytest

torch = pytest.importorskip("torch")

from mln_srl.training.encoder.soap import Soap  # noqa: E402

BETAS = 0.9, 0.98


def create_soap(weight):
    return Soap([{"params": [weight], "lr": 0.05, "weight_decay": 0.0}], BETAS, 1e-8)


def fit_regression(weight, optimizer, step_count):
    """Return the loss of a least-squares problem whose inputs are strongly correlated."""
    generator = torch.Generator().manual_seed(0)
    rotation = torch.linalg.qr(torch.randn(8, 8, generator=generator)).Q
    inputs = torch.randn(200, 8, generator=generator) * torch.logspace(0, -2, 8) @ rotation
    expected = inputs @ torch.randn(8, 24, generator=generator)
    for _ in range(step_count):
        optimizer.zero_grad()
        loss = (inputs @ (weight if len(weight) == 8 else weight.T) - expected).square().mean()
        loss.backward()
        optimizer.step()
    return loss.item()


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_soap_converges_faster_than_adam_on_correlated_inputs(shape):
    soap_weight, adam_weight = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    soap_loss = fit_regression(soap_weight, create_soap(soap_weight), 100)
    adam_loss = fit_regression(adam_weight, torch.optim.Adam([adam_weight], 0.05, BETAS), 100)
    assert soap_loss < adam_loss / 3


def test_soap_resumes_from_its_state():
    weight = torch.zeros(8, 24, requires_grad=True)
    optimizer = create_soap(weight)
    fit_regression(weight, optimizer, 20)
    resumed_weight = weight.detach().clone().requires_grad_()
    resumed = create_soap(resumed_weight)
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    fit_regression(weight, optimizer, 20)
    fit_regression(resumed_weight, resumed, 20)
    torch.testing.assert_close(resumed_weight, weight)
