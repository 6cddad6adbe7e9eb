from unittest import mock

import numpy as np
import pytest

from mln_srl.logic.inference import elimination, integer_program, intractable, min_cut, sampling, tractable, trellis


@pytest.fixture
def spy_on(monkeypatch):
    """Wrap a function of a module in a mock that counts its calls."""

    def spy(module, name):
        monkeypatch.setattr(module, name, mock.Mock(wraps=getattr(module, name)))
        return getattr(module, name)

    return spy


@pytest.fixture
def without_dynamic_programs(monkeypatch):
    monkeypatch.setattr(tractable, "solve_matchings", lambda *arguments: np.zeros(len(arguments[2]), bool))
    monkeypatch.setattr(trellis, "solve_by_trellis", lambda *arguments: np.full(len(arguments[2]), trellis.TOO_LARGE))


@pytest.fixture
def forced_sampler(without_dynamic_programs, monkeypatch, spy_on):
    monkeypatch.setattr(elimination, "plan_elimination", lambda *_: None)
    return spy_on(sampling, "sample_marginals")


@pytest.fixture
def forced_integer_program(without_dynamic_programs, monkeypatch, spy_on):
    monkeypatch.setattr(elimination, "plan_elimination", lambda *_: None)
    monkeypatch.setattr(min_cut, "is_submodular", lambda *_: False)
    monkeypatch.setattr(intractable, "presolve_network", lambda network, **_: network)
    return spy_on(integer_program, "solve_integer_program")
