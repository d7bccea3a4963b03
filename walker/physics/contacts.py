"""Solves a leg segment's contacts with the ground. Unused slots get no mass, and so do nothing."""

from walker.physics.constants import MAX_LINEAR_CORRECTION, SKIN, SLOP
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

MAX_CONDITION = f32(1000)  # two points closer to being one than this are solved as one


@kernel
def measure(body: Record, contact: Record, point: Record, lane: Lane) -> tuple[Real, Real, Real, Real, Real]:
    """The normal, the arm from the leg's centre to the point, and the gap between the cores."""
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
def prepare_arms(body: Record, contact: Record, point: Record, lane: Lane) -> None:
    normal_x, normal_y, arm_x, arm_y, gap = measure(body, contact, point, lane)
    to_middle = where(contact.on_leg[lane] > ZERO, HALF, -HALF) * gap
    contact.normal_x[lane], contact.normal_y[lane] = normal_x, normal_y
    point.normal_arm[lane] = cross(arm_x, arm_y, normal_x, normal_y)
    point.tangent_arm[lane] = -(arm_x * normal_x + arm_y * normal_y) - to_middle


@kernel
def prepare_point(body: Record, point: Record, used: Mask, warm: bool, lane: Lane) -> None:
    inv_mass, inv_inertia = body.inv_mass[lane], body.inv_inertia[lane]
    normal_arm, tangent_arm = point.normal_arm[lane], point.tangent_arm[lane]
    point.normal_mass[lane] = where(used, ONE / (inv_mass + inv_inertia * normal_arm * normal_arm), ZERO)
    point.tangent_mass[lane] = where(used, ONE / (inv_mass + inv_inertia * tangent_arm * tangent_arm), ZERO)
    point.normal_impulse[lane] = where(used & warm, point.warm_start_normal[lane], ZERO)
    point.tangent_impulse[lane] = where(used & warm, point.warm_start_tangent[lane], ZERO)


@kernel
def apply_linear_impulse(
    body: Record, contact: Record, normal_impulse: Real, tangent_impulse: Real, lane: Lane
) -> None:
    normal_x, normal_y = contact.normal_x[lane], contact.normal_y[lane]
    body.vx[lane] += body.inv_mass[lane] * (normal_impulse * normal_x + tangent_impulse * normal_y)
    body.vy[lane] += body.inv_mass[lane] * (normal_impulse * normal_y - tangent_impulse * normal_x)


@kernel
def prepare_contacts(body: Record, slots: int, warm: bool, lane: Lane) -> None:
    """Work out arms and masses; if `warm`, begin with the last step's impulses."""
    inv_mass, inv_inertia = body.inv_mass[lane], body.inv_inertia[lane]
    for slot in range(slots):
        contact = body.contacts[slot]
        for index in range(2):
            prepare_arms(body, contact, contact.points[index], lane)
        first, second = contact.points[0].normal_arm[lane], contact.points[1].normal_arm[lane]
        own = inv_mass + inv_inertia * first * first
        coupling = inv_mass + inv_inertia * first * second
        determinant = inv_mass * inv_inertia * (first - second) * (first - second)
        used = body.contact_count[lane] > slot
        coupled = used & (contact.paired[lane] > ZERO) & (own * own < MAX_CONDITION * determinant)
        contact.coupled[lane] = where(coupled, ONE, ZERO)
        contact.coupling[lane] = where(coupled, coupling, ZERO)
        contact.cross_mass[lane] = where(coupled, -coupling / determinant, ZERO)
        contact.own_mass[lane] = where(coupled, own / determinant, ZERO)
        for index in range(2):
            point = contact.points[index]
            prepare_point(body, point, coupled if index else used, warm, lane)
            normal_impulse, tangent_impulse = point.normal_impulse[lane], point.tangent_impulse[lane]
            apply_linear_impulse(body, contact, normal_impulse, tangent_impulse, lane)
            body.angular_velocity[lane] += inv_inertia * (
                normal_impulse * point.normal_arm[lane] + tangent_impulse * point.tangent_arm[lane]
            )


@kernel
def solve_friction(point: Record, friction: Real, slide: Real, angular_velocity: Real, lane: Lane) -> Real:
    """Like `solve_normal`, it updates the point's total impulse and returns the change."""
    cap, before = friction * point.normal_impulse[lane], point.tangent_impulse[lane]
    wanted = before - point.tangent_mass[lane] * (slide + point.tangent_arm[lane] * angular_velocity)
    point.tangent_impulse[lane] = clamp(wanted, -cap, cap)
    return point.tangent_impulse[lane] - before


