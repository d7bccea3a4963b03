"""Hips and knees: a pin, a motor and a limit each. Joint n carries leg segment n."""

from typing import NamedTuple

from walker.physics import body as anatomy
from walker.physics.constants import TIME_STEP
from walker.physics.geometry import cross
from walker.physics.lanes import (
    HUGE,
    ONE,
    ZERO,
    Lane,
    Real,
    Record,
    clamp,
    f32,
    kernel,
    maximum,
    minimum,
    side_of,
    where,
)
from walker.physics.motion import Velocity, add_scaled, apply_impulse, response_to
from walker.physics.state import HULL

PARENTS = (HULL, 0, HULL, 2)
SOLVE_ORDER = (3, 2, 0, 1)  # Box2D walks the joints outward from the body that was made last
# pybox2d takes the pose at creation as each joint's zero, and the thighs are created tilted.
ZERO_ANGLES = (f32(-anatomy.SPAWN_TILT), ZERO, f32(anatomy.SPAWN_TILT), ZERO)
LOWER_LIMITS = tuple(f32(low) for low, _ in anatomy.JOINT_LIMITS)
UPPER_LIMITS = tuple(f32(high) for _, high in anatomy.JOINT_LIMITS)
MOTOR_SPEEDS = tuple(f32(speed) for speed in anatomy.MOTOR_SPEEDS)
MOTOR_IMPULSE = f32(anatomy.MOTOR_TORQUE) * TIME_STEP

Arms = tuple[Real, Real, Real, Real]  # from the parent's centre to the pin, then from the child's


class Joint(NamedTuple):
    """All that stays the same through a step's passes.

    Angular impulses are counted in the direction in which the limit pushes, so that it needs only a lower bound.
    """

    lever_x: Real  # from the parent's pin to this one
    lever_y: Real
    motor_speed: Real
    motor_gain: Real
    motor_cap: Real
    drag_x: Real  # how fast the joint comes to turn for each unit of closing speed that the pin takes out
    drag_y: Real
    limit_gain: Real
    limit_offset: Real  # -HUGE where the limit is off
    turn_response: Real  # the joint's speed for a unit angular impulse, while the pin holds
    by_x: Velocity  # what the parent gains for each unit of closing speed
    by_y: Velocity
    by_impulse: Velocity  # and for a unit angular impulse


class Impulses(NamedTuple):
    motor: Real
    limit: Real


@kernel
def parent_of(block: Record, index: int) -> Record:
    return block.bodies[PARENTS[index]]


@kernel
def joint_angle(block: Record, index: int, lane: Lane) -> Real:
    parent, child = parent_of(block, index), block.bodies[index]
    return child.angle[lane] - parent.angle[lane] - ZERO_ANGLES[index]


@kernel
def arms_of(block: Record, index: int, lane: Lane) -> Arms:
    """Return a joint's arms. A knee lies across its thigh's centre from the hip."""
    parent, child, side = parent_of(block, index), block.bodies[index], ONE if PARENTS[index] == HULL else -ONE
    return side * parent.pin_x[lane], side * parent.pin_y[lane], child.pin_x[lane], child.pin_y[lane]


@kernel
def pin_mass(parent: Record, child: Record, arms: Arms, lane: Lane) -> tuple[Real, Real, Real]:
    """Return the symmetric matrix (xx, xy, yy) from a change at the pin to the impulse that makes it."""
    parent_x, parent_y, child_x, child_y = arms
    above, below = parent.inv_inertia[lane], child.inv_inertia[lane]
    inv_mass = parent.inv_mass[lane] + child.inv_mass[lane]
    xx = inv_mass + above * parent_y * parent_y + below * child_y * child_y
    yy = inv_mass + above * parent_x * parent_x + below * child_x * child_x
    minus_xy = above * parent_y * parent_x + below * child_y * child_x
    scale = ONE / (xx * yy - minus_xy * minus_xy)
    return yy * scale, minus_xy * scale, xx * scale


