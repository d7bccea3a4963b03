"""Where a leg segment touches one piece of ground: a normal, and one or two points."""

from typing import NamedTuple

from walker.physics.constants import SKIN
from walker.physics.geometry import (
    Rect,
    cross,
    face_gaps,
    face_normal,
    pick_rect,
    unrotate,
)
from walker.physics.lanes import (
    HUGE,
    TINY,
    TWO,
    ZERO,
    Mask,
    Real,
    clamp,
    f32,
    kernel,
    maximum,
    minimum,
    side_of,
    unless,
    where,
)

# The leg's face must be clearly the better one, or the choice would flicker from step to step.
FACE_PREFERENCE, FACE_MARGIN = f32(0.98), f32(0.001)
CLIPPED, ON_LEG = f32(8), f32(32)  # these keep the kinds of feature apart


class Face(NamedTuple):
    """The face that the other shape is measured against."""

    x: Real
    y: Real
    normal_x: Real
    normal_y: Real
    half_span: Real


class Touch(NamedTuple):
    """A point of the other shape, `gap` above the face. Its feature names it from step to step."""

    x: Real
    y: Real
    gap: Real
    feature: Real


class Manifold(NamedTuple):
    """Where a segment touches a piece. Coordinates are measured from the leg's centre, along the world's axes."""

    touching: Mask
    paired: Mask
    on_leg: Mask
    normal_x: Real
    normal_y: Real
    first: Touch
    second: Touch


@kernel
def face_of(rect: Rect, on_x: Mask, toward_x: Real, toward_y: Real) -> Face:
    x, y = face_normal(rect, on_x, toward_x, toward_y)
    depth, span = where(on_x, rect.half_x, rect.half_y), where(on_x, rect.half_y, rect.half_x)
    return Face(rect.x + depth * x, rect.y + depth * y, x, y, span)


@kernel
def clip_end(face: Face, facing: Face, other: Rect, end: Real, limit: Real) -> tuple[Touch, Real]:
    """Slide one end (-1 or +1) of `facing` along until it is over `face`. Return that point, and where it was."""
    run_x, run_y = -facing.normal_y, facing.normal_x
    x, y = facing.x + end * facing.half_span * run_x, facing.y + end * facing.half_span * run_y
    corner_x, corner_y = unrotate(other.cos, other.sin, x - other.x, y - other.y)
    corner = side_of(corner_x) + where(other.half_y > ZERO, TWO * side_of(corner_y), ZERO)

    along = cross(face.normal_x, face.normal_y, x - face.x, y - face.y)
    excess = along - clamp(along, -limit, limit)
    rate = cross(face.normal_x, face.normal_y, run_x, run_y)
    slide = excess / where(abs(rate) > TINY, rate, TINY)
    x, y = x - slide * run_x, y - slide * run_y
    gap = (x - face.x) * face.normal_x + (y - face.y) * face.normal_y
    return Touch(x, y, gap, where(excess == ZERO, corner, CLIPPED * side_of(excess))), along


@kernel
def pick_touch(condition: Mask, chosen: Touch, otherwise: Touch, feature_base: Real) -> Touch:
    return Touch(
        where(condition, chosen.x, otherwise.x),
        where(condition, chosen.y, otherwise.y),
        where(condition, chosen.gap, otherwise.gap),
        where(condition, chosen.feature, otherwise.feature) + feature_base,
    )


@kernel
def find_manifold(leg: Rect, piece: Rect, is_box: bool) -> Manifold:
    # Working near the origin keeps float32's digits for the gaps.
    piece = Rect(piece.x - leg.x, piece.y - leg.y, piece.cos, piece.sin, piece.half_x, piece.half_y)
    leg = Rect(ZERO * leg.x, ZERO * leg.y, leg.cos, leg.sin, leg.half_x, leg.half_y)
    leg_x, leg_y = face_gaps(leg, piece)
    piece_x, piece_y = face_gaps(piece, leg)
    piece_x = where(is_box, piece_x, -HUGE)  # an edge has no end faces
    leg_gap, piece_gap = maximum(leg_x, leg_y), maximum(piece_x, piece_y)

    on_leg = leg_gap > FACE_PREFERENCE * piece_gap + FACE_MARGIN
    owner, other = pick_rect(on_leg, leg, piece), pick_rect(on_leg, piece, leg)
    on_x = where(on_leg, leg_x - leg_y, piece_x - piece_y) > ZERO
    face = face_of(owner, on_x, other.x - owner.x, other.y - owner.y)
    lean_x, lean_y = unrotate(other.cos, other.sin, face.normal_x, face.normal_y)
    facing_on_x = (abs(lean_x) > abs(lean_y)) & (other.half_y > ZERO)
    facing = face_of(other, facing_on_x, -face.normal_x, -face.normal_y)

    limit = face.half_span + where(is_box, SKIN, ZERO)
    first, first_along = clip_end(face, facing, other, f32(-1), limit)
    second, second_along = clip_end(face, facing, other, f32(1), limit)
    overlap = (
        (maximum(leg_gap, piece_gap) <= SKIN)
        & (minimum(first_along, second_along) <= limit)
        & (maximum(first_along, second_along) >= -limit)
    )
    has_first, has_second = overlap & (first.gap <= SKIN), overlap & (second.gap <= SKIN)
    # Points are solved in turn, so their order shows. Box2D lists a clipped point after a whole one,
    # and a whole edge from its left end.
    from_right = (other.half_y == ZERO) & (facing.normal_y > ZERO) & (abs(second_along) <= limit)
    swapped = has_second & ((abs(first_along) > limit) | from_right)
    first_leads = has_first & unless(swapped)
    feature_base = where(on_leg, ON_LEG, ZERO)
    return Manifold(
        has_first | has_second,
        has_first & has_second,
        on_leg,
        face.normal_x,
        face.normal_y,
        pick_touch(first_leads, first, second, feature_base),
        pick_touch(unless(first_leads), first, second, feature_base),
    )
