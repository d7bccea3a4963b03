"""The two learners. A3C takes one gradient from a rollout; PPO takes many, and clips them."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from walker.agent.losses import ENTROPY_OF_UNIT_GAUSSIAN, clipped_objective, log_density
from walker.agent.network import ActorCritic
from walker.agent.rollout import PATIENCE
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.interrupts import stop_if_interrupted
from walker.physics.state import ACTION_SIZE
from walker.training.experience import Experience, minibatches
from walker.training.schedule import Schedule
from walker.training.shared import SharedState

MOST_DROPPED_IN_A_ROW = 20
LARGEST_LOG_RATIO = 10.0  # keeps the gradient finite when other workers have moved the policy far


class Learner:
    """It works on its own copy of the shared weights, and sends gradients to the shared optimiser."""

    def __init__(
        self, network: ActorCritic, shared: SharedState, config: TrainConfig, generator: torch.Generator
    ) -> None:
        self._network, self._shared, self._config, self._generator = network, shared, config, generator
        self.weights, self._parameters = network.flatten(), list(network.parameters())
        self._optimiser = shared.optimiser(config.optimizer)
        self._dropped_in_a_row = 0

    def refresh(self) -> None:
        self.weights.copy_(self._shared.weights)

    def learn(self, experience: Experience, schedule: Schedule) -> dict[str, float]:
        """Returns measurements from the last update, and the number of updates that were dropped."""
        dropped = 0
        for batch in self._batches(experience):
            loss, terms = self._loss(batch, schedule)
            dropped += not self._descend(loss, schedule.lr)
            self.refresh()
            stop_if_interrupted(PATIENCE)
        return self._measure(*terms) | {"dropped_updates": dropped}

    def _batches(self, experience: Experience) -> Iterator[Experience]:
        config = self._config
        if config.algo == "a3c":
            yield experience
            return
        for _ in range(config.epochs):
            yield from minibatches(experience, config.minibatch_size, config.lstm_size > 0, self._generator)

    def _loss(self, batch: Experience, schedule: Schedule) -> tuple[Tensor, tuple[Tensor, ...]]:
        network, config = self._network, self._config
        frames, memories, actions, old_log_densities, advantages, returns, weights = (
            tensor.flatten(0, 1) for tensor in batch
        )
        if config.lstm_size:
            features = network.recall(batch.frames, batch.memories[0], batch.weights)
        else:
            features = network.trunk(frames)
        mean, std = network.gaussian(features, schedule.std_floor)
        log_std = std.log()
        log_ratio = log_density((actions - mean) / std, log_std) - old_log_densities
        if config.algo == "ppo":
            objective = clipped_objective(log_ratio.clamp(max=LARGEST_LOG_RATIO).exp(), advantages, config.clip_range)
        else:
            objective = log_ratio * advantages
        errors = (network.value(frames, memories) - returns) * weights

        policy_gain, value_loss, log_stds = objective.sum(), errors.dot(errors), log_std.sum()
        loss = value_loss * config.value_loss_coef - policy_gain.add(log_stds, alpha=schedule.entropy_coef)
        return loss / len(frames), (policy_gain, value_loss, log_stds, log_ratio)

    def _descend(self, loss: Tensor, lr: float) -> bool:
        """False if the gradient was not finite, and so was dropped."""
        gradient = torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self._parameters)])
        norm = float(gradient.dot(gradient)) ** 0.5
        if not math.isfinite(norm):
            self._dropped_in_a_row += 1
            if self._dropped_in_a_row >= MOST_DROPPED_IN_A_ROW:
                raise RunError(f"{MOST_DROPPED_IN_A_ROW} updates in a row were not finite: try a lower --lr")
            return False
        self._dropped_in_a_row = 0
        if norm > self._config.max_grad_norm:
            gradient *= self._config.max_grad_norm / norm
        self._optimiser.step(gradient, lr)
        return True

    @torch.no_grad()
    def _measure(
        self, policy_gain: Tensor, value_loss: Tensor, log_stds: Tensor, log_ratio: Tensor
    ) -> dict[str, float]:
        change, count = log_ratio.expm1(), len(log_ratio)
        clipped = (change.abs() > self._config.clip_range).sum()
        sums = torch.stack([-policy_gain, value_loss, log_stds, (change - log_ratio).sum(), clipped]).tolist()
        names = "policy_loss", "value_loss", "entropy", "kl", "clip_fraction"
        measured = {name: total / count for name, total in zip(names, sums, strict=True)}
        measured["entropy"] += ACTION_SIZE * ENTROPY_OF_UNIT_GAUSSIAN
        return measured
