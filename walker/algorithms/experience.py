"""What an algorithm learns from: a rollout with its returns and advantages. These are pure functions."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from walker.physics.rules import FELL, RUNNING


class Experience(NamedTuple):
    """Each is [step, walker, …]. `weights` is 0 for the step between two episodes, else 1.

    `advantages` are standardised; before that they were `returns` less `values`.
    """

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    values: Tensor
    weights: Tensor


def generalised_advantages(rewards: Tensor, values: Tensor, status: Tensor, gamma: float, tau: float) -> Tensor:
    """GAE over [step, walker]. `values` has one more step, that of the observation after the last.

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


def explained_variance(values: Tensor, returns: Tensor) -> Tensor:
    return 1 - (returns - values).var(correction=0) / (returns.var(correction=0) + 1e-8)


def minibatches(experience: Experience, size: int, order: Tensor) -> Iterator[Experience]:
    """Every step once, in parts as even as can be. An `order` of the walkers, not of all steps, keeps each whole."""
    samples = experience.weights.numel()
    parts = min(-(-samples // size), len(order))
    if len(order) == samples:
        shuffled = [tensor.flatten(0, 1).index_select(0, order)[None] for tensor in experience]
    else:
        shuffled = [tensor.index_select(1, order) for tensor in experience]
    return map(Experience._make, zip(*(torch.tensor_split(each, parts, dim=1) for each in shuffled), strict=True))
