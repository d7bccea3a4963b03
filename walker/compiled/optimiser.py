"""One step of Adam, RMSprop or SGD on weights that other workers are stepping too."""

import math

from walker.compiled import constants
from walker.compiled.constants import ADAM, PARTIAL_SUMS, SGD
from walker.compiled.interface import Doubles, Matrix, Number, Vector
from walker.physics.lanes import ONE, ZERO, f32, kernel

MOMENTUM, SQUARE_DECAY, EPSILON = f32(constants.MOMENTUM), f32(constants.SQUARE_DECAY), f32(constants.EPSILON)
TINY = f32(1e-30)


@kernel
def norm_of(gradient: Vector, sums: Vector) -> Number:
    for index in range(PARTIAL_SUMS):
        sums[index] = ZERO
    for start in range(0, len(gradient), PARTIAL_SUMS):
        part = gradient[start : start + PARTIAL_SUMS]
        for index in range(len(part)):
            sums[index] += part[index] * part[index]
    total = ZERO
    for index in range(PARTIAL_SUMS):
        total += sums[index]
    return math.sqrt(total)


@kernel
def optimise(
    shared: Vector, moments: Matrix, updates: Doubles, own: Vector, gradient: Vector, sums: Vector, kind: int,
    max_norm: Number, lr: Number,
) -> None:  # fmt: skip
    """Clip, step `shared`, and copy it to `own`. `sums[0]` gets the norm; if that is not finite, nothing changes."""
    norm = sums[0] = norm_of(gradient, sums)
    if not math.isfinite(norm):
        return
    scale = max_norm / norm if norm > max_norm else ONE
    updates[0] += 1
    if kind == SGD:
        for index in range(len(gradient)):
            own[index] = shared[index] = shared[index] - lr * scale * gradient[index]
        return
    momentum, rate, epsilon = ZERO, lr, EPSILON  # RMSprop is Adam with no momentum, and no correction of its start
    if kind == ADAM:
        unbias = f32(math.sqrt(1 - SQUARE_DECAY ** updates[0]))
        momentum, rate, epsilon = MOMENTUM, lr * unbias / f32(1 - MOMENTUM ** updates[0]), EPSILON * unbias
    means, squares = moments[0], moments[1]
    for index in range(len(gradient)):
        grad = scale * gradient[index]
        mean = momentum * means[index] + (ONE - momentum) * grad
        square = SQUARE_DECAY * squares[index] + (ONE - SQUARE_DECAY) * grad * grad
        # A dead unit's moments would decay into denormal numbers, on which processors are a hundred times slower.
        means[index], squares[index] = ZERO if abs(mean) < TINY else mean, ZERO if square < TINY else square
        own[index] = shared[index] = shared[index] - rate * mean / (math.sqrt(square) + epsilon)
