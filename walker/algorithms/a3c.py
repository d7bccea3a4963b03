"""A3C (Mnih and others, 2016): each short rollout gives one gradient, which goes to the shared weights at once."""

from torch import Tensor

from walker.algorithms.experience import Experience
from walker.algorithms.learner import BuiltInLoss, Learner
from walker.config.training import TrainConfig


def policy_gradient_loss(log_probs: Tensor, batch: Experience) -> Tensor:
    return -(log_probs * batch.advantages).mean()


class A3C:
    def __init__(self, config: TrainConfig) -> None:
        self._loss = BuiltInLoss(policy_gradient_loss, clip_range=0.0)

    def update(self, learner: Learner, experience: Experience) -> None:
        learner.descend(experience, self._loss)
