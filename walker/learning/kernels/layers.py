"""A stack of dense layers, forward and backward, a tile of samples at a time.

The three matrix products are written here in NumPy. Their compiled forms, in `matmul.py`, do the same.
"""

import math
from typing import NamedTuple

import numpy as np

from walker.learning.kernels.binding import Indices, Integer, Matrix, Number, Table, Vector
from walker.physics.lanes import ZERO, f32, kernel

TILE = 32  # samples that go through a network together
TILES = 8  # that share one pass over the weights' gradient
NO_FLOOR = f32(-math.inf)


class Layer(NamedTuple):
    """A row of `Stack.layers`. It reads [inputs, columns] at `source`, and writes [outputs, columns] at `target`.

    `weight` and `bias` are offsets into the stack's weights; `source` and `target`, into a tile's activations.
    """

    weight: int
    bias: int
    inputs: int
    outputs: int
    columns: int
    source: int
    target: int


class Stack(NamedTuple):
    """Dense layers, with ReLU after all but the last, and room for their activations.

    `weights` is the whole network's flat tensor. Each row of `activations` and `grads` holds one tile, as
    [feature, sample]. Input n goes to `places[n]`, and `ones` is the start of a row of ones.
    """

    weights: Vector
    layers: Table
    places: Indices
    activations: Matrix
    grads: Matrix
    ones: Integer


def _matrix(flat: Vector, rows: int, columns: int) -> Matrix:
    return flat[: rows * columns].reshape(rows, columns)


def dense_forward(
    out: Vector, weight: Vector, bias: Vector, given: Vector, floor: Number, outputs: int, inputs: int, columns: int
) -> None:
    """Write max(weight × given + bias, floor) to `out`."""
    product = _matrix(weight, outputs, inputs) @ _matrix(given, inputs, columns)
    np.maximum(product + _matrix(bias, outputs, 1), floor, out=_matrix(out, outputs, columns))


def dense_backward(
    out: Vector, weight: Vector, grad: Vector, given: Vector, outputs: int, inputs: int, columns: int
) -> None:
    """Write weightᵀ × grad to `out` where `given` has passed its ReLU, and 0 elsewhere."""
    product = _matrix(weight, outputs, inputs).T @ _matrix(grad, outputs, columns)
    np.multiply(product, _matrix(given, inputs, columns) > 0, out=_matrix(out, inputs, columns))


def add_outer(
    out: Vector, grads: Matrix, grad_start: int, given: Matrix, given_start: int, outputs: int, inputs: int,
    columns: int,
) -> None:  # fmt: skip
    """Add grad × givenᵀ to `out`, for each tile: a row of `grads` and of `given`, read from their starts."""
    total = _matrix(out, outputs, inputs)
    for grad, activations in zip(grads[:, grad_start:], given[:, given_start:], strict=True):
        total += _matrix(grad, outputs, columns) @ _matrix(activations, inputs, columns).T


@kernel
def layer_at(stack: Stack, index: int) -> Layer:
    row = stack.layers[index]
    return Layer(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@kernel
def head_start(stack: Stack) -> int:
    """Return where the last layer's outputs start. Output n of sample s lies n × TILE + s further on."""
    return layer_at(stack, len(stack.layers) - 1).target


@kernel
def place_inputs(stack: Stack, tile: int, inputs: Matrix, first: int) -> None:
    """Put the first TILE rows of `inputs` into a tile, as the stack's inputs from number `first` on."""
    activations = stack.activations[tile]
    count = min(len(inputs), TILE)
    for feature in range(inputs.shape[1]):
        place = stack.places[first + feature]
        for sample in range(TILE):  # an unsigned index spares the check for one that counts from the end
            activations[np.uintp(place + sample)] = inputs[sample, feature] if sample < count else ZERO


@kernel
def forward(stack: Stack, tile: int, inputs: Matrix) -> None:
    """Pass the first TILE rows of `inputs` through the stack. The outputs are then at `head_start` in the tile.

    If the stack has more inputs than these, `place_inputs` must have put them in.
    """
    place_inputs(stack, tile, inputs, 0)
    activations = stack.activations[tile]
    for index in range(len(stack.layers)):
        layer = layer_at(stack, index)
        floor = ZERO if index + 1 < len(stack.layers) else NO_FLOOR
        dense_forward(
            activations[layer.target :], stack.weights[layer.weight :], stack.weights[layer.bias :],
            activations[layer.source :], floor, layer.outputs, layer.inputs, layer.columns,
        )  # fmt: skip


@kernel
def clear_head_grad(stack: Stack, tile: int) -> None:
    """Set the gradient by a tile's last outputs to zero, also for the samples that it does not have."""
    grad = stack.grads[tile, head_start(stack) : stack.ones]
    for index in range(len(grad)):
        grad[index] = ZERO


@kernel
def backward(stack: Stack, tiles: int, gradient: Vector) -> None:
    """Backpropagate from the head in the first `tiles` tiles, and add to `gradient`, laid out as the weights are."""
    activations = stack.activations[:tiles]
    grads = stack.grads[:tiles]
    for index in range(len(stack.layers) - 1, -1, -1):
        weight, bias, inputs, outputs, columns, source, target = layer_at(stack, index)
        add_outer(gradient[weight:], grads, target, activations, source, outputs, inputs, columns)
        add_outer(gradient[bias:], grads, target, activations, stack.ones, outputs, 1, columns)
        if index == 0:  # nothing needs the gradient by the inputs
            break
        for tile in range(tiles):
            dense_backward(
                grads[tile, source:], stack.weights[weight:], grads[tile, target:], activations[tile, source:],
                outputs, inputs, columns,
            )  # fmt: skip
