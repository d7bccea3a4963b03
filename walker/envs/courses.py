"""The courses, and the terrain and bodies that an environment's keywords ask for."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium

from walker.envs.checks import checked_dials, checked_level, checked_numbers
from walker.envs.profiles import checked_profile, cut_warning
from walker.errors import InputError
from walker.physics.body import LARGEST_MULTIPLIER, SMALLEST_MULTIPLIER, STOCK_LEGS, Physics, is_blind, leg_scales
from walker.physics.levels import ANY_LEVEL, EXACT_TRAIL, Level, TerrainSpec
from walker.physics.terrain import Terrain
from walker.physics.trail import Trail

MAX_DIAL = 3.0
BLIND_WARNING = "these legs are so long that the lidar does not reach the ground"


class Course(NamedTuple):
    env_id: str
    hardcore: bool
    max_steps: int
    level_space: bool = False


GRASS_ENV, HARDCORE_ENV, LEVEL_ENV = "BipedalWalker-v3", "BipedalWalkerHardcore-v3", "BipedalWalkerLevel-v0"
COURSES = {
    GRASS_ENV: Course("walker/BipedalWalker-v0", False, 1600),
    HARDCORE_ENV: Course("walker/BipedalWalkerHardcore-v0", True, 2000),
    LEVEL_ENV: Course(f"walker/{LEVEL_ENV}", True, 2000, level_space=True),
}
SOLVED_SCORE, SOLVED_EPISODES = 300.0, 100


def register_envs() -> None:
    for course in COURSES.values():
        gymnasium.register(
            course.env_id,
            entry_point="walker.envs.box2d_walker:Box2DWalker",
            vector_entry_point="walker.envs.vector:WalkerVectorEnv",
            max_episode_steps=course.max_steps,
            reward_threshold=SOLVED_SCORE,
            kwargs={"hardcore": course.hardcore} | ({"level_space": True} if course.level_space else {}),
        )


def choose_terrain(
    hardcore: bool, difficulty: float | None = None, dials: Mapping[str, float] | None = None
) -> Terrain:
    """Return the dials in force. The course sets the difficulty unless one is given, and `dials` override it."""
    dials = checked_dials(dials)
    difficulty = float(hardcore) if difficulty is None else difficulty
    for name, value in {"difficulty": difficulty, **dials}.items():
        if not 0 <= checked_numbers(name, value, ()) <= MAX_DIAL:
            raise InputError(f"{name} must be from 0 to {MAX_DIAL:g}, not {value}")
    terrain = Terrain.at(float(difficulty))
    # On grass, naming an obstacle's size or its rate is enough to bring that obstacle in.
    for kind in (
        ("stump_height", "stump_rate"),
        ("pit_width", "pit_rate"),
        ("stair_height", "stair_count", "stair_rate"),
    ):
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
    difficulty: float | None,
    dials: Mapping[str, float] | None,
    level_space: bool,
    level: Sequence[float] | None,
    on_trail: bool = False,
) -> TerrainSpec:
    """Return the ground: a trail on any course; else dials on Gymnasium's two, and levels on the third."""
    given = [name for name, value in (("difficulty", difficulty), ("level", level)) if value is not None]
    given += checked_dials(dials)
    if on_trail:
        if given:
            raise InputError(f"{given[0]} does not apply to ground from a terrain file: give one or the other")
        return EXACT_TRAIL
    if not level_space:
        if level is not None:
            raise InputError(f"level needs the env {LEVEL_ENV}")
        return choose_terrain(hardcore, difficulty, dials)
    if misplaced := [name for name in given if name != "level"]:
        raise InputError(
            f"{misplaced[0]} does not apply to {LEVEL_ENV}, whose ground is set by level; name another env"
        )
    return ANY_LEVEL if level is None else Level(*checked_level(level))


def choose_physics(multipliers: Mapping[str, Any]) -> Physics:
    """Return the multipliers as Python's floats, since NumPy's would change the reward's precision."""
    for name, value in multipliers.items():
        if not SMALLEST_MULTIPLIER <= checked_numbers(name, value, ()) <= LARGEST_MULTIPLIER:
            raise InputError(f"{name} must be from {SMALLEST_MULTIPLIER:g} to {LARGEST_MULTIPLIER:g}, not {value}")
    return Physics(**{name: float(value) for name, value in multipliers.items()})


def choose_legs(scale_legs: float, legs: Sequence[float] | None) -> tuple[float, ...]:
    scales = leg_scales(
        checked_numbers("scale_legs", scale_legs, ()).item(),
        None if legs is None else checked_numbers("legs", legs, (len(STOCK_LEGS),)).tolist(),
    )
    if is_blind(scales):
        warnings.warn(BLIND_WARNING, stacklevel=3)
    return scales
