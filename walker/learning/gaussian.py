"""The policy's distribution over the four motors, from its head's 8 outputs."""

import torch
from torch import Tensor
from torch.nn import functional

from walker.learning.constants import FURTHEST_MEAN, FURTHEST_SPREAD, LOG_ROOT_TWO_PI
from walker.physics.state import ACTION_SIZE


def mean_action(head: Tensor) -> Tensor:
    return head[..., :ACTION_SIZE].tanh()


def motor_commands(actions: Tensor, dead_zone: float) -> Tensor:
    """Return what the motors are given for these actions: 0 within the dead zone, and from there up to 1 at 1."""
    if not dead_zone:
        return actions
    return (actions - actions.clamp(-dead_zone, dead_zone)) / (1 - dead_zone)


def action_std(head: Tensor, std_floor: float | Tensor) -> Tensor:
    return functional.softplus(head[..., ACTION_SIZE:]) + std_floor


def log_prob(noise: Tensor, std: Tensor) -> Tensor:
    """Return the log-probability of an action that is `noise` standard deviations from the mean."""
    return -torch.addcmul(std.log(), noise, noise, value=0.5).sum(-1) - ACTION_SIZE * LOG_ROOT_TWO_PI


def entropy(std: Tensor) -> Tensor:
    return std.log().sum(-1) + ACTION_SIZE * (LOG_ROOT_TWO_PI + 0.5)


def saturation_penalty(head: Tensor) -> Tensor:
    """Return half the squared excess of the outputs that lie where no reward could move them."""
    mean, spread = head.chunk(2, dim=-1)
    excess = torch.cat((functional.softshrink(mean, FURTHEST_MEAN), (spread - FURTHEST_SPREAD).relu()), dim=-1)
    return excess.square().sum(-1) / 2
