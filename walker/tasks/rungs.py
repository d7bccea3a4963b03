"""The rungs up to one hard course. A rung is the same course with smaller obstacles, and rung 1 is the course."""

from dataclasses import replace
from typing import Any

from walker.envs.parameters import PARAMETERS, Parameter, Part
from walker.physics.levels import Level, OnTrail, TerrainSpec, Track
from walker.physics.terrain import GRASS_COURSE, Terrain

# It is not in the table of the world's parameters, because no option sets it: only a teacher does.
RUNG = Parameter("rung", Part.DIALS, 0.1, 1.0, 1.0, "share of full size", "the size of the course's obstacles")
# What a rung multiplies, on each kind of ground.
SIZES: dict[type, tuple[str, ...]] = {
    Terrain: ("roughness", "stump_height", "pit_width", "stair_height"),
    Level: ("roughness", "pit_from", "pit_to", "stump_from", "stump_to", "stair_from", "stair_to"),
    Track: ("height",),
    OnTrail: ("lowest", "highest"),
}


def parameter_of_space(name: str) -> Parameter:
    """Return the parameter that one of a space's names stands for."""
    return RUNG if name == RUNG.name else PARAMETERS[name]


def can_have_rungs(ground: TerrainSpec) -> bool:
    """Return whether this is a single course that is harder than Gymnasium's grass."""
    if isinstance(ground, Track):
        return ground.spacing is not None and (ground.height or 0) > 0
    if isinstance(ground, Terrain | Level):
        return ground.has_obstacles or ground.roughness > GRASS_COURSE.roughness
    return isinstance(ground, OnTrail)


def at_rung(ground: Any, rung: float) -> Any:
    """Return the ground with its obstacles and bumps at this share of their size."""
    sizes = {name: rung * getattr(ground, name) for name in SIZES[type(ground)]}
    return ground._replace(**sizes) if isinstance(ground, Terrain) else replace(ground, **sizes)


def rung_of(ground: Any, top: Any) -> float:
    """Return the rung at which `at_rung` made this ground from `top`."""
    largest = max(SIZES[type(top)], key=lambda name: getattr(top, name))
    return float(getattr(ground, largest) / getattr(top, largest))
