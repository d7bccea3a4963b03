"""The courses, and the terrain and bodies that an environment's keywords ask for."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium

from walker.envs.checks import checked_dials, checked_level, checked_numbers, checked_within
from walker.envs.parameters import MAX_DIAL, PARAMETERS, Part, names_of
from walker.envs.profiles import checked_profile, cut_warning
from walker.errors import InputError
from walker.physics.body import (
    LARGEST_DISTURBANCES,
    LARGEST_MULTIPLIER,
    SMALLEST_MULTIPLIER,
    STOCK_LEGS,
    Disturbances,
    Physics,
    is_blind,
    leg_scales,
)
from walker.physics.levels import (
    ANY_LEVEL,
    EXACT_TRAIL,
    Level,
    TerrainSpec,
    Track,
)
from walker.physics.terrain import Terrain
from walker.physics.trail import Trail

TRACK_LIMITS = {name: (PARAMETERS[name].low, PARAMETERS[name].high) for name in names_of(Part.TRACK)}
OBSTACLE_DIALS = (
    ("stump_height", "stump_rate"),
    ("pit_width", "pit_rate"),
    ("stair_height", "stair_count", "stair_rate"),
)
BLIND_WARNING = "these legs are so long that the lidar does not reach the ground"


class Course(NamedTuple):
    env_id: str
    hardcore: bool
    max_steps: int
    level_space: bool = False
    stump_tracks: bool = False


GRASS_ENV, HARDCORE_ENV, LEVEL_ENV = "BipedalWalker-v3", "BipedalWalkerHardcore-v3", "BipedalWalkerLevel-v0"
TRACK_ENV = "StumpTracks-v0"
COURSES = {
    GRASS_ENV: Course("walker/BipedalWalker-v0", False, 1600),
    HARDCORE_ENV: Course("walker/BipedalWalkerHardcore-v0", True, 2000),
    LEVEL_ENV: Course(f"walker/{LEVEL_ENV}", True, 2000, level_space=True),
    TRACK_ENV: Course(f"walker/{TRACK_ENV}", True, 2000, stump_tracks=True),
}
SOLVED_SCORE, SOLVED_EPISODES = 300.0, 100


def register_envs() -> None:
    for course in COURSES.values():
        spaces = {name: True for name in ("level_space", "stump_tracks") if getattr(course, name)}
        gymnasium.register(
            course.env_id,
            entry_point="walker.envs.box2d_walker:Box2DWalker",
            vector_entry_point="walker.envs.vector:WalkerVectorEnv",
            max_episode_steps=course.max_steps,
            reward_threshold=SOLVED_SCORE,
            kwargs={"hardcore": course.hardcore} | spaces,
        )


def choose_terrain(
    hardcore: bool, difficulty: float | None = None, dials: Mapping[str, float] | None = None
) -> Terrain:
    """Return the dials in force. The course sets the difficulty unless one is given, and `dials` override it."""
    dials = checked_dials(dials)
    difficulty = float(hardcore) if difficulty is None else difficulty
    for name, value in {"difficulty": difficulty, **dials}.items():
        checked_within(name, value, 0, MAX_DIAL)
    terrain = Terrain.at(float(difficulty))
    # On grass, naming an obstacle's size or its rate is enough to bring that obstacle in.
    for kind in OBSTACLE_DIALS:
        if difficulty == 0 and dials.keys() & set(kind):
            terrain = terrain._replace(**dict.fromkeys(kind, 1.0))
    return terrain._replace(**{name: float(value) for name, value in dials.items()})


def choose_trail(terrain: Any) -> tuple[Any, Trail | None]:
    """Return the dials and the trail that an env's `terrain` keyword asks for. At least one of them is None."""
    if terrain is None or isinstance(terrain, Mapping):
        return terrain, None
    if isinstance(terrain, Trail):
        return None, terrain
    trail = Trail(checked_profile(terrain))
    if warning := cut_warning(trail):
        warnings.warn(warning, stacklevel=3)
    return None, trail


def choose_ground(
    hardcore: bool,
    difficulty: float | None = None,
    dials: Mapping[str, float] | None = None,
    level_space: bool = False,
    level: Sequence[float] | None = None,
    on_trail: bool = False,
    stump_tracks: bool = False,
    track: Mapping[str, float | None] | None = None,
) -> TerrainSpec:
    """Return the ground: a trail on any course, and else the course's own dials, level or track.

    `track` holds `track_height` and `track_spacing`, of which either may be None or missing.
    """
    track = {name: value for name, value in (track or {}).items() if value is not None}
    given = [name for name, value in (("difficulty", difficulty), ("level", level)) if value is not None]
    given += [*checked_dials(dials), *track]
    if on_trail:
        if given:
            raise InputError(f"{given[0]} does not apply to ground from a terrain file: give one or the other")
        return EXACT_TRAIL
    if level_space and stump_tracks:
        raise InputError("level_space and stump_tracks are two kinds of ground: give one or the other")
    if level_space:
        _refuse_others(given, ["level"], LEVEL_ENV)
        return ANY_LEVEL if level is None else Level(*checked_level(level))
    if stump_tracks:
        _refuse_others(given, list(TRACK_LIMITS), TRACK_ENV)
        checked = {name: checked_within(name, value, *TRACK_LIMITS[name]) for name, value in track.items()}
        return Track(checked.get("track_height"), checked.get("track_spacing"))
    if level is not None:
        raise InputError(f"level needs the env {LEVEL_ENV}")
    if track:
        raise InputError(f"{next(iter(track))} needs the env {TRACK_ENV}")
    return choose_terrain(hardcore, difficulty, dials)


def _refuse_others(given: Sequence[str], own: Sequence[str], env: str) -> None:
    """Raise InputError if a setting of the ground was given that is not one of this env's own."""
    for name in given:
        if name not in own:
            raise InputError(
                f"{name} does not apply to {env}, whose ground is set by {' and '.join(own)}; name another env"
            )


def choose_physics(multipliers: Mapping[str, Any]) -> Physics:
    limits = SMALLEST_MULTIPLIER, LARGEST_MULTIPLIER
    return Physics(**{name: checked_within(name, value, *limits) for name, value in multipliers.items()})


def choose_disturbances(given: Mapping[str, Any]) -> Disturbances:
    values = Disturbances(**given)._asdict()
    push, sensor_noise, delay = (
        checked_within(name, values[name], 0, largest) for name, largest in LARGEST_DISTURBANCES._asdict().items()
    )
    if not delay.is_integer():
        raise InputError(f"action_delay must be a whole number of steps, not {delay:g}")
    return Disturbances(push, sensor_noise, int(delay))


def choose_legs(scale_legs: float, legs: Sequence[float] | None) -> tuple[float, ...]:
    scales = leg_scales(
        checked_numbers("scale_legs", scale_legs, ()).item(),
        None if legs is None else checked_numbers("legs", legs, (len(STOCK_LEGS),)).tolist(),
    )
    if is_blind(scales):
        warnings.warn(BLIND_WARNING, stacklevel=3)
    return scales
