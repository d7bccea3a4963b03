"""Solves for the impulses at a leg segment's contacts. Unused slots get no gain, and so do nothing."""

from typing import Any, NamedTuple

from walker.physics.collide import slots_in_use
from walker.physics.geometry import cos_sin, cross, rotate
from walker.physics.lanes import (
    HALF,
    ONE,
    ZERO,
    Lane,
    Mask,
    Real,
    Record,
    any_lane,
    clamp,
    f32,
    kernel,
    maximum,
    where,
)
from walker.physics.motion import Velocity, add_scaled, apply_impulse, response_to

MAX_CONDITION = f32(1000)  # two points closer to being one than this are solved as one


class Usage(NamedTuple):
    """The slots that any lane uses, and a bit for each in which any lane solves two points."""

    slots: int
    coupled: int


@kernel
def measure(body: Record, contact: Record, point: Record, lane: Lane) -> tuple[Real, Real, Real, Real, Real]:
    """Return the normal, the arm from the leg's centre to the point, and the gap between the cores."""
    cos, sin = cos_sin(body.angle[lane])
    on_leg = contact.on_leg[lane] > ZERO
    turned_x, turned_y = rotate(cos, sin, contact.face_x[lane], contact.face_y[lane])
    normal_x = where(on_leg, turned_x, contact.face_x[lane])
    normal_y = where(on_leg, turned_y, contact.face_y[lane])
    leg_x, leg_y = rotate(cos, sin, point.local_x[lane], point.local_y[lane])
    ground_x, ground_y = point.anchor_x[lane] - body.x[lane], point.anchor_y[lane] - body.y[lane]
    gap = (leg_x - ground_x) * normal_x + (leg_y - ground_y) * normal_y
    return normal_x, normal_y, where(on_leg, ground_x, leg_x), where(on_leg, ground_y, leg_y), gap


@kernel
def prepare_row(row: Record, body: Record, axis: tuple[Real, Real, Real], used: Mask, start: Real, lane: Lane) -> None:
    """Set up one row of the solver, along `axis` (a unit impulse and its moment), and apply `start` of it."""
    x, y, moment = axis
    gain = where(used, -ONE / (body.inv_mass[lane] + body.inv_inertia[lane] * moment * moment), ZERO)
    row.gain_x[lane], row.gain_y[lane] = gain * x, gain * y
    row.gain_angular[lane] = gain * (moment - cross(body.pin_x[lane], body.pin_y[lane], x, y))
    row.response_x[lane], row.response_y[lane], row.response_angular[lane] = response_to(body, x, y, moment, lane)
    impulse = row.impulse[lane] = where(used, start, ZERO)
    apply_impulse(body, impulse * x, impulse * y, impulse * moment, lane)


@kernel
def couple(constraint: Record, body: Record, first: Real, second: Real, paired: Mask, lane: Lane) -> Mask:
    """Couple a contact's two normals, whose moments are `first` and `second`. Return the lanes where that works."""
    inv_mass, inv_inertia = body.inv_mass[lane], body.inv_inertia[lane]
    own, shared = inv_mass + inv_inertia * first * first, inv_mass + inv_inertia * first * second
    determinant = inv_mass * inv_inertia * (first - second) * (first - second)
    coupled = paired & (own * own < MAX_CONDITION * determinant)
    scale = where(coupled, own / determinant, ZERO)
    constraint.first_weight[lane] = -shared * scale
    constraint.second_weight[lane] = (inv_mass + inv_inertia * second * second) * scale
    constraint.coupling[lane] = where(coupled, shared / own, ZERO)
    return coupled


