"""The algorithms: each turns one rollout's experience into gradient steps."""

from functools import partial
from typing import Protocol

import torch
from torch import Tensor

from walker.config.training import TrainConfig
from walker.learning.advantages import Experience
from walker.learning.constants import LARGEST_LOG_RATIO
from walker.learning.learner import BuiltInLoss, Learner
from walker.support.user_code import UserCode, instantiate


class Algorithm(Protocol):
    """Decides which gradient steps to take on a rollout.

    Each worker makes one, as `Class(config)`. It may also have `snapshot() -> dict` and `restore(snapshot)`.
    """

    def update(self, learner: Learner, experience: Experience) -> None:
        """Learn from one rollout, by any number of calls of `learner.step` or `learner.descend`."""


def policy_gradient_loss(log_probs: Tensor, batch: Experience) -> Tensor:
    return -(log_probs * batch.advantages).mean()


class A3C:
    """A3C (Mnih and others, 2016): each short rollout gives one gradient, which goes to the shared weights at once."""

    def __init__(self, config: TrainConfig) -> None:
        self._loss = BuiltInLoss(policy_gradient_loss, clip_range=0.0)

    def update(self, learner: Learner, experience: Experience) -> None:
        learner.descend(experience, self._loss)


def clipped_loss(log_probs: Tensor, batch: Experience, clip_range: float) -> Tensor:
    """Return PPO's clipped surrogate loss, which ignores gains from a probability ratio beyond 1 ± `clip_range`."""
    ratio = (log_probs - batch.log_probs).clamp(max=LARGEST_LOG_RATIO).exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()


class PPO:
    """PPO (Schulman and others, 2017): a gradient from each minibatch of a rollout, on the clipped objective."""

    def __init__(self, config: TrainConfig) -> None:
        self._config = config
        self._loss = BuiltInLoss(partial(clipped_loss, clip_range=config.clip_range), config.clip_range)

    def update(self, learner: Learner, experience: Experience) -> None:
        # The clipped ratio allows for a policy that has moved on since the rollout, so the newest weights are the best.
        learner.optimiser.catch_up()
        for _ in range(self._config.epochs):
            for batch in learner.minibatches(experience, self._config.minibatch_size):
                learner.descend(batch, self._loss)


class UsersAlgorithm:
    """The class that `--algo` names, with its faults traced to the user's file."""

    def __init__(self, config: TrainConfig) -> None:
        self._code: UserCode = config.algo
        self.instance: Algorithm = instantiate(self._code, ["update"], config)

    def update(self, learner: Learner, experience: Experience) -> None:
        weights = learner.network.trainable_weights()
        weights_before = weights.clone()
        updates_before = learner.updates
        with self._code.blamed():
            self.instance.update(learner, experience)
        if learner.updates == updates_before and not torch.equal(weights, weights_before):
            problem = "changed the weights itself, which the shared ones would undo: call learner.step(loss)"
            raise self._code.fault(problem)


def make_algorithm(config: TrainConfig) -> A3C | PPO | UsersAlgorithm:
    """Return the algorithm that `config.algo` names."""
    if isinstance(config.algo, UserCode):
        return UsersAlgorithm(config)
    return PPO(config) if config.algo == "ppo" else A3C(config)
