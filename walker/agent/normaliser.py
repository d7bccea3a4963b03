"""Running means and variances, kept with the weights."""

import torch
from torch import Tensor, nn

from walker.agent.layers import CPU_FLOATS
from walker.compiled.constants import LEAST_VARIANCE, OBSERVATION_CLIP
from walker.compiled.interface import Statistics

CLIP = OBSERVATION_CLIP


class Normaliser(nn.Module):
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(1, **CPU_FLOATS))
        self.register_buffer("mean", torch.zeros(size, **CPU_FLOATS))
        self.register_buffer("variance", torch.ones(size, **CPU_FLOATS))

    def update(self, samples: Tensor) -> None:
        """Take in [sample, size]."""
        self.count += len(samples)
        share, mean = len(samples) / self.count, samples.mean(0)
        shift, spread = mean - self.mean, (samples - mean).square_().mean(0)
        self.variance += share * (spread - self.variance + (1 - share) * shift.square())
        self.mean += share * shift

    def affine(self) -> tuple[Tensor, Tensor]:
        """The scale and offset, for `normalise`. They hold for many steps, so are worked out apart."""
        scale = (self.variance + LEAST_VARIANCE).rsqrt()
        return scale, -self.mean * scale

    def statistics(self) -> Statistics:
        return Statistics(self.count, self.mean, self.variance)

    def root_mean_square(self) -> Tensor:
        return (self.variance + self.mean.square() + LEAST_VARIANCE).sqrt()


def normalise(values: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    return torch.addcmul(offset, values, scale).clamp_(-CLIP, CLIP)