@kernel
def warm_start_joint(block: Record, index: int, lane: Lane) -> None:
    """Turn the limit on or off for the whole step, and apply the last step's impulses."""
    joint, angle = block.joints[index], joint_angle(block, index, lane)
    side = where(angle <= LOWER_LIMITS[index], ONE, where(angle >= UPPER_LIMITS[index], -ONE, ZERO))
    joint.limit_impulse[lane] = where(side == joint.limit_side[lane], joint.limit_impulse[lane], ZERO)
    joint.limit_side[lane] = side

    parent_x, parent_y, child_x, child_y = arms_of(block, index, lane)
    x, y = joint.pin_impulse_x[lane], joint.pin_impulse_y[lane]
    angular = joint.motor_impulse[lane] + joint.limit_impulse[lane]
    apply_impulse(parent_of(block, index), -x, -y, -angular - cross(parent_x, parent_y, x, y), lane)
    apply_impulse(block.bodies[index], x, y, angular + cross(child_x, child_y, x, y), lane)


@kernel
def prepare_joint(block: Record, index: int, lane: Lane) -> tuple[Joint, Impulses]:
    joint, parent, child = block.joints[index], parent_of(block, index), block.bodies[index]
    action, side = block.action[index][lane], side_of(joint.limit_side[lane])
    arms = arms_of(block, index, lane)
    parent_x, parent_y, child_x, child_y = arms
    xx, xy, yy = pin_mass(parent, child, arms, lane)

    # An angular impulse also moves the pin. `drag` is the pin impulse that undoes that, and `compliance` is
    # what the impulse meets while the pin holds: the Schur complement of the 3×3 system.
    above, below = parent.inv_inertia[lane], child.inv_inertia[lane]
    moved_x, moved_y = -above * parent_y - below * child_y, above * parent_x + below * child_x
    drag_x, drag_y = xx * moved_x + xy * moved_y, xy * moved_x + yy * moved_y
    compliance = above + below - drag_x * moved_x - drag_y * moved_y
    constants = Joint(
        parent_x - parent.pin_x[lane],
        parent_y - parent.pin_y[lane],
        MOTOR_SPEEDS[index] * block.physics.motor_speed[lane] * side_of(action),
        side / (above + below),
        MOTOR_IMPULSE * block.physics.torque[lane] * minimum(abs(action), ONE),
        drag_x,
        drag_y,
        -side / compliance,
        where(joint.limit_side[lane] == ZERO, -HUGE, ZERO),
        side * compliance,
        response_to(parent, -xx, -xy, cross(xx, xy, parent_x, parent_y), lane),
        response_to(parent, -xy, -yy, cross(xy, yy, parent_x, parent_y), lane),
        response_to(
            parent, side * drag_x, side * drag_y, side * (cross(parent_x, parent_y, drag_x, drag_y) - ONE), lane
        ),
    )
    return constants, Impulses(side * joint.motor_impulse[lane], side * joint.limit_impulse[lane])


@kernel
def at_joint(joint: Joint, parent: Velocity, is_knee: bool) -> tuple[Real, Real]:
    """Return the velocity of the parent at this joint's pin."""
    if is_knee:
        return parent.x - parent.angular * joint.lever_y, parent.y + parent.angular * joint.lever_x
    return parent.x, parent.y


@kernel
def solve_joint(
    joint: Joint, before: Impulses, parent: Velocity, child: Velocity, is_knee: bool
) -> tuple[Impulses, Velocity, Velocity]:
    """Make one velocity pass: the motor, then the limit and the pin together. Their impulses are applied as one."""
    speed = child.angular - parent.angular
    motor = clamp(before.motor + joint.motor_gain * (joint.motor_speed - speed), -joint.motor_cap, joint.motor_cap)
    x, y = at_joint(joint, parent, is_knee)
    closing_x, closing_y = x - child.x, y - child.y
    speed = speed + joint.drag_x * closing_x + joint.drag_y * closing_y
    unlimited = motor - (before.motor + before.limit)
    change = maximum(joint.limit_gain * speed + joint.limit_offset, unlimited)

    parent = add_scaled(add_scaled(parent, closing_x, joint.by_x), closing_y, joint.by_y)
    parent = add_scaled(parent, change, joint.by_impulse)
    x, y = at_joint(joint, parent, is_knee)
    child = Velocity(x, y, parent.angular + (speed + joint.turn_response * change))
    return Impulses(motor, change - unlimited), parent, child


@kernel
def store_joint(joint: Record, impulses: Impulses, lane: Lane) -> None:
    side = side_of(joint.limit_side[lane])
    joint.motor_impulse[lane], joint.limit_impulse[lane] = side * impulses.motor, side * impulses.limit
