"""The table of the world's parameters: every number of the body, the physics, the ground and the disturbances.

The options, `--vary`, grids and files of tasks all take their names and bounds from here.
"""

from enum import Enum
from typing import Any, NamedTuple

from walker.errors import InputError
from walker.physics.body import (
    LARGEST_DISTURBANCES,
    LARGEST_MULTIPLIER,
    LARGEST_SCALE,
    SMALLEST_MULTIPLIER,
    SMALLEST_SCALE,
)
from walker.physics.levels import (
    LEVEL_HIGH,
    LEVEL_LOW,
    PIT_ENDS,
    STAIR_ENDS,
    STAIR_LIMIT,
    STUMP_ENDS,
    TRACK_HEIGHT_LIMITS,
    TRACK_SPACING_LIMITS,
)
from walker.support.spelling import suggestion

MAX_DIAL = 3.0


class Part(Enum):
    """What a parameter belongs to. Ground is made of dials, or is a level, or is a track."""

    LEGS = "legs"
    PHYSICS = "physics"
    DISTURBANCES = "disturbances"
    DIALS = "dials"
    LEVEL = "level"
    TRACK = "track"


GROUND_PARTS = (Part.DIALS, Part.LEVEL, Part.TRACK)


class Parameter(NamedTuple):
    """One number of the world. `low` and `high` are its limits, and `stock` is its value where nothing sets it."""

    name: str
    part: Part
    low: float
    high: float
    stock: float
    unit: str
    meaning: str
    is_whole: bool = False

    def checked(self, value: Any) -> float:
        """Return a number, or the text of one, as a value of this parameter. Raise InputError if it cannot be one."""
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = float("nan")
        if isinstance(value, bool) or not self.low <= number <= self.high or (self.is_whole and number % 1):
            kind = "a whole number" if self.is_whole else "a number"
            raise InputError(f"{self.name} must be {kind} from {self.low:g} to {self.high:g}, not {str(value)[:40]!r}")
        return int(number) if self.is_whole else number


def _legs(name: str, meaning: str) -> Parameter:
    return Parameter(name, Part.LEGS, SMALLEST_SCALE, LARGEST_SCALE, 1.0, "times stock", meaning)


def _physics(name: str, meaning: str) -> Parameter:
    return Parameter(name, Part.PHYSICS, SMALLEST_MULTIPLIER, LARGEST_MULTIPLIER, 1.0, "times stock", meaning)


def _disturbance(name: str, unit: str, meaning: str) -> Parameter:
    largest = getattr(LARGEST_DISTURBANCES, name)
    is_whole = isinstance(largest, int)
    return Parameter(name, Part.DISTURBANCES, 0, largest, 0 if is_whole else 0.0, unit, meaning, is_whole)


def _dial(name: str, meaning: str, stock: float = 0.0) -> Parameter:
    return Parameter(name, Part.DIALS, 0.0, MAX_DIAL, stock, "times Hardcore's", meaning)


def _obstacle(name: str, largest: float, meaning: str) -> list[Parameter]:
    """Return the parameters of one kind of obstacle on a level: one size for all, or the two ends of their sizes."""
    meanings = {
        name: meaning,
        f"{name}_from": f"{meaning}: one end of its range",
        f"{name}_to": f"{meaning}: the other end of its range",
    }
    return [Parameter(each, Part.LEVEL, 0.0, largest, 0.0, "cells", words) for each, words in meanings.items()]


_MEASURES = [
    f"the {leg} {segment}'s {measure}"
    for leg in ("first", "second")
    for segment in ("thigh", "shin")
    for measure in ("width", "length")
]
SEGMENTS = tuple(f"legs_{number}" for number in range(1, len(_MEASURES) + 1))
_TABLE = [
    _legs("scale_legs", "multiplies the width and length of every leg segment"),
    *map(_legs, SEGMENTS, _MEASURES),
    _physics("torque", "multiplies the motors' maximum torque, and so also the cost of using them"),
    _physics("motor_speed", "multiplies the top speed of the hip and knee motors"),
    _physics("leg_density", "multiplies the density of the legs, and so their mass"),
    _physics("hull_density", "multiplies the density of the hull (the walker's torso), and so its mass"),
    _physics("friction", "multiplies the friction of the ground"),
    _physics("gravity", "multiplies the strength of gravity"),
    _disturbance(
        "push", "m/s",
        "the size of random shoves, in m/s. Each step has a 1 in 100 chance of a shove, which changes the walker's "
        "forward speed by up to this much either way",
    ),
    _disturbance(
        "sensor_noise", "",
        "the standard deviation of Gaussian noise that is added to every observation except the two foot contacts",
    ),
    _disturbance("action_delay", "steps", "how many steps pass before an action reaches the motors"),
    _dial("difficulty", "the size of all obstacles: 0 is grass with none, and 1 is as in Hardcore"),
    _dial("roughness", "how uneven the grass is, as a multiple of Gymnasium's bumps", stock=1.0),
    _dial("stump_height", "the height of stumps, as a multiple of Hardcore's"),
    _dial("pit_width", "the width of pits, as a multiple of Hardcore's"),
    _dial("stair_height", "the height of each stair, as a multiple of Hardcore's"),
    _dial("stair_count", "the number of stairs in a flight, as a multiple of Hardcore's"),
    _dial("stump_rate", "how often stumps appear, as a multiple of Hardcore's rate"),
    _dial("pit_rate", "how often pits appear, as a multiple of Hardcore's rate"),
    _dial("stair_rate", "how often stairs appear, as a multiple of Hardcore's rate"),
    *_obstacle("pit", LEVEL_HIGH[PIT_ENDS], "the opening of pits"),
    *_obstacle("stump", LEVEL_HIGH[STUMP_ENDS], "the height of stumps"),
    *_obstacle("stair", LEVEL_HIGH[STAIR_ENDS], "the rise of stairs"),
    Parameter(
        "stair_limit", Part.LEVEL, LEVEL_LOW[STAIR_LIMIT], LEVEL_HIGH[STAIR_LIMIT], 5.0, "treads",
        "a flight has fewer treads than this",
    ),
    Parameter(
        "track_height", Part.TRACK, *TRACK_HEIGHT_LIMITS, 0.0, "cells",
        "the mean height of the stumps on Stump Tracks, in cells of 0.47 m",
    ),
    Parameter(
        "track_spacing", Part.TRACK, *TRACK_SPACING_LIMITS, 6.0, "m",
        "the gap between the stumps on Stump Tracks, in metres",
    ),
]  # fmt: skip
PARAMETERS = {parameter.name: parameter for parameter in _TABLE}
# Levels have a roughness too, in the same unit as the dial, and it goes higher.
LEVEL_ROUGHNESS = PARAMETERS["roughness"]._replace(part=Part.LEVEL, high=LEVEL_HIGH[0])


def names_of(*parts: Part) -> list[str]:
    return [name for name, parameter in PARAMETERS.items() if parameter.part in parts]


def parameter_named(text: str) -> Parameter:
    """Return the parameter that a user's text names, with the widest bounds that it has on any ground."""
    name = text.strip().lower().replace("-", "_").replace(" ", "_")
    if name not in PARAMETERS:
        hint = suggestion(name, PARAMETERS) or f"; the parameters are {', '.join(PARAMETERS)}"
        raise InputError(f"{text.strip()[:40]!r} is not a parameter of the world{hint}")
    return LEVEL_ROUGHNESS if name == LEVEL_ROUGHNESS.name else PARAMETERS[name]
