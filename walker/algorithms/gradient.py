"""The loss of both learners, and its gradient.

loss = value_loss_coef × mean squared error − mean objective − entropy_coef × mean entropy
       + STRAY_COEF / 2 × mean squared stray
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from walker.agent.losses import ENTROPY_OF_UNIT_GAUSSIAN, clipped_objective, log_density
from walker.agent.network import ActorCritic, gaussian
from walker.algorithms.experience import Experience
from walker.algorithms.schedule import Schedule
from walker.config.training import TrainConfig
from walker.physics.state import ACTION_SIZE

LARGEST_LOG_RATIO = 10.0  # keeps the gradient finite when other workers have moved the policy far
# Past these the policy head has strayed: tanh is flat, or the motors clip away most of the noise,
# so no reward can bring it back.
FURTHEST_MEAN, FURTHEST_SPREAD, STRAY_COEF = 2.5, 0.5, 0.1
MEASURES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")


class LossTerms(NamedTuple):
    """For each sample."""

    objective: Tensor
    errors: Tensor
    log_std: Tensor
    log_ratio: Tensor

    def measure(self, clip_range: float) -> Tensor:
        """MEASURES."""
        change = self.log_ratio.expm1()
        entropy = self.log_std.sum(0) + ACTION_SIZE * ENTROPY_OF_UNIT_GAUSSIAN
        clipped = change.abs() > clip_range
        return torch.stack([-self.objective, self.errors.square(), entropy, change - self.log_ratio, clipped]).mean(1)


def _objective(log_ratio: Tensor, advantages: Tensor, config: TrainConfig) -> tuple[Tensor, Tensor]:
    """Also gives its slope against the action's log-density."""
    if config.algo == "a3c":
        return log_ratio * advantages, advantages
    return clipped_objective(log_ratio.clamp(max=LARGEST_LOG_RATIO).exp_(), advantages, config.clip_range)


def write_gradient(network: ActorCritic, batch: Experience, config: TrainConfig, schedule: Schedule) -> LossTerms:
    """Into each parameter's `grad`."""
    frames, memories, actions, old_log_densities, advantages, returns, weights = (part.flatten(0, 1) for part in batch)
    share = 1 / len(frames)

    trunk = network.trunk.trace(network.trunk_input(frames))
    features = trunk[-1]
    if config.lstm_size:
        features, through_lstm = network.recall(features, batch.memories[0], batch.weights)
    head = network.policy_head.trace(features)
    mean, std = gaussian(head[-1], schedule.std_floor)
    noise, log_std = (actions.t().contiguous() - mean).div_(std), std.log()
    log_ratio = log_density(noise, log_std) - old_log_densities
    objective, pull = _objective(log_ratio, advantages, config)

    # The log-density's slope is noise / std against the mean, and (noise² − 1) / std against std.
    pulled, (raw_mean, raw_spread) = noise * pull, head[-1].chunk(2)
    at_mean = pulled.addcmul(pulled * mean, mean, value=-1)  # and through tanh
    at_spread = torch.addcmul(schedule.entropy_coef - pull, pulled, noise).mul_(raw_spread.sigmoid())
    stray = torch.stack((functional.softshrink(raw_mean, FURTHEST_MEAN), (raw_spread - FURTHEST_SPREAD).relu_()))
    slope = torch.stack((at_mean, at_spread)).div_(std).sub_(stray, alpha=STRAY_COEF).mul_(-share)
    slope = network.policy_head.backward(head, slope, to_input=True)
    network.trunk.backward(trunk, through_lstm(slope) if config.lstm_size else slope)

    critic = network.critic.trace(network.critic_input(frames, memories))
    errors = (critic[-1][0] - returns).mul_(weights)
    network.critic.backward(critic, errors * (2 * config.value_loss_coef * share))
    return LossTerms(objective, errors, log_std, log_ratio)
