"""What an algorithm learns from: a rollout with its returns and advantages. These are pure functions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from walker.learning.rollout import Rollout
from walker.physics.rules import FELL, RESTARTED, RUNNING


class Experience(NamedTuple):
    """A rollout with its targets, each as [step, walker, …].

    `advantages` are standardised; before that they were `returns` less `values`. `weights` masks the valid steps:
    it is 0 for the step between two episodes, and for a held action that a truncation cut short.
    """

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    values: Tensor
    weights: Tensor
    surveys: Tensor

    @classmethod
    def of(cls, rollout: Rollout, advantages: Tensor, returns: Tensor, values: Tensor, valid: Tensor) -> "Experience":
        """Join a rollout and its targets, leaving out the extra step of its frames and of `values`."""
        frames, memories, actions, log_probs, _, surveys = rollout
        return cls(
            frames[:-1], memories[:-1], actions, log_probs, advantages, returns, values[:-1], valid, surveys[:-1]
        )


def outcomes_of_actions(rewards: Tensor, status: Tensor, gamma: float, repeat: int) -> tuple[Tensor, Tensor]:
    """Return the reward and the status of each action, from those of the `repeat` time steps for which it was held.

    Its reward is their discounted sum, up to the end of the episode. If the episode is truncated before the last of
    those steps, the rollout has no frame to bootstrap from. The action then gets the status RESTARTED, which the
    loss ignores.
    """
    total = rewards[::repeat]
    outcome = status[::repeat]
    for held in range(1, repeat):
        is_running = outcome == RUNNING
        total = total + gamma**held * rewards[held::repeat] * is_running
        terminated = outcome >= FELL
        after_the_end = outcome.masked_fill(~terminated, RESTARTED)
        outcome = torch.where(is_running, status[held::repeat], after_the_end)
    return total, outcome


def generalised_advantages(rewards: Tensor, values: Tensor, status: Tensor, gamma: float, tau: float) -> Tensor:
    """Return GAE advantages over [step, walker], with discount `gamma` and lambda `tau`.

    `values` has one more step, for the observation after the last action. A fall or a stagnation terminates an episode.
    The time limit and the finish line only truncate it: the walker cannot observe them, so the advantage bootstraps
    from the next value. The step between two episodes has no advantage.
    """
    terminated = status >= FELL
    continues = status == RUNNING  # neither terminated nor truncated
    deltas = rewards + gamma * values[1:] * ~terminated - values[:-1]
    deltas *= status != RESTARTED
    decays = gamma * tau * continues
    advantages = deltas  # summed in place, from the last step back
    for step in reversed(range(len(advantages) - 1)):
        advantages[step].addcmul_(decays[step], advantages[step + 1])
    return advantages


def standardise(values: Tensor, valid: Tensor) -> Tensor:
    """Return `values` with zero mean and unit variance where `valid` is 1, and 0 elsewhere."""
    count = valid.sum().clamp(min=1)
    centred = (values - (values * valid).sum() / count) * valid
    return centred * (centred.square().sum() / count + 1e-8).rsqrt()


def explained_variance(values: Tensor, returns: Tensor) -> Tensor:
    """Return the share of the returns' variance that the critic's values account for."""
    return 1 - (returns - values).var(correction=0) / (returns.var(correction=0) + 1e-8)


def split(experience: Experience, size: int) -> Iterator[Experience]:
    """Yield views of about `size` actions each, as even as can be, cut between walkers."""
    parts = min(math.ceil(experience.weights.numel() / size), experience.weights.shape[1])
    pieces = [torch.tensor_split(tensor, parts, dim=1) for tensor in experience]
    return map(Experience._make, zip(*pieces, strict=True))


def shuffled(experience: Experience, order: Tensor) -> Experience:
    """Return a copy in this order. An `order` of all steps gives [1, step, …]; one of the walkers keeps each whole."""
    if len(order) == experience.weights.numel():
        return Experience._make(tensor.flatten(0, 1).index_select(0, order)[None] for tensor in experience)
    return Experience._make(tensor.index_select(1, order) for tensor in experience)
