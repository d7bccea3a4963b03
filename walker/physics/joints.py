"""Hips and knees: a pin, a motor and a limit each. Joint n carries leg segment n."""

from walker.physics import body as anatomy
from walker.physics.constants import ANGULAR_SLOP, MAX_ANGULAR_CORRECTION, SLOP, TIME_STEP
from walker.physics.geometry import cos_sin, cross, rotate
from walker.physics.lanes import (
    HUGE,
    ONE,
    ZERO,
    Lane,
    Mask,
    Real,
    Record,
    clamp,
    f32,
    kernel,
    minimum,
    side_of,
    where,
)
from walker.physics.state import HULL

PARENTS = (HULL, 0, HULL, 2)
SOLVE_ORDER = (3, 2, 0, 1)  # Box2D walks the joints outward from the body that was made last
# pybox2d takes the pose at creation as each joint's zero, and the thighs are created tilted.
ZERO_ANGLES = (f32(-anatomy.SPAWN_TILT), ZERO, f32(anatomy.SPAWN_TILT), ZERO)
LOWER_LIMITS = tuple(f32(low) for low, _ in anatomy.JOINT_LIMITS)
UPPER_LIMITS = tuple(f32(high) for _, high in anatomy.JOINT_LIMITS)
MOTOR_SPEEDS = tuple(f32(speed) for speed in anatomy.MOTOR_SPEEDS)
MOTOR_IMPULSE = f32(anatomy.MOTOR_TORQUE) * TIME_STEP


@kernel
def parent_of(block: Record, index: int) -> Record:
    return block.bodies[PARENTS[index]]


@kernel
def joint_angle(block: Record, index: int, lane: Lane) -> Real:
    parent, child = parent_of(block, index), block.bodies[index]
    return child.angle[lane] - parent.angle[lane] - ZERO_ANGLES[index]


@kernel
def find_arms(block: Record, index: int, lane: Lane) -> tuple[Real, Real, Real, Real]:
    """From the parent's centre to the pin, then from the child's."""
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    cos, sin = cos_sin(parent.angle[lane])
    parent_x, parent_y = rotate(cos, sin, joint.anchor_x[lane], joint.anchor_y[lane])
    cos, sin = cos_sin(child.angle[lane])
    return parent_x, parent_y, -sin * child.half_length[lane], cos * child.half_length[lane]


@kernel
def pin_mass(parent: Record, child: Record, arms: tuple[Real, Real, Real, Real], lane: Lane) -> tuple[Real, Real, Real]:
    """The symmetric matrix (xx, xy, yy) from a change at the pin to the impulse that makes it."""
    parent_x, parent_y, child_x, child_y = arms
    above, below = parent.inv_inertia[lane], child.inv_inertia[lane]
    inv_mass = parent.inv_mass[lane] + child.inv_mass[lane]
    xx = inv_mass + above * parent_y * parent_y + below * child_y * child_y
    yy = inv_mass + above * parent_x * parent_x + below * child_x * child_x
    minus_xy = above * parent_y * parent_x + below * child_y * child_x
    scale = ONE / (xx * yy - minus_xy * minus_xy)
    return yy * scale, minus_xy * scale, xx * scale


@kernel
def apply_impulse(block: Record, index: int, x: Real, y: Real, twist: Real, lane: Lane) -> None:
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    parent.vx[lane] -= parent.inv_mass[lane] * x
    parent.vy[lane] -= parent.inv_mass[lane] * y
    child.vx[lane] += child.inv_mass[lane] * x
    child.vy[lane] += child.inv_mass[lane] * y
    above = twist + joint.parent_arm_x[lane] * y - joint.parent_arm_y[lane] * x
    below = twist + joint.child_arm_x[lane] * y - joint.child_arm_y[lane] * x
    parent.angular_velocity[lane] -= parent.inv_inertia[lane] * above
    child.angular_velocity[lane] += child.inv_inertia[lane] * below


@kernel
def prepare_limit(block: Record, index: int, lane: Lane) -> None:
    """A limit is on or off for the whole step. When on, it can only push away from its stop."""
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    angle = joint_angle(block, index, lane)
    side = where(angle <= LOWER_LIMITS[index], ONE, where(angle >= UPPER_LIMITS[index], -ONE, ZERO))
    joint.limit_impulse[lane] = where(side == joint.limit_side[lane], joint.limit_impulse[lane], ZERO)
    joint.limit_side[lane] = side
    joint.limit_floor[lane] = where(side < ZERO, -HUGE, ZERO)
    joint.limit_ceiling[lane] = where(side > ZERO, HUGE, ZERO)

    # A twist also moves the pin. `drag` is the pin impulse that undoes that, and `limit_mass` is
    # what the twist meets while the pin holds: the Schur complement of the 3×3 system.
    above, below = parent.inv_inertia[lane], child.inv_inertia[lane]
    moved_x = -above * joint.parent_arm_y[lane] - below * joint.child_arm_y[lane]
    moved_y = above * joint.parent_arm_x[lane] + below * joint.child_arm_x[lane]
    drag_x = joint.pin_xx[lane] * moved_x + joint.pin_xy[lane] * moved_y
    drag_y = joint.pin_xy[lane] * moved_x + joint.pin_yy[lane] * moved_y
    joint.limit_drag_x[lane], joint.limit_drag_y[lane] = drag_x, drag_y
    joint.limit_mass[lane] = ONE / (above + below - drag_x * moved_x - drag_y * moved_y)


