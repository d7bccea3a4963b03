"""The few operations that every stage is written in.

A stage takes a `lane`. Where that is an integer, `field[lane]` is one walker's number: so it runs on
a GPU thread, and in plain Python. Where it is a span, `field[lane]` is a vector over several
lanes (see `simd.py`). Stages therefore choose with `where` rather than `if`, and branch only on
`any_lane`, to skip work that would leave every lane as it is.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

LANES = 32

Real: TypeAlias = Any  # a float32, or one for each lane
Mask: TypeAlias = Any  # a bool, or one for each lane
Lane: TypeAlias = Any  # an int, or a span of lanes
Record: TypeAlias = Any  # an element of one of the record types in state.py
Function = TypeVar("Function", bound=Callable[..., Any])

# A bare Python float would turn one lane's float32 arithmetic into float64.
f32 = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
TINY, HUGE = f32(1e-12), f32(1e30)

KERNELS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Mark a function as callable from compiled code. It stays callable from Python."""
    KERNELS.append(function)
    return function


@kernel
def where(condition: Mask, chosen: Real, otherwise: Real) -> Real:
    return f32(chosen) if condition else f32(otherwise)


@kernel
def minimum(first: Real, second: Real) -> Real:
    return first if first < second else second


@kernel
def maximum(first: Real, second: Real) -> Real:
    return first if first > second else second


@kernel
def sqrt(value: Real) -> Real:
    return f32(math.sqrt(value))


@kernel
def floor(value: Real) -> Real:
    return f32(math.floor(value))


@kernel
def unless(condition: Mask) -> Mask:
    return not condition


@kernel
def any_lane(condition: Mask) -> bool:
    return bool(condition)


@kernel
def lookup(table: Any, lane: Lane, index: Real) -> Real:
    """Return each lane's own entry of a [lane, index] table. The index is held inside the table."""
    last = table.shape[1] - 1
    return table[lane, int(min(index, last)) if index > 0 else 0]


@kernel
def each_lane(lane: Lane) -> range:
    """Return the lanes one by one, for rare work that is not worth doing on a whole vector."""
    return range(lane, lane + 1)


@kernel
def clamp(value: Real, low: Real, high: Real) -> Real:
    return minimum(maximum(value, low), high)


@kernel
def side_of(value: Real) -> Real:
    return where(value < ZERO, -ONE, ONE)


@kernel
def assign(field: Any, lane: Lane, condition: Mask, value: Real) -> None:
    field[lane] = where(condition, value, field[lane])
