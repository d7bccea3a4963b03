"""Moves a body by its velocity."""

from walker.physics.constants import MAX_MOVE, MAX_TURN
from walker.physics.lanes import Lane, Real, Record, clamp, kernel, maximum, sqrt


@kernel
def integrate(body: Record, seconds: Real, lane: Lane) -> None:
    """The pose that it leaves is remembered, for continuous collision."""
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