@kernel
def prepare_joint(block: Record, index: int, action: Real, lane: Lane) -> None:
    """Set the motor, work out arms and masses, and begin with the last step's impulses."""
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    joint.motor_speed[lane] = MOTOR_SPEEDS[index] * block.physics.motor_speed[lane] * side_of(action)
    joint.motor_cap[lane] = MOTOR_IMPULSE * block.physics.torque[lane] * minimum(abs(action), ONE)
    joint.motor_mass[lane] = ONE / (parent.inv_inertia[lane] + child.inv_inertia[lane])
    arms = find_arms(block, index, lane)
    joint.parent_arm_x[lane], joint.parent_arm_y[lane] = arms[0], arms[1]
    joint.child_arm_x[lane], joint.child_arm_y[lane] = arms[2], arms[3]
    joint.pin_xx[lane], joint.pin_xy[lane], joint.pin_yy[lane] = pin_mass(parent, child, arms, lane)
    prepare_limit(block, index, lane)
    twist = joint.motor_impulse[lane] + joint.limit_impulse[lane]
    apply_impulse(block, index, joint.pin_impulse_x[lane], joint.pin_impulse_y[lane], twist, lane)


@kernel
def drive_motor(block: Record, index: int, lane: Lane) -> None:
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    lag = child.angular_velocity[lane] - joint.motor_speed[lane] - parent.angular_velocity[lane]
    cap, before = joint.motor_cap[lane], joint.motor_impulse[lane]
    joint.motor_impulse[lane] = clamp(before - joint.motor_mass[lane] * lag, -cap, cap)
    twist = joint.motor_impulse[lane] - before
    parent.angular_velocity[lane] -= parent.inv_inertia[lane] * twist
    child.angular_velocity[lane] += child.inv_inertia[lane] * twist


@kernel
def solve_joint(block: Record, index: int, lane: Lane) -> None:
    """One velocity pass: the motor, then the limit and the pin together."""
    drive_motor(block, index, lane)
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    above, below = parent.angular_velocity[lane], child.angular_velocity[lane]
    closing_x = parent.vx[lane] - child.vx[lane] - above * joint.parent_arm_y[lane]
    closing_y = parent.vy[lane] - child.vy[lane] + above * joint.parent_arm_x[lane]
    closing_x += below * joint.child_arm_y[lane]
    closing_y -= below * joint.child_arm_x[lane]

    drag_x, drag_y = joint.limit_drag_x[lane], joint.limit_drag_y[lane]
    turning = below - above + drag_x * closing_x + drag_y * closing_y
    before = joint.limit_impulse[lane]
    wanted = before - joint.limit_mass[lane] * turning
    joint.limit_impulse[lane] = clamp(wanted, joint.limit_floor[lane], joint.limit_ceiling[lane])
    twist = joint.limit_impulse[lane] - before

    x = joint.pin_xx[lane] * closing_x + joint.pin_xy[lane] * closing_y - drag_x * twist
    y = joint.pin_xy[lane] * closing_x + joint.pin_yy[lane] * closing_y - drag_y * twist
    joint.pin_impulse_x[lane] += x
    joint.pin_impulse_y[lane] += y
    apply_impulse(block, index, x, y, twist, lane)


@kernel
def solve_joint_position(block: Record, index: int, active: Mask, lane: Lane) -> Mask:
    """One position pass: back inside the limit, then onto the pin. Says where it was still off."""
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    side = joint.limit_side[lane]
    stop = where(side > ZERO, LOWER_LIMITS[index], UPPER_LIMITS[index])
    excess = side * (stop - joint_angle(block, index, lane))
    turn = side * clamp(excess - ANGULAR_SLOP, ZERO, MAX_ANGULAR_CORRECTION)
    twist = where(active, joint.motor_mass[lane] * turn, ZERO)
    parent.angle[lane] -= parent.inv_inertia[lane] * twist
    child.angle[lane] += child.inv_inertia[lane] * twist

    arms = find_arms(block, index, lane)
    gap_x = where(active, parent.x[lane] - child.x[lane] + arms[0] - arms[2], ZERO)
    gap_y = where(active, parent.y[lane] - child.y[lane] + arms[1] - arms[3], ZERO)
    xx, xy, yy = pin_mass(parent, child, arms, lane)
    x, y = xx * gap_x + xy * gap_y, xy * gap_x + yy * gap_y
    parent.x[lane] -= parent.inv_mass[lane] * x
    parent.y[lane] -= parent.inv_mass[lane] * y
    parent.angle[lane] -= parent.inv_inertia[lane] * cross(arms[0], arms[1], x, y)
    child.x[lane] += child.inv_mass[lane] * x
    child.y[lane] += child.inv_mass[lane] * y
    child.angle[lane] += child.inv_inertia[lane] * cross(arms[2], arms[3], x, y)
    return (gap_x * gap_x + gap_y * gap_y > SLOP * SLOP) | (excess > ANGULAR_SLOP)
