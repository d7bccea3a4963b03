"""Running means and variances, kept with the weights."""

import torch
from torch import Tensor, nn

CLIP = 10.0
LEAST_VARIANCE = 1e-3  # so that an input which has hardly varied is not blown up when it does


class Normaliser(nn.Module):
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(1))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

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

    def root_mean_square(self) -> Tensor:
        return (self.variance + self.mean.square() + LEAST_VARIANCE).sqrt()


def normalise(values: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    return torch.addcmul(offset, values, scale).clamp_(-CLIP, CLIP)
