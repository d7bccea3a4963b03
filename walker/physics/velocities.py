"""The velocity solver. Through its passes, velocities and joints are local values, so that they stay in registers."""

from walker.physics.constants import GRAVITY, TIME_STEP, VELOCITY_PASSES
from walker.physics.contacts import Usage, prepare_contacts, solve_contacts, store_impulses
from walker.physics.geometry import cos_sin, rotate
from walker.physics.joints import prepare_joint, solve_joint, store_joint, warm_start_joint
from walker.physics.lanes import ONE, ZERO, Lane, Mask, Record, kernel
from walker.physics.motion import at_centre, pin_velocity, set_pin_velocity
from walker.physics.state import HULL


@kernel
def has_many_contacts(block: Record, lane: Lane) -> Mask:
    """Return whether more touches the ground than one point of each shin."""
    bodies = block.bodies
    many = bodies[0].contact_count[lane] + bodies[2].contact_count[lane] > ZERO
    for shin in (1, 3):
        many |= bodies[shin].contact_count[lane] * (ONE + bodies[shin].contacts[0].paired[lane]) > ONE
    return many


@kernel
def prepare_bodies(block: Record, lane: Lane) -> None:
    """Find the pins, and let gravity act."""
    for index in range(HULL + 1):
        body, hip = block.bodies[index], block.joints[0]
        cos, sin = cos_sin(body.angle[lane])
        if index == HULL:
            body.pin_x[lane], body.pin_y[lane] = rotate(cos, sin, hip.anchor_x[lane], hip.anchor_y[lane])
        else:
            body.pin_x[lane], body.pin_y[lane] = -sin * body.half_length[lane], cos * body.half_length[lane]
        body.vy[lane] += TIME_STEP * GRAVITY * block.physics.gravity[lane]
        body.free_vx[lane], body.free_vy[lane] = body.vx[lane], body.vy[lane]


@kernel
def run_passes(block: Record, usages: tuple[Usage, Usage, Usage, Usage], lane: Lane) -> None:
    """Make the velocity passes. Each takes the joints in SOLVE_ORDER, and then the contacts."""
    bodies, constraints = block.bodies, block.constraints
    hull, friction = pin_velocity(bodies[HULL], lane), bodies[0].friction[lane]
    thigh_1, shin_1 = pin_velocity(bodies[0], lane), pin_velocity(bodies[1], lane)
    thigh_2, shin_2 = pin_velocity(bodies[2], lane), pin_velocity(bodies[3], lane)
    hip_1, at_hip_1 = prepare_joint(block, 0, lane)
    knee_1, at_knee_1 = prepare_joint(block, 1, lane)
    hip_2, at_hip_2 = prepare_joint(block, 2, lane)
    knee_2, at_knee_2 = prepare_joint(block, 3, lane)
    for _ in range(VELOCITY_PASSES):
        at_knee_2, thigh_2, shin_2 = solve_joint(knee_2, at_knee_2, thigh_2, shin_2, True)
        at_hip_2, hull, thigh_2 = solve_joint(hip_2, at_hip_2, hull, thigh_2, False)
        at_hip_1, hull, thigh_1 = solve_joint(hip_1, at_hip_1, hull, thigh_1, False)
        at_knee_1, thigh_1, shin_1 = solve_joint(knee_1, at_knee_1, thigh_1, shin_1, True)
        thigh_2 = solve_contacts(constraints[2], usages[2], friction, thigh_2, lane)
        shin_2 = solve_contacts(constraints[3], usages[3], friction, shin_2, lane)
        thigh_1 = solve_contacts(constraints[0], usages[0], friction, thigh_1, lane)
        shin_1 = solve_contacts(constraints[1], usages[1], friction, shin_1, lane)
    velocities, impulses = (thigh_1, shin_1, thigh_2, shin_2, hull), (at_hip_1, at_knee_1, at_hip_2, at_knee_2)
    for index in range(HULL + 1):
        set_pin_velocity(bodies[index], velocities[index], lane)
    for index in range(HULL):
        store_joint(block.joints[index], impulses[index], lane)


@kernel
def store_leg(block: Record, thigh: int, lane: Lane) -> None:
    """Keep a leg's impulses for the next step. A pin's is the momentum gained below it, less the ground's share."""
    x = y = ZERO * block.bodies[thigh].inv_mass[lane]
    for index in (thigh + 1, thigh):
        body, joint = block.bodies[index], block.joints[index]
        ground_x, ground_y = at_centre(body, store_impulses(body, block.constraints[index], lane), lane)
        x += (body.vx[lane] - body.free_vx[lane] - ground_x) / body.inv_mass[lane]
        y += (body.vy[lane] - body.free_vy[lane] - ground_y) / body.inv_mass[lane]
        joint.pin_impulse_x[lane], joint.pin_impulse_y[lane] = x, y


@kernel
def solve_velocities(block: Record, lane: Lane) -> None:
    prepare_bodies(block, lane)
    usage = Usage(0, 0)
    usages = (usage, usage, usage, usage)
    for index in range(HULL):  # a loop is compiled once, where four calls would each be compiled
        usage = prepare_contacts(block.bodies[index], block.constraints[index], True, lane)
        usages = (usages[1], usages[2], usages[3], usage)
        warm_start_joint(block, index, lane)
    run_passes(block, usages, lane)
    for thigh in (0, 2):
        store_leg(block, thigh, lane)
