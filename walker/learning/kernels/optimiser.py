"""One step of Adam, Muon, RMSprop or SGD on weights that other workers are stepping too."""

import math
from typing import NamedTuple

import numpy as np

from walker.learning import constants
from walker.learning.constants import NEWTON_SCHULZ_STEPS, PARTIAL_SUMS, RMSPROP, SGD
from walker.learning.kernels.binding import Doubles, Integer, Matrix, Number, Table, Vector, entry_point
from walker.learning.kernels.layers import NO_FLOOR, TILE, dense_forward
from walker.physics.lanes import ONE, ZERO, f32, kernel

MOMENTUM = f32(constants.MOMENTUM)
SQUARE_DECAY = f32(constants.SQUARE_DECAY)
EPSILON = f32(constants.EPSILON)
MUON_STEP_SIZE = f32(constants.MUON_STEP_SIZE)
LINEAR, CUBIC, QUINTIC = map(f32, constants.NEWTON_SCHULZ)
TINY = f32(1e-30)


class MuonPlan(NamedTuple):
    """The matrices that take Muon's step, and room to orthogonalise the largest.

    A row of `matrices` holds one's offset in the flat weights, its rows and its columns, in the order of the offsets.
    Each of the 5 rows of `room` can hold any of them with its sides `padded`; the last stays zero.
    """

    matrices: Table
    room: Matrix


@kernel
def padded(size: int) -> int:
    """Return the next multiple of TILE, which the matrix products need."""
    return (size + TILE - 1) // TILE * TILE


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


@kernel
def flushed(value: Number) -> Number:
    """Return 0 for a tiny value. A dead unit's moments would decay into denormals, which are 100 times slower."""
    return ZERO if abs(value) < TINY else value


@kernel
def transpose(given: Vector, rows: int, columns: int, stride: int, out: Vector, out_stride: int) -> None:
    """Write the transpose of a matrix, whose rows lie `stride` apart, to rows that lie `out_stride` apart."""
    for column in range(columns):
        target = out[column * out_stride :]
        for row in range(rows):
            target[row] = given[np.uintp(row * stride + column)]


@kernel
def orthogonalise(room: Matrix, short: int, long: int) -> None:
    """Take the singular values of X, a [short, long] matrix of norm 1 in `room[0]`, to about 1."""
    x, scratch, gram, polynomial, no_bias = room[0], room[1], room[2], room[3], room[4]
    for _ in range(NEWTON_SCHULZ_STEPS):
        transpose(x, short, long, long, scratch, short)
        dense_forward(gram, x, no_bias, scratch, NO_FLOOR, short, long, short)
        dense_forward(polynomial, gram, no_bias, gram, NO_FLOOR, short, short, short)
        for index in range(short * short):
            polynomial[index] = CUBIC * gram[index] + QUINTIC * polynomial[index]
        dense_forward(scratch, polynomial, no_bias, x, NO_FLOOR, short, short, long)
        for index in range(short * long):
            x[index] = LINEAR * x[index] + scratch[index]


@kernel
def muon_step(
    shared: Vector, own: Vector, means: Vector, gradient: Vector, rows: int, columns: int, scale: Number, lr: Number,
    look_ahead: Number, room: Matrix, sums: Vector,
) -> None:  # fmt: skip
    """Step one matrix, which starts each of the four vectors, along its orthogonalised momentum."""
    size = rows * columns
    for index in range(size):
        means[index] = flushed(MOMENTUM * means[index] + (ONE - MOMENTUM) * scale * gradient[index])

    # X has its short side first, so that XXᵀ is small. Its padding of zeros stays zero.
    short = padded(min(rows, columns))
    long = padded(max(rows, columns))
    row_stride, column_stride = (long, 1) if rows <= columns else (1, long)
    x = room[0]
    for index in range(short * long):
        x[index] = ZERO
    for row in range(rows):
        for column in range(columns):
            x[np.uintp(row * row_stride + column * column_stride)] = means[np.uintp(row * columns + column)]
    # The norm is that of this copy: other workers change `means`, and the iteration diverges from a norm above 1.
    per_norm = ONE / (norm_of(x[: short * long], sums) + EPSILON)
    for index in range(short * long):
        x[index] *= per_norm
    orthogonalise(room, short, long)

    rate = lr * MUON_STEP_SIZE * math.sqrt(f32(max(rows, columns)))
    for row in range(rows):
        for column in range(columns):
            place = np.uintp(row * columns + column)
            change = rate * x[np.uintp(row * row_stride + column * column_stride)]
            stepped = shared[place] = shared[place] - change
            own[place] = stepped - look_ahead * change


@kernel
def adam_step(
    shared: Vector, own: Vector, means: Vector, squares: Vector, gradient: Vector, scale: Number, momentum: Number,
    rate: Number, epsilon: Number, look_ahead: Number,
) -> None:  # fmt: skip
    """Step the weights that `gradient` covers. `rate` and `epsilon` already hold the correction of Adam's bias."""
    for index in range(len(gradient)):
        grad = scale * gradient[index]
        mean = momentum * means[index] + (ONE - momentum) * grad
        square = SQUARE_DECAY * squares[index] + (ONE - SQUARE_DECAY) * grad * grad
        means[index] = flushed(mean)
        squares[index] = flushed(square)
        change = rate * mean / (math.sqrt(square) + epsilon)
        stepped = shared[index] = shared[index] - change
        own[index] = stepped - look_ahead * change


@entry_point({
    **dict.fromkeys(("shared", "own", "gradient"), ("weights",)),
    "moments": (2, "weights"),
    "updates": (1,),
    "sums": (PARTIAL_SUMS,),
    "muon.matrices": ("matrices", 3),
    "muon.room": (5, "room"),
})  # fmt: skip
def optimiser_step(
    shared: Vector, moments: Matrix, updates: Doubles, own: Vector, gradient: Vector, sums: Vector, muon: MuonPlan,
    kind: Integer, max_norm: Number, lr: Number, look_ahead: Number,
) -> None:  # fmt: skip
    """Clip the gradient, step the `shared` weights, and copy them to the worker's `own`.

    Except with SGD, the copy is moved on by `look_ahead` more steps like this one.
    If the gradient's norm is not finite, nothing changes but `sums[0]`, which gets that norm.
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
    if kind != RMSPROP:
        unbias = f32(math.sqrt(1 - SQUARE_DECAY ** updates[0]))
        momentum = MOMENTUM
        rate = lr * unbias / f32(1 - MOMENTUM ** updates[0])
        epsilon = EPSILON * unbias

    # Adam steps all that lies before, between and after Muon's matrices. Other optimisers have none of those.
    means = moments[0]
    squares = moments[1]
    start = 0
    for index in range(len(muon.matrices) + 1):
        is_last = index == len(muon.matrices)
        end = len(gradient) if is_last else muon.matrices[index, 0]
        adam_step(
            shared[start:], own[start:], means[start:], squares[start:], gradient[start:end], scale, momentum, rate,
            epsilon, look_ahead,
        )  # fmt: skip
        if not is_last:
            rows = muon.matrices[index, 1]
            columns = muon.matrices[index, 2]
            muon_step(
                shared[end:], own[end:], means[end:], gradient[end:], rows, columns, scale, lr, look_ahead, muon.room,
                sums,
            )  # fmt: skip
            start = end + rows * columns
