"""The parts of a network: dense and convolutional layers, a running normaliser, and the user's own module."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from walker.errors import InputError
from walker.learning.constants import LEAST_VARIANCE, OBSERVATION_CLIP
from walker.physics.state import OBSERVATION_SIZE
from walker.support.user_code import UserCode

RELU_GAIN = math.sqrt(2)
CPU_FLOATS: dict[str, Any] = {"dtype": torch.float32, "device": "cpu"}  # whatever the caller's defaults are
STRIDE = 2  # of a convolution, and also its width
_global_generator = threading.Lock()


class Layers(nn.Module):
    """A stack of layers with these `sizes` (inputs, outputs). ReLU follows each, but for a last with a `head_gain`.

    The first `convolutions` of them run along the 24 observations, with the stacked frames as channels.
    Inputs after those frames pass them by, and join at the first dense layer.
    """

    def __init__(
        self,
        sizes: Sequence[tuple[int, int]],
        generator: torch.Generator,
        head_gain: float | None = None,
        convolutions: int = 0,
    ) -> None:
        super().__init__()
        gains = [RELU_GAIN] * (len(sizes) - 1) + [head_gain or RELU_GAIN]
        self.weights = nn.ParameterList(
            torch.randn(outputs, inputs, generator=generator, **CPU_FLOATS) * (gain / math.sqrt(inputs))
            for (inputs, outputs), gain in zip(sizes, gains, strict=True)
        )
        self.biases = nn.ParameterList(torch.zeros(outputs, 1, **CPU_FLOATS) for _, outputs in sizes)
        self.convolutions = convolutions
        self._rectified = len(sizes) if head_gain is None else len(sizes) - 1

    def forward(self, values: Tensor) -> Tensor:
        if self.convolutions:
            values = self._convolve(values)
        for index in range(self.convolutions, len(self.weights)):
            values = functional.linear(values, self.weights[index], self.biases[index].squeeze(1))
            if index < self._rectified:
                values = values.relu()
        return values

    def _convolve(self, values: Tensor) -> Tensor:
        """Apply the convolutions. Their windows do not overlap, so each is one matrix product."""
        stacked = self.weights[0].shape[1] // STRIDE * OBSERVATION_SIZE
        maps = torch.unflatten(values[:, :stacked], 1, (-1, OBSERVATION_SIZE))
        for index in range(self.convolutions):
            windows = torch.unflatten(maps, 2, (-1, STRIDE)).transpose(1, 2).flatten(2)
            maps = functional.linear(windows, self.weights[index], self.biases[index].squeeze(1)).relu().transpose(1, 2)
        return torch.cat((maps.flatten(1), values[:, stacked:]), dim=1)


class Normaliser(nn.Module):
    """Running count, mean and variance of the observations or of the rewards. They are saved with the weights."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(1, **CPU_FLOATS))
        self.register_buffer("mean", torch.zeros(size, **CPU_FLOATS))
        self.register_buffer("variance", torch.ones(size, **CPU_FLOATS))

    def update(self, samples: Tensor) -> None:
        """Take in `samples`, of [sample, size]."""
        self.count += len(samples)
        share = len(samples) / self.count
        mean = samples.mean(0)
        variance = (samples - mean).square_().mean(0)
        shift = mean - self.mean
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())
        self.mean += share * shift

    def affine(self) -> tuple[Tensor, Tensor]:
        """Return the scale and offset for `normalise`. They hold for many steps, so are worked out apart."""
        scale = (self.variance + LEAST_VARIANCE).rsqrt()
        return scale, -self.mean * scale

    def root_mean_square(self) -> Tensor:
        return (self.variance + self.mean.square() + LEAST_VARIANCE).sqrt()


def normalise(values: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
    """Return observations as clipped z-scores."""
    return torch.addcmul(offset, values, scale).clamp_(-OBSERVATION_CLIP, OBSERVATION_CLIP)


class UserNetwork(nn.Module):
    """A module from `--network`, tried once as it is made, with its faults traced to the user's file."""

    def __init__(self, code: UserCode, inputs: int, outputs: int) -> None:
        super().__init__()
        self._code = code
        factory = code.load()
        with code.blamed(InputError):
            module = factory(inputs, outputs)
            if not isinstance(module, nn.Module):
                raise code.fault(f"must return a torch.nn.Module, not {type(module).__name__}", InputError)
            self.module = module.to(**CPU_FLOATS).eval()
            with torch.no_grad():  # which also sizes any lazy layers
                tried = self.module(torch.linspace(-1, 1, 3 * inputs, **CPU_FLOATS).view(3, inputs))
        if not isinstance(tried, Tensor) or tried.shape != (3, outputs) or tried.dtype != torch.float32:
            found = f"{list(tried.shape)} {tried.dtype}" if isinstance(tried, Tensor) else type(tried).__name__
            raise code.fault(f"must give a module from [3, {inputs}] to [3, {outputs}] floats, not {found}", InputError)
        if not tried.isfinite().all():
            raise code.fault("gives a module whose outputs are NaN or infinite", InputError)
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise code.fault("gives a module with no weights to train", InputError)

    def forward(self, values: Tensor) -> Tensor:
        with self._code.blamed():
            result: Tensor = self.module(values.clone())  # an in-place layer must not change the rollout
        return result


def user_networks(code: object, inputs: int, outputs: Sequence[int], seed: int) -> list[UserNetwork]:
    """Return a module for each size in `outputs`. They draw from torch's global generator, which is then put back."""
    if not isinstance(code, UserCode):
        raise InputError(f"the model needs its own network, {code}, and opening it runs no code: give --network again")
    with _global_generator, torch.random.fork_rng(devices=[]):
        code.load()  # first, because its file may draw numbers as it runs
        torch.default_generator.manual_seed(seed)
        return [UserNetwork(code, inputs, size) for size in outputs]
