"""PPO (Schulman and others, 2017): many gradients from each rollout, on an objective that stops paying for change."""

from functools import partial

import torch
from torch import Tensor

from walker.algorithms.experience import Experience
from walker.algorithms.learner import BuiltInLoss, Learner
from walker.compiled.constants import LARGEST_LOG_RATIO
from walker.config.training import TrainConfig


def clipped_loss(log_probs: Tensor, batch: Experience, clip_range: float) -> Tensor:
    ratio = (log_probs - batch.log_probs).clamp(max=LARGEST_LOG_RATIO).exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()


class PPO:
    def __init__(self, config: TrainConfig) -> None:
        self._config = config
        self._loss = BuiltInLoss(partial(clipped_loss, clip_range=config.clip_range), config.clip_range)

    def update(self, learner: Learner, experience: Experience) -> None:
        for _ in range(self._config.epochs):
            for batch in learner.minibatches(experience, self._config.minibatch_size):
                learner.descend(batch, self._loss)
