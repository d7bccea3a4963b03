"""The position solver: moves segments out of the ground, joints back inside their limits, and pins together."""

from walker.physics.constants import (
    ALLOWED_OVERLAP,
    ANGULAR_SLOP,
    BAUMGARTE,
    MAX_ANGULAR_CORRECTION,
    MAX_LINEAR_CORRECTION,
    SKIN,
    SLOP,
    TIME_STEP,
)
from walker.physics.contacts import measure
from walker.physics.geometry import cos_sin, cross, rotate
from walker.physics.joints import LOWER_LIMITS, SOLVE_ORDER, UPPER_LIMITS, joint_angle, parent_of, pin_mass
from walker.physics.lanes import ONE, ZERO, Lane, Mask, Real, Record, any_lane, clamp, kernel, maximum, where
from walker.physics.motion import integrate
from walker.physics.state import CONTACT_SLOTS, HULL


@kernel
def displace(body: Record, x: Real, y: Real, moment: Real, lane: Lane) -> None:
    body.x[lane] += body.inv_mass[lane] * x
    body.y[lane] += body.inv_mass[lane] * y
    body.angle[lane] += body.inv_inertia[lane] * moment


@kernel
def solve_contact_positions(body: Record, rate: Real, active: Mask, lane: Lane) -> Real:
    """Make one pass that moves the segment out of the ground. Return the deepest overlap."""
    inv_mass, inv_inertia = body.inv_mass[lane], body.inv_inertia[lane]
    deepest = ZERO * inv_mass
    for slot in range(CONTACT_SLOTS):
        contact, used = body.contacts[slot], active & (body.contact_count[lane] > slot)
        if not any_lane(used):
            break
        for index in range(2):
            normal_x, normal_y, arm_x, arm_y, gap = measure(body, contact, contact.points[index], lane)
            overlap, moment = where(used, SKIN - gap, ZERO), cross(arm_x, arm_y, normal_x, normal_y)
            deepest = maximum(deepest, overlap)
            distance = clamp(rate * (overlap - SLOP), ZERO, MAX_LINEAR_CORRECTION)
            impulse = distance / (inv_mass + inv_inertia * moment * moment)
            displace(body, impulse * normal_x, impulse * normal_y, impulse * moment, lane)
            used &= contact.paired[lane] > ZERO
            if not any_lane(used):
                break
    return deepest


@kernel
def solve_joint_position(block: Record, index: int, active: Mask, lane: Lane) -> Mask:
    """Make one pass: back inside the limit, then onto the pin. Return the lanes where the joint was still off."""
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    side, above, below = joint.limit_side[lane], parent.inv_inertia[lane], child.inv_inertia[lane]
    stop = where(side > ZERO, LOWER_LIMITS[index], UPPER_LIMITS[index])
    excess = side * (stop - joint_angle(block, index, lane))
    impulse = clamp(excess - ANGULAR_SLOP, ZERO, MAX_ANGULAR_CORRECTION) * where(active, side / (above + below), ZERO)
    parent.angle[lane] -= above * impulse
    child.angle[lane] += below * impulse

    cos, sin = cos_sin(parent.angle[lane])
    parent_x, parent_y = rotate(cos, sin, joint.anchor_x[lane], joint.anchor_y[lane])
    cos, sin = cos_sin(child.angle[lane])
    child_x, child_y = -sin * child.half_length[lane], cos * child.half_length[lane]
    gap_x = where(active, parent.x[lane] - child.x[lane] + parent_x - child_x, ZERO)
    gap_y = where(active, parent.y[lane] - child.y[lane] + parent_y - child_y, ZERO)
    xx, xy, yy = pin_mass(parent, child, (parent_x, parent_y, child_x, child_y), lane)
    x, y = xx * gap_x + xy * gap_y, xy * gap_x + yy * gap_y
    displace(parent, -x, -y, cross(x, y, parent_x, parent_y), lane)
    displace(child, x, y, cross(child_x, child_y, x, y), lane)
    return (gap_x * gap_x + gap_y * gap_y > SLOP * SLOP) | (excess > ANGULAR_SLOP)


@kernel
def move_bodies(block: Record, lane: Lane) -> None:
    for index in range(HULL + 1):
        integrate(block.bodies[index], TIME_STEP, lane)
    block.costly[lane] = ONE


@kernel
def solve_positions(block: Record, passes: int, lane: Lane) -> None:
    """Make up to `passes` passes. Each walker stops once it has no error; the others stay marked as costly."""
    active = block.costly[lane] > ZERO
    for _ in range(passes):
        if not any_lane(active):
            break
        unsolved = active ^ active
        for index in range(HULL):
            unsolved |= solve_contact_positions(block.bodies[index], BAUMGARTE, active, lane) > ALLOWED_OVERLAP
        for index in SOLVE_ORDER:
            unsolved |= solve_joint_position(block, index, active, lane)
        active &= unsolved
    block.costly[lane] = where(active, ONE, ZERO)
