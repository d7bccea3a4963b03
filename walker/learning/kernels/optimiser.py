"""One step of Adam, RMSprop or SGD on weights that other workers are stepping too."""

import math

from walker.learning import constants
from walker.learning.constants import ADAM, PARTIAL_SUMS, SGD
from walker.learning.kernels.binding import Doubles, Integer, Matrix, Number, Vector, entry_point
from walker.physics.lanes import ONE, ZERO, f32, kernel

MOMENTUM = f32(constants.MOMENTUM)
SQUARE_DECAY = f32(constants.SQUARE_DECAY)
EPSILON = f32(constants.EPSILON)
TINY = f32(1e-30)


@kernel
def norm_of(values: Vector, sums: Vector) -> Number:
    """Return the Euclidean norm. `sums` is room for PARTIAL_SUMS numbers."""
    for index in range(PARTIAL_SUMS):
        sums[index] = ZERO
    for start in range(0, len(values), PARTIAL_SUMS):
        part = values[start : start + PARTIAL_SUMS]
        for index in range(len(part)):
            sums[index] += part[index] * part[index]
    total = ZERO
    for index in range(PARTIAL_SUMS):
        total += sums[index]
    return math.sqrt(total)


@entry_point({
    **dict.fromkeys(("shared", "own", "gradient"), ("weights",)),
    "moments": (2, "weights"),
    "updates": (1,),
    "sums": (PARTIAL_SUMS,),
})  # fmt: skip
def optimiser_step(
    shared: Vector, moments: Matrix, updates: Doubles, own: Vector, gradient: Vector, sums: Vector, kind: Integer,
    max_norm: Number, lr: Number,
) -> None:  # fmt: skip
    """Clip the gradient, step the `shared` weights, and copy them to the worker's `own`.

    `sums[0]` gets the gradient's norm. If that is not finite, nothing else changes.
    """
    norm = sums[0] = norm_of(gradient, sums)
    if not math.isfinite(norm):
        return
    scale = max_norm / norm if norm > max_norm else ONE
    updates[0] += 1
    if kind == SGD:
        for index in range(len(gradient)):
            own[index] = shared[index] = shared[index] - lr * scale * gradient[index]
        return

    # RMSprop is Adam with no momentum, and no correction of its bias at the start.
    momentum = ZERO
    rate = lr
    epsilon = EPSILON
    if kind == ADAM:
        unbias = f32(math.sqrt(1 - SQUARE_DECAY ** updates[0]))
        momentum = MOMENTUM
        rate = lr * unbias / f32(1 - MOMENTUM ** updates[0])
        epsilon = EPSILON * unbias
    means = moments[0]
    squares = moments[1]
    for index in range(len(gradient)):
        grad = scale * gradient[index]
        mean = momentum * means[index] + (ONE - momentum) * grad
        square = SQUARE_DECAY * squares[index] + (ONE - SQUARE_DECAY) * grad * grad
        # A dead unit's moments would decay into denormal numbers, on which processors are a hundred times slower.
        means[index] = ZERO if abs(mean) < TINY else mean
        squares[index] = ZERO if square < TINY else square
        own[index] = shared[index] = shared[index] - rate * mean / (math.sqrt(square) + epsilon)
