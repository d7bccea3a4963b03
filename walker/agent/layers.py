"""The layers of the built-in networks."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from walker.physics.state import OBSERVATION_SIZE

RELU_GAIN = math.sqrt(2)
CPU_FLOATS: dict[str, Any] = {"dtype": torch.float32, "device": "cpu"}  # whatever the caller's defaults are
STRIDE = 2  # of a convolution, and also its width


class Layers(nn.Module):
    """`sizes` gives each layer's inputs and outputs. ReLU follows each, but for a last one with a `head_gain`.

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
        self.convolutions, self._rectified = convolutions, len(sizes) - (head_gain is not None)

    def forward(self, values: Tensor) -> Tensor:
        if self.convolutions:
            values = self._convolve(values)
        for index in range(self.convolutions, len(self.weights)):
            values = functional.linear(values, self.weights[index], self.biases[index].squeeze(1))
            values = values.relu() if index < self._rectified else values
        return values

    def _convolve(self, values: Tensor) -> Tensor:
        """Windows do not overlap, so each convolution is one matrix product."""
        stacked = self.weights[0].shape[1] // STRIDE * OBSERVATION_SIZE
        maps = torch.unflatten(values[:, :stacked], 1, (-1, OBSERVATION_SIZE))
        for index in range(self.convolutions):
            windows = torch.unflatten(maps, 2, (-1, STRIDE)).transpose(1, 2).flatten(2)
            maps = functional.linear(windows, self.weights[index], self.biases[index].squeeze(1)).relu().transpose(1, 2)
        return torch.cat((maps.flatten(1), values[:, stacked:]), dim=1)
