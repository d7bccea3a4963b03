"""What an algorithm works with: one worker's network, and ways of stepping the shared weights. All in torch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from walker.agent import gaussian
from walker.agent.network import ActorCritic
from walker.agent.rollout import PATIENCE, Rollout
from walker.algorithms import experience as pure
from walker.algorithms.experience import Experience
from walker.algorithms.optimiser import Optimiser
from walker.algorithms.rewards import shaped_rewards, user_rewards
from walker.algorithms.schedule import schedule_at
from walker.compiled.constants import LARGEST_LOG_RATIO, MEASURES, SATURATION_COEF
from walker.config.training import TrainConfig
from walker.physics.rules import RESTARTED
from walker.physics.state import OBSERVATION_SIZE, STATUS
from walker.support.interrupts import stop_if_interrupted

TYPICAL_VALUE = 3.0  # what normalising makes of a steady stream of typical rewards
LONGEST_HORIZON = 1000


class Evaluation(NamedTuple):
    """What the network now makes of a batch, with gradients. Each is [step, walker]."""

    log_probs: Tensor
    entropy: Tensor
    values: Tensor
    saturation_penalty: Tensor


@dataclass(frozen=True)
class PolicyLoss:
    """`function` takes the new log-probabilities and the batch."""

    function: Callable[[Tensor, Experience], Tensor]


@dataclass(frozen=True)
class BuiltInLoss(PolicyLoss):
    """One whose gradient the compiled kernel knows: PPO's, or A3C's where `clip_range` is 0."""

    clip_range: float


class Learner:
    """`schedule` holds this iteration's learning rate, noise and entropy weight. `measures` holds MEASURES."""

    def __init__(
        self, network: ActorCritic, optimiser: Optimiser, config: TrainConfig, generator: torch.Generator
    ) -> None:
        self.network, self.config, self.generator, self._optimiser = network, config, generator, optimiser
        self.schedule, self.measures = schedule_at(config, 0), optimiser.gradient.new_zeros(len(MEASURES))
        self._parameters, self.updates = list(network.parameters()), 0
        self._typical_reward = config.normalize_rewards * TYPICAL_VALUE * max(1 - config.gamma, 1 / LONGEST_HORIZON)

    def minibatches(self, experience: Experience, size: int) -> Iterator[Experience]:
        """One shuffled pass. With an LSTM, each walker's steps stay together."""
        count = experience.weights.shape[1] if self.network.lstm else experience.weights.numel()
        return pure.minibatches(experience, size, self._permutation(count))

    def _permutation(self, count: int) -> Tensor:
        return torch.randperm(count, generator=self.generator, device=self.generator.device)

    def evaluate(self, batch: Experience) -> Evaluation:
        head = self.network.unroll(batch.frames, batch.memories[0], batch.weights)
        (log_probs, std), values = (
            self._log_probs(head, batch.actions),
            self.network.value(batch.frames, batch.memories),
        )
        now = Evaluation(log_probs, gaussian.entropy(std), values, gaussian.saturation_penalty(head))
        with torch.no_grad():
            self._note(value_loss=value_loss(now, batch), entropy=now.entropy.mean())
        return now

    def _log_probs(self, head: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        std = gaussian.action_std(head, self.schedule.std_floor)
        return gaussian.log_prob((actions - gaussian.mean_action(head)) / std, std), std

    def step(self, loss: Tensor) -> None:
        """One step of the shared optimiser down this loss, which is logged as `policy_loss`."""
        trained = [parameter for parameter in self._parameters if parameter.requires_grad]
        grads = iter(torch.autograd.grad(loss, trained, allow_unused=True, materialize_grads=True))
        parts = [next(grads) if each.requires_grad else torch.zeros_like(each) for each in self._parameters]
        torch.cat([part.flatten() for part in parts], out=self._optimiser.gradient)
        self._note(policy_loss=loss)
        self._apply_gradient()

    def _apply_gradient(self) -> None:
        self._optimiser.step(self.schedule.lr)
        self.updates += 1
        stop_if_interrupted(PATIENCE)

    def descend(self, batch: Experience, policy_loss: PolicyLoss) -> None:
        """One step down the usual actor-critic loss, with this loss for the policy."""
        now = self.evaluate(batch)
        of_policy = policy_loss.function(now.log_probs, batch)
        regulariser = SATURATION_COEF * now.saturation_penalty - self.schedule.entropy_coef * now.entropy
        self.step(of_policy + self.config.value_loss_coef * value_loss(now, batch) + regulariser.mean())
        self._note(policy_loss=of_policy)
        if isinstance(policy_loss, BuiltInLoss) and policy_loss.clip_range:
            change = (now.log_probs.detach() - batch.log_probs).expm1()
            self._note(clip_fraction=(change.abs() > policy_loss.clip_range).float().mean())

    def _note(self, **measures: Tensor) -> None:
        for name, value in measures.items():
            self.measures[MEASURES.index(name)].copy_(value.detach().reshape(()))

    # The worker calls the rest, around an algorithm's update.

    def rewards(self, rollout: Rollout) -> Tensor:
        rewards = self._shaped_rewards(rollout)
        if self.config.reward is not None:
            rewards.copy_(user_rewards(self.config.reward, rewards, rollout.actions, rollout.reports))
        return rewards

    def _shaped_rewards(self, rollout: Rollout) -> Tensor:
        return shaped_rewards(rollout.reports, self.schedule, self.config.speed_limit, self.config.upright_bonus)

    def update_normalisers(self, rollout: Rollout, rewards: Tensor) -> None:
        self.network.observations.update(rollout.reports[..., :OBSERVATION_SIZE].flatten(0, 1))
        self.network.rewards.update(rewards.view(-1, 1))

    @torch.no_grad()
    def compute_advantages(self, rollout: Rollout, rewards: Tensor) -> Experience:
        if self._typical_reward:
            rewards = rewards * (self._typical_reward / self.network.rewards.root_mean_square())
        status, values = rollout.reports[..., STATUS], self.network.value(rollout.frames, rollout.memories)
        gains = pure.generalised_advantages(rewards, values, status, self.config.gamma, self.config.tau)
        weights = (status != RESTARTED).float()
        returns = torch.addcmul(values[:-1], gains, weights)
        self._note(explained_variance=pure.explained_variance(values[:-1], returns))
        return experience_of(rollout, pure.standardise(gains, weights), returns, values, weights)

    @torch.no_grad()
    def measure_divergence(self, rollout: Rollout) -> None:
        """How far the update has moved the policy. One step of each rollout is enough for a mean over many."""
        head, _ = self.network(rollout.frames[-2], rollout.memories[-2])
        log_ratio = (self._log_probs(head, rollout.actions[-1])[0] - rollout.log_probs[-1]).clamp(max=LARGEST_LOG_RATIO)
        self._note(kl=(log_ratio.expm1() - log_ratio).mean())


def value_loss(now: Evaluation, batch: Experience) -> Tensor:
    return ((now.values - batch.returns) * batch.weights).square().mean()


def experience_of(rollout: Rollout, advantages: Tensor, returns: Tensor, values: Tensor, weights: Tensor) -> Experience:
    frames, memories, actions, log_probs, _ = rollout
    return Experience(frames[:-1], memories[:-1], actions, log_probs, advantages, returns, values[:-1], weights)
