"""Advantages and losses, as pure functions of tensors."""

import math

import torch
from torch import Tensor

from walker.physics.rules import FELL, RUNNING

ENTROPY_OF_UNIT_GAUSSIAN = 0.5 * math.log(2 * math.pi * math.e)


def advantages(rewards: Tensor, values: Tensor, status: Tensor, gamma: float, tau: float) -> Tensor:
    """GAE over [step, lane]. `values` has one more step, that of the observation after the last.

    Any ending cuts the trace. Only a fall or a stagnation also cuts the bootstrap: the time limit
    and the far end cannot be seen coming, so the walker is credited with going on.
    """
    errors = rewards + gamma * values[1:] * (status < FELL) - values[:-1]
    rows, decays = errors.unbind(), (gamma * tau * (status == RUNNING)).unbind()
    for step in reversed(range(len(rows) - 1)):
        rows[step].addcmul_(decays[step], rows[step + 1])
    return errors


def standardise(values: Tensor, weights: Tensor) -> Tensor:
    """Zero mean and unit variance over the entries of weight 1; the rest become 0."""
    count = weights.sum().clamp(min=1)
    centred = (values - (values * weights).sum() / count) * weights
    return centred * (centred.square().sum() / count + 1e-8).rsqrt()


def log_density(noise: Tensor, log_std: Tensor) -> Tensor:
    """Of an action `noise` standard deviations from the mean, less a constant. Both are […, motor, sample]."""
    return torch.addcmul(log_std, noise, noise, value=0.5).sum(-2).neg_()


def clipped_objective(ratio: Tensor, advantage: Tensor, clip_range: float) -> tuple[Tensor, Tensor]:
    """PPO's objective, and its slope against the ratio's logarithm, which is 0 where the clip holds."""
    free, clipped = ratio * advantage, ratio.clamp(1 - clip_range, 1 + clip_range).mul_(advantage)
    return torch.minimum(free, clipped), free * (free <= clipped)


def explained_variance(values: Tensor, returns: Tensor) -> Tensor:
    return 1 - (returns - values).var(correction=0) / (returns.var(correction=0) + 1e-8)
