"""The walker's measurements, in metres, kilograms and radians, as Gymnasium defines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from walker.errors import InputError

PIXELS_PER_METRE = 30.0
LEG_WIDTH, LEG_LENGTH = 8 / PIXELS_PER_METRE, 34 / PIXELS_PER_METRE
SHIN_TAPER = 0.8  # a shin is this much narrower than a thigh
HIP_DROP = 8 / PIXELS_PER_METRE  # from the hull's origin down to the hips
HULL_OUTLINE = np.array([(-30, -8), (34, -8), (34, 1), (6, 9), (-30, 9)]) / PIXELS_PER_METRE
HULL_DENSITY = 5.0  # the legs' is 1
SPAWN_TILT = 0.05  # the first leg starts turned back by this, the second forward

# Joints and segments both run: first hip or thigh, first knee or shin, then the second leg's.
MOTOR_TORQUE = 80.0
MOTOR_SPEEDS = (4.0, 6.0, 4.0, 6.0)
JOINT_LIMITS = ((-0.8, 1.1), (-1.6, -0.1)) * 2

STOCK_LEGS = (1.0,) * 8
SMALLEST_SCALE, LARGEST_SCALE = 0.2, 3.0
LIDAR_RANGE = 160 / PIXELS_PER_METRE
LONGEST_LEG = (LIDAR_RANGE - HIP_DROP) / LEG_LENGTH  # a thigh's and a shin's length scales, added: see `is_blind`


class Physics(NamedTuple):
    """Multipliers of Gymnasium's constants. Each acts as if that constant had been edited."""

    torque: float = 1.0
    motor_speed: float = 1.0
    leg_density: float = 1.0
    hull_density: float = 1.0
    friction: float = 1.0
    gravity: float = 1.0


STOCK_PHYSICS = Physics()
SMALLEST_MULTIPLIER, LARGEST_MULTIPLIER = 0.1, 5.0


class Disturbances(NamedTuple):
    """What unsettles a walker. Each is off at 0."""

    push: float = 0.0  # m/s: at each step, by PUSH_CHANCE, the hull's forward speed changes by up to this either way
    sensor_noise: float = 0.0  # the standard deviation of Gaussian noise on each observation but the foot flags
    action_delay: int = 0  # steps before an action reaches the motors, which are off until the first does


NO_DISTURBANCES = Disturbances()
LARGEST_DISTURBANCES = Disturbances(push=10.0, sensor_noise=1.0, action_delay=4)
PUSH_CHANCE = 0.01


@dataclass(frozen=True)
class Body:
    """A walker's 8 leg scales, its physics and its disturbances. Batches take it as an array of all, in that order."""

    legs: tuple[float, ...] = STOCK_LEGS
    physics: Physics = STOCK_PHYSICS
    disturbances: Disturbances = NO_DISTURBANCES

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([*self.legs, *self.physics, *self.disturbances], dtype)

    @property
    def measurements(self) -> np.ndarray:
        """The leg scales and the physics: the numbers that are never 0, and so can be compared by their ratios."""
        return np.array([*self.legs, *self.physics])

    @property
    def mass(self) -> float:
        return float(HULL_MASS * self.physics.hull_density + leg_area(self.legs) * self.physics.leg_density)

    def distance_from(self, other: "Body") -> float:
        """Return the logarithm of the largest factor by which a measurement differs between two bodies."""
        return float(np.abs(np.log(self.measurements / other.measurements)).max())

    @classmethod
    def from_row(cls, row: Sequence[float]) -> "Body":
        """Return the body in an array's row. What a short row lacks is stock. A delay is rounded to whole steps."""
        values = [float(value) for value in row]
        legs, physics = values[: len(STOCK_LEGS)], values[len(STOCK_LEGS) : MEASUREMENTS]
        push, sensor_noise, delay = values[MEASUREMENTS:] or NO_DISTURBANCES
        return cls(tuple(legs), Physics(*physics), Disturbances(push, sensor_noise, int(delay + 0.5)))


STOCK_BODY = Body()
# The columns of a body's row: its measurements, of which the leg scales come first, and then its disturbances.
MEASUREMENTS = len(STOCK_LEGS) + len(STOCK_PHYSICS)
BODY_WIDTH = MEASUREMENTS + len(NO_DISTURBANCES)
PHYSICS_COLUMNS = range(len(STOCK_LEGS), MEASUREMENTS)
TORQUE, MOTOR_SPEED, LEG_DENSITY, HULL_DENSITY_SCALE, FRICTION_SCALE, GRAVITY_SCALE = PHYSICS_COLUMNS
PUSH, SENSOR_NOISE, ACTION_DELAY = range(MEASUREMENTS, BODY_WIDTH)


def part_way(origin: np.ndarray, bodies: np.ndarray, share: float) -> np.ndarray:
    """Return rows of bodies that lie a `share` of the way from the measurements in `origin` to `bodies`.

    Each measurement changes geometrically. The disturbances are those of `bodies`.
    """
    measurements = origin * (bodies[..., :MEASUREMENTS] / origin) ** share
    return np.concatenate([measurements, bodies[..., MEASUREMENTS:]], axis=-1)


def leg_scales(scale_legs: float = 1.0, legs: Sequence[float] | None = None) -> tuple[float, ...]:
    """Return the 8 scales in force: width, then length, of each segment."""
    legs = STOCK_LEGS if legs is None else legs
    if len(legs) != len(STOCK_LEGS):
        raise InputError(f"legs takes 8 scales, not {len(legs)}")
    scales = tuple(round(float(scale_legs) * float(scale), 12) for scale in legs)
    for scale in scales:
        if scale_legs <= 0 or not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
            raise InputError(
                f"scale_legs times each of legs must be from {SMALLEST_SCALE} to {LARGEST_SCALE:g}, not {scale:g}"
            )
    return scales


def segment_sizes(scales: Sequence[float]) -> list[tuple[float, float]]:
    """Return the width and length of each of the four segments."""
    tapers = (1.0, SHIN_TAPER) * 2
    return [
        (taper * LEG_WIDTH * scales[2 * index], LEG_LENGTH * scales[2 * index + 1])
        for index, taper in enumerate(tapers)
    ]


def leg_area(scales: Sequence[float]) -> float:
    """Return the legs' area in square metres, which at stock density is their mass in kilograms."""
    return sum(width * length for width, length in segment_sizes(scales))


def standing_height(scales: Sequence[float]) -> float:
    """Return the length of the longer leg."""
    return LEG_LENGTH * max(scales[1] + scales[3], scales[5] + scales[7])


def is_blind(scales: Sequence[float]) -> bool:
    """Return whether the lidar falls short of the ground when the walker stands."""
    return standing_height(scales) + HIP_DROP > LIDAR_RANGE


def _hull_mass_properties() -> tuple[float, tuple[float, float], float]:
    """Return the hull's mass, centre of mass and inertia about it, from triangles fanning out of the origin."""
    here, there = HULL_OUTLINE, np.roll(HULL_OUTLINE, -1, axis=0)
    masses = HULL_DENSITY * (here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0]) / 2
    mass = masses.sum()
    centre = masses @ (here + there) / 3 / mass
    about_origin = masses @ (here * here + here * there + there * there).sum(axis=1) / 6
    return mass, (centre[0], centre[1]), about_origin - mass * centre @ centre


HULL_MASS, HULL_CENTRE, HULL_INERTIA = _hull_mass_properties()