@kernel
def solve_normal(point: Record, parting: Real, lane: Lane) -> Real:
    before = point.normal_impulse[lane]
    point.normal_impulse[lane] = maximum(before - point.normal_mass[lane] * parting, ZERO)
    return point.normal_impulse[lane] - before


@kernel
def solve_contact(body: Record, contact: Record, lane: Lane) -> None:
    """One velocity pass: friction at each point, then the normal impulses of both at once."""
    first, second = contact.points[0], contact.points[1]
    inv_inertia, angular_velocity = body.inv_inertia[lane], body.angular_velocity[lane]
    rise, slide = rise_and_slide(body, contact, lane)
    two_points = any_lane(contact.coupled[lane] > ZERO)

    tangent_impulse = solve_friction(first, body.friction[lane], slide, angular_velocity, lane)
    angular_velocity += inv_inertia * first.tangent_arm[lane] * tangent_impulse
    if two_points:
        more = solve_friction(
            second, body.friction[lane], slide + body.inv_mass[lane] * tangent_impulse, angular_velocity, lane
        )
        angular_velocity += inv_inertia * second.tangent_arm[lane] * more
        tangent_impulse += more

    parting = rise + first.normal_arm[lane] * angular_velocity
    other_parting = rise + second.normal_arm[lane] * angular_velocity
    if two_points:
        # Solving for the second impulse as if the first could pull, then for each in turn, gives the
        # exact answer of the two-point problem with no cases to tell apart.
        free = -contact.cross_mass[lane] * parting - contact.own_mass[lane] * other_parting
        parting += contact.coupling[lane] * maximum(free, -second.normal_impulse[lane])
    normal_impulse = solve_normal(first, parting, lane)
    angular_velocity += inv_inertia * first.normal_arm[lane] * normal_impulse
    if two_points:
        more = solve_normal(second, other_parting + contact.coupling[lane] * normal_impulse, lane)
        angular_velocity += inv_inertia * second.normal_arm[lane] * more
        normal_impulse += more

    body.angular_velocity[lane] = angular_velocity
    apply_linear_impulse(body, contact, normal_impulse, tangent_impulse, lane)


@kernel
def rise_and_slide(body: Record, contact: Record, lane: Lane) -> tuple[Real, Real]:
    """The velocity of the leg's centre along the normal, and along the surface."""
    normal_x, normal_y = contact.normal_x[lane], contact.normal_y[lane]
    vx, vy = body.vx[lane], body.vy[lane]
    return vx * normal_x + vy * normal_y, vx * normal_y - vy * normal_x


@kernel
def store_impulses(body: Record, slots: int, lane: Lane) -> None:
    for slot in range(slots):
        for index in range(2):
            point = body.contacts[slot].points[index]
            point.warm_start_normal[lane], point.warm_start_tangent[lane] = (
                point.normal_impulse[lane],
                point.tangent_impulse[lane],
            )


@kernel
def solve_contact_positions(body: Record, slots: int, rate: Real, active: Mask, lane: Lane) -> Real:
    """One position pass, which moves the segment out of the ground. Returns the deepest overlap."""
    inv_mass, inv_inertia = body.inv_mass[lane], body.inv_inertia[lane]
    deepest = ZERO * inv_mass
    for slot in range(slots):
        contact = body.contacts[slot]
        for index in range(2):
            used = active & (body.contact_count[lane] > slot) & (contact.paired[lane] >= index)
            if not any_lane(used):
                break
            normal_x, normal_y, arm_x, arm_y, gap = measure(body, contact, contact.points[index], lane)
            overlap, arm = where(used, SKIN - gap, ZERO), cross(arm_x, arm_y, normal_x, normal_y)
            deepest = maximum(deepest, overlap)
            distance = clamp(rate * (overlap - SLOP), ZERO, MAX_LINEAR_CORRECTION)
            normal_impulse = distance / (inv_mass + inv_inertia * arm * arm)
            body.x[lane] += inv_mass * normal_impulse * normal_x
            body.y[lane] += inv_mass * normal_impulse * normal_y
            body.angle[lane] += inv_inertia * normal_impulse * arm
    return deepest
