"""Notices when Gymnasium's constants have been edited."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from walker.envs.box2d import stock
from walker.physics import body, terrain
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.state import POINTS

# What the fast simulator takes them to be.
NUMBERS = {
    "FPS": STEPS_PER_SECOND, "SCALE": body.PIXELS_PER_METRE, "VIEWPORT_W": 600, "VIEWPORT_H": 400,
    "MOTORS_TORQUE": body.MOTOR_TORQUE, "SPEED_HIP": body.MOTOR_SPEEDS[0], "SPEED_KNEE": body.MOTOR_SPEEDS[1],
    "LIDAR_RANGE": body.LIDAR_RANGE, "INITIAL_RANDOM": 5, "FRICTION": 2.5,
    "LEG_DOWN": -body.HIP_DROP, "LEG_W": body.LEG_WIDTH, "LEG_H": body.LEG_LENGTH,
    "TERRAIN_STEP": 14 / 30, "TERRAIN_LENGTH": POINTS, "TERRAIN_HEIGHT": 400 / 30 / 4, "TERRAIN_GRASS": 10,
    "TERRAIN_STARTPAD": terrain.START_PAD,
}  # fmt: skip


def _in_float32(*numbers: Any) -> list[Any]:
    return [np.float32(each).tolist() for each in numbers]


def _box(width: float) -> list[tuple[float, float]]:
    return [(x * width / 2, y * body.LEG_LENGTH / 2) for x in (-1, 1) for y in (-1, 1)]


# Density, friction, restitution and corners.
FIXTURES = {
    "HULL_FD": _in_float32(body.HULL_DENSITY, 0.1, 0, sorted(body.HULL_OUTLINE.tolist())),
    "LEG_FD": _in_float32(1, 0.2, 0, _box(body.LEG_WIDTH)),
    "LOWER_FD": _in_float32(1, 0.2, 0, _box(body.SHIN_TAPER * body.LEG_WIDTH)),
}


def _edited() -> Iterator[str]:
    yield from (name for name, value in NUMBERS.items() if getattr(stock, name) != value)
    for name, expected in FIXTURES.items():
        found = getattr(stock, name)
        corners = sorted(map(list, getattr(found.shape, "vertices", [])))
        if [found.density, found.friction, found.restitution, corners] != expected:
            yield name


def edited_constants() -> str | None:
    """Return a warning to show, if any constant that bears on the walk is not as Gymnasium ships it."""
    if not (names := ", ".join(_edited())):
        return None
    return (
        f"Gymnasium's bipedal_walker has been edited ({names}). The fast simulator ignores that, so it may "
        "disagree with Box2D, whose scores are no longer standard. To change the walker in both simulators, "
        f"use the options legs, {', '.join(body.Physics._fields)}"
    )


def warn_of_edited_constants() -> None:
    if message := edited_constants():
        warnings.warn(message, stacklevel=3)
