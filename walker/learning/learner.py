"""The stages of a training iteration, in torch. The faster back ends override them, and must agree with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from walker.config.training import TrainConfig
from walker.learning import gaussian
from walker.learning.advantages import (
    Experience,
    explained_variance,
    generalised_advantages,
    outcomes_of_actions,
    shuffled,
    split,
    standardise,
)
from walker.learning.constants import LARGEST_LOG_RATIO, MEASURES, SATURATION_COEF
from walker.learning.network import ActorCritic
from walker.learning.optimisers import Optimiser
from walker.learning.rewards import shaped_rewards, user_rewards
from walker.learning.rollout import PATIENCE, Collector
from walker.learning.schedule import Schedule, schedule_at
from walker.physics.rules import RESTARTED
from walker.physics.state import OBSERVATION_SIZE, STATUS
from walker.support.interrupts import stop_if_interrupted

TYPICAL_VALUE = 3.0  # rewards are scaled so that a steady stream of typical ones has this discounted value
LONGEST_HORIZON = 1000  # steps


class Evaluation(NamedTuple):
    """The network's present outputs for a batch, with gradients. Each is [step, walker]."""

    log_probs: Tensor
    entropy: Tensor
    values: Tensor
    saturation_penalty: Tensor


@dataclass(frozen=True)
class PolicyLoss:
    """The policy's term of the loss. `function` takes the new log-probabilities and the batch."""

    function: Callable[[Tensor, Experience], Tensor]


@dataclass(frozen=True)
class BuiltInLoss(PolicyLoss):
    """A policy loss whose gradient the compiled kernel knows: PPO's, or A3C's where `clip_range` is 0."""

    clip_range: float


def value_loss(now: Evaluation, batch: Experience) -> Tensor:
    """Return the critic's mean squared error."""
    return ((now.values - batch.returns) * batch.weights).square().mean()


