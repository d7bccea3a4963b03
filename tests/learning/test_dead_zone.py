"""`--dead_zone`: whatever plays a model leaves a motor off while its action is near 0."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

import walker
from tests.conftest import needs_onnxruntime
from tests.training.kit import QUICK
from walker.runs.models import load_model, pack_model

MEANS = [0.1, -0.2, 0.6, -0.8]
COMMANDS = [0, 0, 0.5, -0.75]  # that those give, past a dead zone of 0.2
OBSERVATION = np.zeros(24, np.float32)


@pytest.fixture
def steady(make_model):
    """A model whose mean actions are always MEANS."""
    path = make_model("steady.pt", dead_zone=0.2)
    model = load_model(path)
    model.weights["policy_head.weights.0"].zero_()
    model.weights["policy_head.biases.0"][:4, 0] = torch.tensor(MEANS).atanh()
    path.write_bytes(pack_model(model))
    return path


def test_a_policy_gives_the_commands_worked_by_hand(steady):
    np.testing.assert_allclose(walker.load_policy(steady).act(OBSERVATION), COMMANDS, atol=1e-6)


@needs_onnxruntime
def test_an_export_gives_the_same_commands(cli, steady):
    assert cli("export", steady, "--onnx", "steady.onnx").status == 0
    np.testing.assert_allclose(walker.load_policy("steady.onnx").act(OBSERVATION), COMMANDS, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"lstm_size": 4}, {"sim": "box2d", "num_envs": 4}], ids=str)
def test_a_reward_sees_the_commands_that_the_motors_were_charged_for(cli, options):
    steps = []

    def watch(step):
        steps.append(step)
        return step.reward

    walker.train(**QUICK | options | {"total_steps": 256}, dead_zone=0.3, reward=watch)
    acted = steps[-1].reward != 0  # the other steps only restart an episode
    commands = steps[-1].action[acted]
    assert 0.3 < (commands == 0).float().mean() < 0.8
    torch.testing.assert_close(steps[-1].energy[acted], 0.028 * commands.abs().sum(-1))


def test_a_loaded_model_keeps_its_dead_zone(cli, steady):
    options = QUICK | {"hidden_size": 16, "load": steady}
    assert walker.load_policy(walker.train(**options).model).settings["dead_zone"] == 0.2
    with pytest.raises(walker.InputError, match=r"has dead_zone 0\.2, so it cannot be loaded with dead_zone 0\.1"):
        walker.train(**options, dead_zone=0.1, name="other")
    assert not Path("logs/other").exists()


def test_a_student_with_a_dead_zone_gives_its_teachers_commands(cli):
    options = {"total_steps": 4000, "hidden_size": 16, "test_episodes": 0, "tester_episodes": 1, "workers": 1}
    result = walker.imitate(lambda _: np.array(COMMANDS), **options, dead_zone=0.2)
    first_observation, _ = gymnasium.make("walker/BipedalWalker-v0").reset(seed=0)
    np.testing.assert_allclose(walker.load_policy(result.model).act(first_observation), COMMANDS, atol=0.05)
