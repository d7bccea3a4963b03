"""Finds when, within a step, a moving leg segment first reaches the ground."""

from typing import NamedTuple

from walker.physics.collide import leg_rect, region_near
from walker.physics.constants import IMPACT_GAP, IMPACT_TOLERANCE
from walker.physics.geometry import Rect, face_gaps, face_normal, gap_along, pick_rect, rotate, unrotate
from walker.physics.ground import Region, piece_in, piece_kinds
from walker.physics.lanes import (
    HALF,
    ONE,
    ZERO,
    Lane,
    Mask,
    Real,
    Record,
    any_lane,
    kernel,
    maximum,
    minimum,
    where,
)

CLOSE, TOO_CLOSE = IMPACT_GAP + IMPACT_TOLERANCE, IMPACT_GAP - IMPACT_TOLERANCE
MAX_ADVANCES, MAX_ROOT_TRIES = 20, 50


class Axis(NamedTuple):
    """The direction from ground to leg that best parts them. If `on_leg`, it turns with the leg."""

    gap: Real
    on_leg: Mask
    x: Real
    y: Real


@kernel
def pose_at(body: Record, time: Real, lane: Lane) -> tuple[Real, Real, Real]:
    """Time runs from 0, at the `from` pose, to 1."""
    x = body.from_x[lane] + time * (body.x[lane] - body.from_x[lane])
    y = body.from_y[lane] + time * (body.y[lane] - body.from_y[lane])
    return x, y, body.from_angle[lane] + time * (body.angle[lane] - body.from_angle[lane])


@kernel
def leg_at(body: Record, time: Real, lane: Lane) -> Rect:
    x, y, angle = pose_at(body, time, lane)
    return leg_rect(body, x, y, angle, lane)


@kernel
def swept_region(start: Rect, end: Rect) -> Region:
    a, b = region_near(start), region_near(end)
    return Region(minimum(a.first, b.first), maximum(a.last, b.last), minimum(a.bottom, b.bottom))


@kernel
def parting_axis(leg: Rect, piece: Rect) -> Axis:
    leg_x, leg_y = face_gaps(leg, piece)
    piece_x, piece_y = face_gaps(piece, leg)
    leg_gap, piece_gap = maximum(leg_x, leg_y), maximum(piece_x, piece_y)
    on_leg = leg_gap > piece_gap
    on_x = where(on_leg, leg_x - leg_y, piece_x - piece_y) > ZERO
    x, y = face_normal(pick_rect(on_leg, leg, piece), on_x, leg.x - piece.x, leg.y - piece.y)
    own_x, own_y = unrotate(leg.cos, leg.sin, x, y)
    return Axis(maximum(leg_gap, piece_gap), on_leg, where(on_leg, own_x, x), where(on_leg, own_y, y))


@kernel
def gap_on(axis: Axis, leg: Rect, piece: Rect) -> Real:
    x, y = rotate(leg.cos, leg.sin, axis.x, axis.y)
    return gap_along(piece, leg, where(axis.on_leg, x, axis.x), where(axis.on_leg, y, axis.y))


@kernel
def may_strike(block: Record, body: Record, lane: Lane) -> Mask:
    """The first test of `time_of_impact`, which clears most lanes all at once."""
    start, end = leg_at(body, ZERO, lane), leg_at(body, ONE, lane)
    region, kinds = swept_region(start, end), piece_kinds(block.ground, lane)
    cell, found = region.last, start.x != start.x
    while any_lane(cell >= region.first):
        for kind in range(kinds):
            piece = piece_in(block.ground, region, cell, kind == 1, lane)
            if any_lane(piece.near):
                axis = parting_axis(start, piece.shape)
                closes = (axis.gap < CLOSE) | (gap_on(axis, end, piece.shape) <= TOO_CLOSE)
                found |= piece.near & (axis.gap > ZERO) & closes
        cell -= ONE
    return found


@kernel
def closing_time(body: Record, piece: Rect, axis: Axis, early: Real, end_gap: Real, lane: int) -> Real:
    """When the gap on one axis is IMPACT_GAP: halving and interpolating by turns."""
    late, early_gap, late_gap, time = ONE, axis.gap, end_gap, early
    for attempt in range(MAX_ROOT_TRIES):
        share = (early_gap - IMPACT_GAP) / (early_gap - late_gap) if attempt % 2 else HALF
        time = early + share * (late - early)
        gap = gap_on(axis, leg_at(body, time, lane), piece)
        if gap >= CLOSE:
            early, early_gap = time, gap
        elif gap <= TOO_CLOSE:
            late, late_gap = time, gap
        else:
            break
    return time


@kernel
def time_of_impact(body: Record, piece: Rect, end: Rect, lane: int) -> Real:
    """1 if there is none. Nothing can touch while any axis parts the two, so go from axis to axis."""
    time = ZERO
    for _ in range(MAX_ADVANCES):
        axis = parting_axis(leg_at(body, time, lane), piece)
        if axis.gap < CLOSE:
            return time if axis.gap > ZERO else ONE  # what already overlaps is left to the solver
        end_gap = gap_on(axis, end, piece)
        if end_gap > TOO_CLOSE:
            break
        time = closing_time(body, piece, axis, time, end_gap, lane)
    return ONE
