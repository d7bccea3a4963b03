"""The two learners. A3C takes one gradient from a rollout; PPO takes many, and clips them."""

import math
from collections.abc import Iterator

import torch

from walker.agent.network import ActorCritic
from walker.agent.rollout import PATIENCE
from walker.algorithms.experience import Experience, minibatches
from walker.algorithms.gradient import MEASURES, write_gradient
from walker.algorithms.schedule import Schedule
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.support.interrupts import stop_if_interrupted
from walker.training.shared import SharedState

MOST_DROPPED_IN_A_ROW = 20


def check_dropped(in_a_row: int) -> None:
    if in_a_row >= MOST_DROPPED_IN_A_ROW:
        raise RunError(f"{MOST_DROPPED_IN_A_ROW} updates in a row were not finite: try a lower --lr")


class Learner:
    """It works on its own copy of the shared weights, and sends gradients to the shared optimiser."""

    def __init__(
        self, network: ActorCritic, shared: SharedState, config: TrainConfig, generator: torch.Generator
    ) -> None:
        self._network, self._shared, self._config, self._generator = network, shared, config, generator
        self.weights, self._gradient = network.flatten(), network.flat_gradient()
        self._optimiser = shared.optimiser(config.optimizer)
        self._dropped_in_a_row = 0

    def refresh(self) -> None:
        self.weights.copy_(self._shared.weights)

    def learn(self, experience: Experience, schedule: Schedule) -> dict[str, float]:
        """Returns measurements from the last update, and the number of updates that were dropped."""
        dropped = 0
        for batch in self._batches(experience):
            terms = write_gradient(self._network, batch, self._config, schedule)
            dropped += not self._descend(schedule.lr)
            self.refresh()
            stop_if_interrupted(PATIENCE)
        measures = terms.measure(self._config.clip_range).tolist()
        return dict(zip(MEASURES, measures, strict=True)) | {"dropped_updates": dropped}

    def _batches(self, experience: Experience) -> Iterator[Experience]:
        config = self._config
        if config.algo == "a3c":
            yield experience
            return
        for _ in range(config.epochs):
            yield from minibatches(experience, config.minibatch_size, config.lstm_size > 0, self._generator)

    def _descend(self, lr: float) -> bool:
        """False if the gradient was not finite, and so was dropped."""
        gradient = self._gradient
        norm = float(gradient.dot(gradient)) ** 0.5
        if not math.isfinite(norm):
            self._dropped_in_a_row += 1
            check_dropped(self._dropped_in_a_row)
            return False
        self._dropped_in_a_row = 0
        if norm > self._config.max_grad_norm:
            gradient *= self._config.max_grad_norm / norm
        self._optimiser.step(gradient, lr)
        return True
