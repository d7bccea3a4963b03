"""Turns a rollout into what a learner needs: shaped rewards, returns and advantages."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from walker.agent.losses import advantages, explained_variance, standardise
from walker.agent.network import ActorCritic
from walker.agent.rollout import Rollout
from walker.algorithms.schedule import Schedule
from walker.config.training import TrainConfig
from walker.physics.constants import TIME_STEP
from walker.physics.rules import FELL, RESTARTED, REWARD_PER_METRE
from walker.physics.sensors import VX_UNIT
from walker.physics.state import EFFORT, REWARD, STATUS

TYPICAL_VALUE = 3.0  # what normalising makes of a steady stream of typical rewards
LONGEST_HORIZON = 1000
FORWARD_SPEED = 2  # which observation it is


class Experience(NamedTuple):
    """Each is [step, lane, …]. `weights` is 0 for the step between two episodes, else 1."""

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_densities: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor


class RolloutResult(NamedTuple):
    """A rollout's experience, and what is kept of it for the logs."""

    experience: Experience
    explained_variance: Tensor
    reports: Tensor


def shaped_rewards(reports: Tensor, schedule: Schedule, speed_limit: float) -> Tensor:
    """A score does not rise with speed, but a discounted return does, until the walker runs so fast that it falls."""
    refund: float | Tensor = 1 - schedule.effort_weight
    if isinstance(refund, Tensor):  # on a GPU, where `alpha` would fetch it to the host
        rewards = reports[..., REWARD].addcmul(reports[..., EFFORT], refund)
    else:
        rewards = reports[..., REWARD].add(reports[..., EFFORT], alpha=refund)
    excess_speed = (reports[..., FORWARD_SPEED] / float(VX_UNIT)).sub_(speed_limit).relu_()
    rewards.sub_(excess_speed, alpha=float(REWARD_PER_METRE * TIME_STEP))
    status = reports[..., STATUS]
    return torch.where(status >= FELL, -schedule.fall_penalty, rewards).masked_fill_(status == RESTARTED, 0)


@torch.no_grad()
def compute_advantages(
    network: ActorCritic, rollout: Rollout, rewards: Tensor, config: TrainConfig
) -> tuple[Experience, Tensor]:
    """Also gives the share of the returns' variance that the critic explains."""
    if config.normalize_rewards:
        scale = TYPICAL_VALUE * max(1 - config.gamma, 1 / LONGEST_HORIZON)
        rewards = rewards * (scale / network.rewards.root_mean_square())
    status = rollout.reports[..., STATUS].contiguous()
    values = network.value(rollout.frames.flatten(0, 1), rollout.memories.flatten(0, 1)).view(len(status) + 1, -1)
    gains = advantages(rewards, values, status, config.gamma, config.tau)
    weights = (status != RESTARTED).float()
    returns = torch.addcmul(values[:-1], gains, weights)
    experience = Experience(
        rollout.frames[:-1], rollout.memories[:-1], rollout.actions, rollout.log_densities,
        standardise(gains, weights), returns, weights,
    )  # fmt: skip
    return experience, explained_variance(values[:-1], returns)


def minibatches(
    experience: Experience, size: int, in_sequence: bool, generator: torch.Generator
) -> Iterator[Experience]:
    """Every step once, shuffled, in parts as even as can be. `in_sequence` keeps each lane whole."""
    count = experience.weights.shape[1] if in_sequence else experience.weights.numel()
    order = torch.randperm(count, generator=generator, device=generator.device)
    return minibatches_in(order, experience, size, in_sequence)


def minibatches_in(order: Tensor, experience: Experience, size: int, in_sequence: bool) -> Iterator[Experience]:
    parts, count = -(-experience.weights.numel() // size), len(order)
    tensors = [tensor if in_sequence else tensor.flatten(0, 1)[None] for tensor in experience]
    shuffled = [
        (tensor.index_select(1, order) if in_sequence else tensor[0].index_select(0, order)[None]).tensor_split(
            min(parts, count), dim=1
        )
        for tensor in tensors
    ]
    return map(Experience._make, zip(*shuffled, strict=True))
