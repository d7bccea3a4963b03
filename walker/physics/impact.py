"""Continuous collision: stops a leg segment where it reached the ground, and replays the rest."""

from typing import Any

from walker.physics.collide import collide, slots_in_use
from walker.physics.constants import (
    IMPACT_ALLOWED_OVERLAP,
    IMPACT_BAUMGARTE,
    IMPACT_POSITION_PASSES,
    TIME_STEP,
    VELOCITY_PASSES,
)
from walker.physics.contacts import prepare_contacts, solve_contacts
from walker.physics.ground import NO_PIECE, piece_in, piece_kinds
from walker.physics.lanes import ONE, ZERO, Lane, Real, Record, each_lane, f32, kernel, where
from walker.physics.manifold import find_manifold
from walker.physics.motion import integrate, pin_velocity, set_pin_velocity
from walker.physics.positions import solve_contact_positions
from walker.physics.time_of_impact import leg_at, may_strike, pose_at, swept_region, time_of_impact

MAX_IMPACTS = 9  # for a segment in one step
LEAST_SHARE = f32(1e-6)  # of a step that is worth replaying
STILL = f32(2e-5)  # m/s and rad/s: a pass that changes less is near float32's rounding


@kernel
def first_impact(block: Record, body: Record, lane: int) -> tuple[Real, Real]:
    """Its time, from 0 to 1, and the piece that is struck."""
    end = leg_at(body, ONE, lane)
    region = swept_region(leg_at(body, ZERO, lane), end)
    cell, earliest, struck = region.last, ONE, NO_PIECE
    while cell >= region.first:
        for kind in range(piece_kinds(block.ground, lane)):
            piece = piece_in(block.ground, region, cell, kind == 1, lane)
            time = time_of_impact(body, piece.shape, end, lane) if piece.near else ONE
            # A corner can come close to an edge's end without any point of contact.
            if time < earliest and find_manifold(leg_at(body, time, lane), piece.shape, kind == 1).touching:
                earliest, struck = time, piece.name
        cell -= ONE
    return earliest, struck


@kernel
def begin_contact(body: Record, piece: Real, lane: int) -> None:
    """The struck piece sets the foot flag before any other contact can clear it."""
    for slot in range(slots_in_use(body, lane)):
        if body.contacts[slot].piece[lane] == piece:
            return
    body.grounded[lane] = ONE


@kernel
def solve_impact(body: Record, constraints: Any, lane: int) -> None:
    """Solve the segment's contacts alone: no joints, and no impulses from before or for later."""
    for _ in range(IMPACT_POSITION_PASSES):
        if solve_contact_positions(body, IMPACT_BAUMGARTE, True, lane) <= IMPACT_ALLOWED_OVERLAP:
            break
    body.pin_x[lane] = body.pin_y[lane] = ZERO
    usage, velocity = prepare_contacts(body, constraints, False, lane), pin_velocity(body, lane)
    for _ in range(VELOCITY_PASSES):
        x, y, angular = velocity
        velocity = solve_contacts(constraints, usage, body.friction[lane], velocity, lane)
        if abs(velocity.x - x) + abs(velocity.y - y) + abs(velocity.angular - angular) < STILL:
            break
    set_pin_velocity(body, velocity, lane)


@kernel
def replay_impacts(block: Record, body: Record, lane: int) -> None:
    remaining = ONE
    for _ in range(MAX_IMPACTS):
        time, piece = first_impact(block, body, lane)
        remaining *= ONE - time
        if remaining <= LEAST_SHARE:
            break
        body.x[lane], body.y[lane], body.angle[lane] = pose_at(body, time, lane)
        begin_contact(body, piece, lane)
        collide(block, body, piece, lane)
        solve_impact(body, block.constraints[0], lane)
        integrate(body, remaining * TIME_STEP, lane)


@kernel
def handle_impacts(block: Record, body: Record, lane: Lane) -> None:
    body.may_strike[lane] = where(may_strike(block, body, lane), ONE, ZERO)
    for one in each_lane(lane):
        if body.may_strike[one] > ZERO:
            replay_impacts(block, body, one)