@kernel
def prepare_contacts(body: Record, constraints: Any, warm: bool, lane: Lane) -> Usage:
    """Work out the rows; if `warm`, begin with the last step's impulses."""
    slots, coupled = slots_in_use(body, lane), 0
    for slot in range(slots):
        contact, constraint = body.contacts[slot], constraints[slot]
        used, first_moment = body.contact_count[lane] > slot, ZERO * body.x[lane]
        for index in range(2):
            point = contact.points[index]
            x, y, arm_x, arm_y, gap = measure(body, contact, point, lane)
            moment = cross(arm_x, arm_y, x, y)
            if index == 1:
                used = couple(constraint, body, first_moment, moment, used & (contact.paired[lane] > ZERO), lane)
                coupled |= int(any_lane(used)) << slot
            first_moment, to_middle = moment, where(contact.on_leg[lane] > ZERO, HALF, -HALF) * gap
            start = where(warm, point.warm_start_normal[lane], ZERO)
            prepare_row(constraint.normal[index], body, (x, y, moment), used, start, lane)
            start = where(warm, point.warm_start_tangent[lane], ZERO)
            tangent = (y, -x, -(arm_x * x + arm_y * y) - to_middle)
            prepare_row(constraint.tangent[index], body, tangent, used, start, lane)
    return Usage(slots, coupled)


@kernel
def stopping_impulse(row: Record, velocity: Velocity, lane: Lane) -> Real:
    """Return the impulse that would stop the point along the row's axis."""
    return row.gain_x[lane] * velocity.x + row.gain_y[lane] * velocity.y + row.gain_angular[lane] * velocity.angular


@kernel
def response_of(row: Record, lane: Lane) -> Velocity:
    return Velocity(row.response_x[lane], row.response_y[lane], row.response_angular[lane])


@kernel
def add_impulse(row: Record, velocity: Velocity, change: Real, lane: Lane) -> Velocity:
    row.impulse[lane] += change
    return add_scaled(velocity, change, response_of(row, lane))


@kernel
def solve_friction(tangent: Record, normal: Record, friction: Real, velocity: Velocity, lane: Lane) -> Velocity:
    cap, impulse = friction * normal.impulse[lane], tangent.impulse[lane]
    change = clamp(stopping_impulse(tangent, velocity, lane), -cap - impulse, cap - impulse)
    return add_impulse(tangent, velocity, change, lane)


@kernel
def solve_normal(normal: Record, velocity: Velocity, wanted: Real, lane: Lane) -> Velocity:
    return add_impulse(normal, velocity, maximum(wanted, -normal.impulse[lane]), lane)


@kernel
def solve_contacts(constraints: Any, usage: Usage, friction: Real, velocity: Velocity, lane: Lane) -> Velocity:
    """Make one velocity pass. For each contact: friction at each point, then both normal impulses at once."""
    for slot in range(usage.slots):
        constraint = constraints[slot]
        first, second = constraint.normal[0], constraint.normal[1]
        velocity = solve_friction(constraint.tangent[0], first, friction, velocity, lane)
        if usage.coupled >> slot & 1 == 0:
            velocity = solve_normal(first, velocity, stopping_impulse(first, velocity, lane), lane)
            continue
        velocity = solve_friction(constraint.tangent[1], second, friction, velocity, lane)
        # Solving for the second impulse as if the first could pull, then for each in turn, gives the
        # exact answer of the two-point problem with no cases to tell apart.
        wanted, other = stopping_impulse(first, velocity, lane), stopping_impulse(second, velocity, lane)
        free = constraint.first_weight[lane] * wanted + constraint.second_weight[lane] * other
        wanted -= constraint.coupling[lane] * maximum(free, -second.impulse[lane])
        velocity = solve_normal(first, velocity, wanted, lane)
        velocity = solve_normal(second, velocity, stopping_impulse(second, velocity, lane), lane)
    return velocity


@kernel
def store_impulses(body: Record, constraints: Any, lane: Lane) -> Velocity:
    """Keep the contacts' impulses for the next step, and return all that they added to the pin's velocity."""
    zero = ZERO * body.inv_mass[lane]
    added = Velocity(zero, zero, zero)
    for slot in range(slots_in_use(body, lane)):
        for index in range(2):
            point = body.contacts[slot].points[index]
            normal, tangent = constraints[slot].normal[index], constraints[slot].tangent[index]
            point.warm_start_normal[lane], point.warm_start_tangent[lane] = normal.impulse[lane], tangent.impulse[lane]
            added = add_scaled(added, normal.impulse[lane], response_of(normal, lane))
            added = add_scaled(added, tangent.impulse[lane], response_of(tangent, lane))
    return added
