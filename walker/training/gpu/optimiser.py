"""The optimisers of `compiled/optimiser.py`, with clipping and dropping, in arithmetic that asks the host nothing."""

import torch
from torch import Tensor

from walker.compiled.constants import EPSILON, MOMENTUM, SQUARE_DECAY


class GpuOptimiser:
    """`counts` holds the updates taken, those dropped, the latest run of dropped ones, and the longest."""

    def __init__(self, kind: str, weights: Tensor, max_norm: float) -> None:
        self._kind, self._weights, self._max_norm = kind, weights, max_norm
        self.moments, self.counts = weights.new_zeros(2, len(weights)), weights.new_zeros(4)
        self.gradient = torch.zeros_like(weights)

    def step(self, lr: float | Tensor) -> None:
        """A gradient that is not finite changes nothing but the counts."""
        gradient, (taken, dropped, in_a_row, longest) = self.gradient, self.counts.unbind()
        norm = gradient.dot(gradient).sqrt_()
        finite = norm < torch.inf
        share, lost = finite.float(), (~finite).float()
        taken += share
        dropped += lost
        torch.maximum(longest, in_a_row.add_(1).mul_(lost), out=longest)
        gradient = torch.where(finite, gradient * (self._max_norm / norm).clamp_(max=1), 0)
        self._weights.addcmul_(self._direction(gradient, share, taken), lr * share, value=-1)

    def _direction(self, gradient: Tensor, share: Tensor, taken: Tensor) -> Tensor:
        mean, square = self.moments.unbind()
        if self._kind == "SGD":
            return gradient
        if self._kind == "RMSprop":
            return gradient / square.lerp_(gradient.square(), share * (1 - SQUARE_DECAY)).sqrt().add_(EPSILON)
        steps = taken.clamp(min=1)
        square.lerp_(gradient.square(), share * (1 - SQUARE_DECAY))
        mean.lerp_(gradient, share * (1 - MOMENTUM))
        size = (square / (1 - SQUARE_DECAY**steps)).sqrt_().add_(EPSILON)
        return mean / size.mul_(1 - MOMENTUM**steps)