class Learner:
    """One worker's network, walkers and optimiser. The back ends in `backends/` override stages with faster ones.

    `schedule` holds this iteration's learning rate, noise and reward weights, and `measures` its MEASURES.
    """

    def __init__(
        self,
        config: TrainConfig,
        network: ActorCritic,
        collector: Collector,
        optimiser: Optimiser,
        generator: torch.Generator,
    ) -> None:
        self.config = config
        self.network = network
        self.collector = collector
        self.rollout = collector.rollout
        self.optimiser = optimiser
        self.generator = generator
        self.schedule = schedule_at(config, 0)
        self.measures = optimiser.gradient.new_zeros(len(MEASURES))
        self.updates = 0
        self._parameters = list(network.parameters())
        typical_reward = TYPICAL_VALUE * max(1 - config.gamma, 1 / LONGEST_HORIZON)
        self._typical_reward = typical_reward if config.normalize_rewards else 0.0

    # The training loop calls these, in this order, around an algorithm's update.

    def run_iteration(self, stages: Callable[[], Experience], schedule: Schedule) -> Experience:
        """Put `schedule` in force, call `stages` to collect a rollout and learn from it, and return its result."""
        self.schedule = schedule
        self.collector.draw_noise()
        return stages()

    def collect_rollout(self) -> None:
        """Take `num_steps` actions with each walker, and record them in `rollout`."""
        self.collector.collect_rollout(self.schedule.std_floor)

    def compute_rewards(self) -> Tensor:
        """Return the rollout's rewards: Gymnasium's, shaped, and then passed through the user's `--reward`."""
        rewards = self._shaped_rewards()
        if self.config.reward is not None:
            commands = gaussian.motor_commands(self.rollout.actions, self.network.shape.dead_zone)
            commands = commands.repeat_interleave(self.config.action_repeat, dim=0)
            rewards = user_rewards(self.config.reward, rewards, commands, self.rollout.reports)
        return rewards

    def _shaped_rewards(self) -> Tensor:
        return shaped_rewards(self.rollout.reports, self.schedule, self.config.speed_limit, self.config.upright_bonus)

    def update_normalisers(self, rewards: Tensor, with_observations: bool = True) -> None:
        """Add these rewards, and the rollout's observations, to the network's running statistics."""
        if with_observations:
            self.network.observations.update(self.rollout.reports[..., :OBSERVATION_SIZE].flatten(0, 1))
        self.network.rewards.update(rewards.reshape(-1, 1))

    @torch.no_grad()
    def estimate_advantages(self, rewards: Tensor) -> Experience:
        """Return the rollout with the GAE advantages and the returns that these rewards give."""
        if self._typical_reward:
            rewards = rewards * (self._typical_reward / self.network.rewards.root_mean_square())
        gamma, tau, repeat = self.config.gamma, self.config.tau, self.config.action_repeat
        rewards, status = outcomes_of_actions(rewards, self.rollout.reports[..., STATUS], gamma, repeat)
        valid = (status != RESTARTED).float()
        values = self.network.value(self.rollout.frames, self.rollout.memories, self.rollout.surveys)
        advantages = generalised_advantages(rewards, values, status, gamma**repeat, tau**repeat)
        returns = values[:-1] + advantages
        self._note(explained_variance=explained_variance(values[:-1], returns))
        return Experience.of(self.rollout, standardise(advantages, valid), returns, values, valid)

    @torch.no_grad()
    def measure_kl(self) -> None:
        """Note how far the update has moved the policy. The rollout's last step is enough for a mean over many."""
        head, _ = self.network(self.rollout.frames[-2], self.rollout.memories[-2])
        log_probs, _ = self._log_probs_and_std(head, self.rollout.actions[-1])
        log_ratio = (log_probs - self.rollout.log_probs[-1]).clamp(max=LARGEST_LOG_RATIO)
        self._note(kl=(log_ratio.expm1() - log_ratio).mean())

    def host_reports(self) -> np.ndarray:
        """Return the rollout's reports as an array. A back end may leave out those that start or end no episode."""
        return self.rollout.reports.numpy()

    # An algorithm calls these. They are public, because a user's own algorithm relies on them.

    def minibatches(self, experience: Experience, size: int) -> Iterator[Experience]:
        """Yield one shuffled pass over `experience`, `size` actions at a time.

        With an LSTM, the walkers are shuffled but each one's steps stay in order.
        """
        count = experience.weights.shape[1] if self.network.lstm else experience.weights.numel()
        return split(shuffled(experience, self._permutation(count)), size)

    def evaluate(self, batch: Experience) -> Evaluation:
        """Return the network's present log-probabilities, entropy and values for `batch`, with gradients."""
        head = self.network.unroll(batch.frames, batch.memories[0], batch.weights)
        log_probs, std = self._log_probs_and_std(head, batch.actions)
        values = self.network.value(batch.frames, batch.memories, batch.surveys)
        now = Evaluation(log_probs, gaussian.entropy(std), values, gaussian.saturation_penalty(head))
        with torch.no_grad():
            self._note(value_loss=value_loss(now, batch), entropy=now.entropy.mean())
        return now

    def descend(self, batch: Experience, policy_loss: PolicyLoss) -> None:
        """Take one gradient step on the usual actor-critic loss over `batch`, with this term for the policy.

        On a CPU, `CompiledLearner.descend` usually runs instead, and takes the same gradient from a kernel.
        """
        now = self.evaluate(batch)
        policy_term = policy_loss.function(now.log_probs, batch)
        value_term = self.config.value_loss_coef * value_loss(now, batch)
        regulariser = SATURATION_COEF * now.saturation_penalty - self.schedule.entropy_coef * now.entropy
        self.step(policy_term + value_term + regulariser.mean())
        self._note(policy_loss=policy_term)
        if isinstance(policy_loss, BuiltInLoss) and policy_loss.clip_range:
            change = (now.log_probs.detach() - batch.log_probs).expm1()
            self._note(clip_fraction=(change.abs() > policy_loss.clip_range).float().mean())

    def step(self, loss: Tensor) -> None:
        """Take one step of the shared optimiser down `loss`, which is logged as `policy_loss`."""
        trained = [parameter for parameter in self._parameters if parameter.requires_grad]
        grads = iter(torch.autograd.grad(loss, trained, allow_unused=True, materialize_grads=True))
        parts = [next(grads) if each.requires_grad else torch.zeros_like(each) for each in self._parameters]
        torch.cat([part.flatten() for part in parts], out=self.optimiser.gradient)
        self._note(policy_loss=loss)
        self._apply_gradient()

    def _apply_gradient(self) -> None:
        """Step the weights by `optimiser.gradient`, with a `CpuOptimiser` or a `GpuOptimiser`."""
        self.optimiser.step(self.schedule.lr)
        self.updates += 1
        stop_if_interrupted(PATIENCE)

    def _permutation(self, count: int) -> Tensor:
        return torch.randperm(count, generator=self.generator, device=self.generator.device)

    def _log_probs_and_std(self, head: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        std = gaussian.action_std(head, self.schedule.std_floor)
        return gaussian.log_prob((actions - gaussian.mean_action(head)) / std, std), std

    def _note(self, **measures: Tensor) -> None:
        for name, value in measures.items():
            self.measures[MEASURES.index(name)].copy_(value.detach().reshape(()))
