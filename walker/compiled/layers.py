"""A stack of dense layers, forward and backward, a tile of samples at a time."""

import math

from numba import uintp

from walker.compiled.interface import TILE, Matrix, Stack, Table, Vector
from walker.compiled.matmul import add_outer, dense_backward, dense_forward
from walker.physics.lanes import ZERO, f32, kernel

NO_FLOOR = f32(-math.inf)


@kernel
def layer_at(layers: Table, index: int) -> tuple[int, int, int, int, int, int, int]:
    """Its LAYER_FIELDS."""
    row = layers[index]
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6]


@kernel
def head_start(stack: Stack) -> int:
    return layer_at(stack.layers, len(stack.layers) - 1)[6]


@kernel
def forward(stack: Stack, tile: int, inputs: Matrix) -> int:
    """From up to TILE rows of `inputs`. Returns where the outputs start: the nth of sample s is n × TILE + s on."""
    activations, weights, count = stack.activations[tile], stack.weights, min(len(inputs), TILE)
    for feature in range(len(stack.places)):
        place = stack.places[feature]
        for sample in range(TILE):  # an unsigned index spares the check for one that counts from the end
            activations[uintp(place + sample)] = inputs[sample, feature] if sample < count else ZERO
    for index in range(len(stack.layers)):
        weight, bias, width, height, columns, source, target = layer_at(stack.layers, index)
        floor = ZERO if index + 1 < len(stack.layers) else NO_FLOOR
        out, given = activations[target:], activations[source:]
        dense_forward((out, weights[weight:], weights[bias:], given, floor, height, width, columns))
    return head_start(stack)


@kernel
def clear_head_grad(stack: Stack, tile: int) -> None:
    grad = stack.grads[tile, head_start(stack) : stack.ones]
    for index in range(len(grad)):
        grad[index] = ZERO


@kernel
def backward(stack: Stack, tiles: int, gradient: Vector) -> None:
    """From the head's `grads` in the first so many tiles. It adds to `gradient`, laid out as the weights are."""
    activations, grads, stride = stack.activations, stack.grads, stack.activations.shape[1]
    for index in range(len(stack.layers) - 1, -1, -1):
        weight, bias, width, height, columns, source, target = layer_at(stack.layers, index)
        grad = grads[0, target:]
        add_outer((gradient[weight:], grad, activations[0, source:], tiles, stride, height, width, columns))
        add_outer((gradient[bias:], grad, activations[0, stack.ones :], tiles, stride, height, 1, columns))
        for tile in range(tiles if index else 0):
            out, given = grads[tile, source:], activations[tile, source:]
            dense_backward((out, stack.weights[weight:], grads[tile, target:], given, height, width, columns))
