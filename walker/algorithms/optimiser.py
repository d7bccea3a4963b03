"""Adam, RMSprop and SGD over one flat tensor, with all of their state where workers can share it.

torch.optim keeps its state to itself, and its first use costs seconds of imports.
"""

import math

from torch import Tensor

MOMENTUM, SQUARE_DECAY, RMSPROP_DECAY, EPSILON = 0.9, 0.99, 0.99, 1e-6


class SharedOptimiser:
    def __init__(self, kind: str, weights: Tensor, moments: Tensor, count: Tensor) -> None:
        """`moments` is [2, weight]; `count` is the one number of steps taken by all workers."""
        self._apply = {"Adam": self._adam, "RMSprop": self._rmsprop, "SGD": self._sgd}[kind]
        self._weights, self._count = weights, count.numpy()
        self._mean, self._square = moments

    def step(self, gradient: Tensor, lr: float) -> None:
        self._count += 1
        self._apply(gradient, lr)

    def _root_mean_square(self, gradient: Tensor, decay: float) -> Tensor:
        # The result is read before it is shared, so another worker's write cannot shrink it.
        square: Tensor = self._square.lerp(gradient * gradient, 1 - decay)
        self._square.copy_(square)
        return square.sqrt_()

    def _adam(self, gradient: Tensor, lr: float) -> None:
        steps = float(self._count[0])
        unbias = math.sqrt(1 - SQUARE_DECAY**steps)
        size = self._root_mean_square(gradient, SQUARE_DECAY).add_(EPSILON * unbias)
        self._mean.lerp_(gradient, 1 - MOMENTUM)
        self._weights.addcdiv_(self._mean, size, value=-lr * unbias / (1 - MOMENTUM**steps))

    def _rmsprop(self, gradient: Tensor, lr: float) -> None:
        size = self._root_mean_square(gradient, RMSPROP_DECAY).add_(EPSILON)
        self._weights.addcdiv_(gradient, size, value=-lr)

    def _sgd(self, gradient: Tensor, lr: float) -> None:
        self._weights.add_(gradient, alpha=-lr)
