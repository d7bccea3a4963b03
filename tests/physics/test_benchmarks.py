"""The simulator's benchmarks still fit the code that they measure."""

import numpy as np
import pytest

from benchmarks import agreement, simulator, stages
from walker.physics.vector_step import step_blocks
from walker.runs.models import load_model


def test_every_stage_is_timed_in_its_order():
    called = tuple(name for name in stages.run_stage.__code__.co_names if name in stages.STAGES)
    assert stages.STAGES == called == tuple(name for name in step_blocks.__code__.co_names if name.endswith("_stage"))


def test_the_timed_simulators_walk_alike(trained, monkeypatch, capsys):
    monkeypatch.setattr(simulator, "find_spec", lambda name: None)
    speeds = simulator.compare_simulators(load_model(trained.model), "BipedalWalker-v3", steps=20)
    stock, envpool, ours = speeds.values()
    assert envpool is None
    assert ours.reward_per_step == pytest.approx(stock.reward_per_step, abs=0.05)
    simulator.print_comparison(speeds)
    assert "EnvPool is skipped" in capsys.readouterr().out


def test_a_walker_takes_the_memory_that_the_docs_say():
    assert simulator.vector_megabytes("BipedalWalker-v3", 1024) == pytest.approx(17, rel=0.1)


def test_a_models_single_steps_agree(trained):
    errors = agreement.errors_of(agreement.steps_of_model(load_model(trained.model), 1))
    assert np.median(errors.motion) < 1e-4
