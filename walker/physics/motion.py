"""Velocities, how impulses change them, and how they move a body.

The solver holds each body's velocity at its pin, not at its centre: the hull's at the hips, and a leg segment's at
its upper end. A joint then has less to work out, since it makes two such velocities equal.
"""

from typing import NamedTuple

from walker.physics.constants import MAX_MOVE, MAX_TURN
from walker.physics.lanes import Lane, Real, Record, clamp, kernel, maximum, sqrt


class Velocity(NamedTuple):
    x: Real
    y: Real
    angular: Real


@kernel
def pin_velocity(body: Record, lane: Lane) -> Velocity:
    angular = body.angular_velocity[lane]
    return Velocity(body.vx[lane] - angular * body.pin_y[lane], body.vy[lane] + angular * body.pin_x[lane], angular)


@kernel
def at_centre(body: Record, velocity: Velocity, lane: Lane) -> tuple[Real, Real]:
    return velocity.x + velocity.angular * body.pin_y[lane], velocity.y - velocity.angular * body.pin_x[lane]


@kernel
def set_pin_velocity(body: Record, velocity: Velocity, lane: Lane) -> None:
    body.vx[lane], body.vy[lane] = at_centre(body, velocity, lane)
    body.angular_velocity[lane] = velocity.angular


@kernel
def response_to(body: Record, x: Real, y: Real, moment: Real, lane: Lane) -> Velocity:
    """Return what an impulse adds to the pin's velocity. Its moment is about the centre."""
    inv_mass, angular = body.inv_mass[lane], body.inv_inertia[lane] * moment
    return Velocity(inv_mass * x - angular * body.pin_y[lane], inv_mass * y + angular * body.pin_x[lane], angular)


@kernel
def add_scaled(velocity: Velocity, scale: Real, change: Velocity) -> Velocity:
    return Velocity(
        velocity.x + scale * change.x, velocity.y + scale * change.y, velocity.angular + scale * change.angular
    )


@kernel
def apply_impulse(body: Record, x: Real, y: Real, moment: Real, lane: Lane) -> None:
    body.vx[lane] += body.inv_mass[lane] * x
    body.vy[lane] += body.inv_mass[lane] * y
    body.angular_velocity[lane] += body.inv_inertia[lane] * moment


@kernel
def integrate(body: Record, seconds: Real, lane: Lane) -> None:
    """Move a body by its velocity, and remember the pose that it leaves, for continuous collision."""
    body.from_x[lane], body.from_y[lane] = body.x[lane], body.y[lane]
    body.from_angle[lane] = body.angle[lane]
    move = seconds * sqrt(body.vx[lane] * body.vx[lane] + body.vy[lane] * body.vy[lane])
    brake = MAX_MOVE / maximum(move, MAX_MOVE)
    body.vx[lane] *= brake
    body.vy[lane] *= brake
    body.angular_velocity[lane] = clamp(body.angular_velocity[lane], -MAX_TURN / seconds, MAX_TURN / seconds)
    body.x[lane] += seconds * body.vx[lane]
    body.y[lane] += seconds * body.vy[lane]
    body.angle[lane] += seconds * body.angular_velocity[lane]
