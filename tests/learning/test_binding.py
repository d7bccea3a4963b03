"""A kernel's arguments are checked when they are bound, and the machine code does what its Python says."""

import numpy as np
import pytest
import torch

from tests.learning import plain
from walker.config.shape import Shape
from walker.learning.kernels import advantages, gradient
from walker.learning.kernels.binding import BoundKernel
from walker.learning.kernels.views import stacks_of
from walker.physics.rules import FELL
from walker.physics.state import REPORT_WIDTH, STATUS


def reward_arguments():
    reports = np.zeros((3, REPORT_WIDTH), np.float32)
    reports[:, STATUS] = FELL
    numbers = {"speed_limit": 4, "upright_bonus": 0, "raised_leg_penalty": 0, "effort_weight": 1, "fall_penalty": 7}
    return {"reports": reports, "rewards": torch.zeros(3), **numbers}


def test_a_whole_number_serves_for_a_float_when_bound_and_when_called():
    arguments = reward_arguments()
    shape_rewards = BoundKernel(advantages.shape_rewards, **arguments)
    shape_rewards()
    assert arguments["rewards"].tolist() == [-7] * 3
    shape_rewards(fall_penalty=1)
    assert arguments["rewards"].tolist() == [-1] * 3


@pytest.mark.parametrize(
    ("wrong", "error", "named"),
    [
        ({"rewards": np.zeros(3)}, TypeError, "rewards must be a contiguous float32"),
        ({"rewards": torch.zeros(6)[::2]}, TypeError, "rewards must be a contiguous"),
        ({"rewards": torch.zeros(3, 1)}, TypeError, "of 1 dimensions"),
        ({"rewards": torch.zeros(2)}, ValueError, r"rewards has shape \(2,\)"),
        ({"reports": torch.zeros(3, 24)}, ValueError, "reports has shape"),
        ({"speed_limit": "4"}, TypeError, "speed_limit must be one float32"),
        ({"speed": 4}, TypeError, "shape_rewards takes"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(wrong, error, named):
    with pytest.raises(error, match=named):
        BoundKernel(advantages.shape_rewards, **reward_arguments() | wrong)


def test_a_kernel_gives_the_same_in_plain_python():
    network, rng = plain.stirred(Shape("CONV", 2, 7, 0, critic_sees_ground=True)), np.random.default_rng(0)
    policy, critic = (each._replace(weights=each.weights.numpy()) for each in stacks_of(network))
    shapes = {"frames": (40, 48), "actions": (40, 4), "old_log_probs": 40, "advantages": 40, "returns": 40, "valid": 40}
    shapes |= {"surveys": (40, 24), "derivatives": 12, "measures": 6, "gradient": len(network.trainable_weights())}
    arrays = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    numbers = {"value_loss_coef": 0.5, "clip_range": 0.0, "std_floor": 0.3, "entropy_coef": 0.1}
    BoundKernel(gradient.loss_gradient, policy=policy, critic=critic, **arrays, **numbers)()
    compiled = arrays["gradient"].copy()
    gradient.loss_gradient(policy=policy, critic=critic, **arrays, **numbers)
    assert np.abs(compiled).max() > 0.1
    np.testing.assert_allclose(compiled, arrays["gradient"], atol=1e-4, rtol=1e-3)
