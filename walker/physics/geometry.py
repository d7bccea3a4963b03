"""Rotations and rectangles. Legs, boxes and ground edges (of no thickness) are all rectangles."""

import math
from typing import NamedTuple

import numpy as np

from walker.physics.lanes import HALF, Mask, Real, f32, floor, kernel, where

TURN = f32(2 * math.pi)
PER_TURN = f32(1 / (2 * math.pi))


def _series_in_square(values: np.ndarray, angles: np.ndarray) -> tuple[np.float32, ...]:
    return tuple(f32(term) for term in np.polynomial.polynomial.polyfit(angles**2, values, 6))


# Fits over half a turn each way, good to float32. The maths library's sine has no vector form.
_NODES = math.pi * np.cos(np.linspace(0, math.pi, 200))
COSINE = _series_in_square(np.cos(_NODES), _NODES)
SINE = _series_in_square(np.sinc(_NODES / math.pi), _NODES)


class Rect(NamedTuple):
    x: Real
    y: Real
    cos: Real
    sin: Real
    half_x: Real
    half_y: Real


@kernel
def series(terms: tuple[np.float32, ...], square: Real) -> Real:
    # Estrin's grouping halves the chain of dependent operations.
    fourth = square * square
    low = terms[0] + terms[1] * square + (terms[2] + terms[3] * square) * fourth
    return low + (terms[4] + terms[5] * square + terms[6] * fourth) * (fourth * fourth)


@kernel
def cos_sin(angle: Real) -> tuple[Real, Real]:
    turns = floor(angle * PER_TURN + HALF)
    angle = angle - turns * TURN
    square = angle * angle
    return series(COSINE, square), angle * series(SINE, square)


@kernel
def rotate(cos: Real, sin: Real, x: Real, y: Real) -> tuple[Real, Real]:
    return cos * x - sin * y, sin * x + cos * y


@kernel
def unrotate(cos: Real, sin: Real, x: Real, y: Real) -> tuple[Real, Real]:
    return cos * x + sin * y, cos * y - sin * x


@kernel
def cross(ax: Real, ay: Real, bx: Real, by: Real) -> Real:
    return ax * by - ay * bx


@kernel
def pick_rect(condition: Mask, chosen: Rect, otherwise: Rect) -> Rect:
    return Rect(
        where(condition, chosen.x, otherwise.x),
        where(condition, chosen.y, otherwise.y),
        where(condition, chosen.cos, otherwise.cos),
        where(condition, chosen.sin, otherwise.sin),
        where(condition, chosen.half_x, otherwise.half_x),
        where(condition, chosen.half_y, otherwise.half_y),
    )


@kernel
def reach(rect: Rect, x: Real, y: Real) -> Real:
    """Return how far a rectangle extends from its centre along a unit direction."""
    along_x, along_y = unrotate(rect.cos, rect.sin, x, y)
    return abs(along_x) * rect.half_x + abs(along_y) * rect.half_y


@kernel
def gap_along(start: Rect, end: Rect, x: Real, y: Real) -> Real:
    """Return the clear distance from one rectangle to another along a unit direction."""
    return (end.x - start.x) * x + (end.y - start.y) * y - reach(start, x, y) - reach(end, x, y)


@kernel
def face_gaps(own: Rect, other: Rect) -> tuple[Real, Real]:
    """Return how far `other` lies beyond the nearer x face of `own`, and beyond the nearer y face."""
    x, y = unrotate(own.cos, own.sin, other.x - own.x, other.y - own.y)
    return (
        abs(x) - own.half_x - reach(other, own.cos, own.sin),
        abs(y) - own.half_y - reach(other, -own.sin, own.cos),
    )


@kernel
def face_normal(own: Rect, on_x: Mask, toward_x: Real, toward_y: Real) -> tuple[Real, Real]:
    """Return the outward normal of the x or y face of `own` that looks along a direction."""
    x, y = where(on_x, own.cos, -own.sin), where(on_x, own.sin, own.cos)
    backward = x * toward_x + y * toward_y < 0
    return where(backward, -x, x), where(backward, -y, y)
