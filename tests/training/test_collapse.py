"""A policy that stops walking is taken back to its best."""

import pytest
import torch

import walker
from tests.conftest import TINY
from walker.runs.models import load_model
from walker.training import loop


@pytest.mark.parametrize("wrecked", [True, False])
def test_only_a_collapse_brings_the_best_weights_back(wrecked, tmp_path, monkeypatch):
    learn = loop.iterate

    def learn_badly(worker):
        learn(worker)
        worker._shared.weights[:1000] = 0
        worker.fetch_weights()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "iterate", learn_badly if wrecked else learn)
    walker.train(**TINY | {"tester_episodes": 8}, load="legs1.2", lr=1e-6, step_test=8, name="run")
    start, last = (load_model(name).weights["trunk.weights.0"] for name in ("legs1.2", "models/run/last.pt"))
    assert ("has collapsed" in (tmp_path / "logs/run/rank_0.log").read_text()) == wrecked
    assert torch.equal(start, last) == wrecked
