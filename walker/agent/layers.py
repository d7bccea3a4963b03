"""Stacks of dense layers, with their backward pass written out.

At these sizes autograd's bookkeeping costs as much as the arithmetic. Values are [feature, sample],
which keeps the narrow heads' products and everything after them on contiguous rows.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

RELU_GAIN = math.sqrt(2)
_through_relu = torch.ops.aten.threshold_backward.grad_input


class Layers(nn.Module):
    """`sizes` gives each layer's inputs and outputs. ReLU follows each, but for a last one with a `head_gain`.

    A layer with more inputs than the one before has outputs takes in that many neighbouring
    positions, which makes it a convolution whose stride is its width.
    """

    def __init__(self, sizes: Sequence[tuple[int, int]], head_gain: float | None = None) -> None:
        super().__init__()
        gains = [RELU_GAIN] * (len(sizes) - 1) + [head_gain or RELU_GAIN]
        weights = [
            torch.randn(outputs, inputs) * (gain / math.sqrt(inputs))
            for (inputs, outputs), gain in zip(sizes, gains, strict=True)
        ]
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(torch.zeros(outputs, 1) for _, outputs in sizes)
        self.requires_grad_(False)
        rectified = [True] * (len(sizes) - 1) + [head_gain is None]
        # A plain list, for a module's attributes are slow to look up.
        self._layers = list(zip(self.weights, self.biases, [inputs for inputs, _ in sizes], rectified, strict=True))

    def trace(self, values: Tensor) -> list[Tensor]:
        """The input, then each layer's output."""
        trace = [values]
        for weight, bias, inputs, rectified in self._layers:
            values = torch.addmm(bias, weight, values if values.size(0) == inputs else values.view(inputs, -1))
            trace.append(values.relu_() if rectified else values)
        return trace

    def apply_to(self, values: Tensor) -> Tensor:
        return self.trace(values)[-1]

    def backward(self, trace: list[Tensor], slope: Tensor, to_input: bool = False) -> Tensor:
        """Write each `grad` from the loss's slope at the output, which it overwrites.

        With `to_input`, it returns the slope at the input.
        """
        for index in reversed(range(len(self._layers))):
            weight, bias, inputs, rectified = self._layers[index]
            slope = slope.view_as(trace[index + 1])
            if rectified:
                _through_relu(slope, trace[index + 1], 0, grad_input=slope)
            torch.mm(slope, trace[index].view(inputs, -1).t(), out=weight.grad)
            torch.sum(slope, 1, keepdim=True, out=bias.grad)
            if index or to_input:
                slope = weight.t().mm(slope)
        return slope
