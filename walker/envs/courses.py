"""The two courses, and the terrain and bodies that an environment's keywords ask for."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import gymnasium

from walker.envs.checks import checked_dials, checked_numbers
from walker.errors import InputError
from walker.physics.body import STOCK_LEGS, is_blind, leg_scales
from walker.physics.terrain import Terrain

MAX_DIAL = 3.0
BLIND_WARNING = "these legs are so long that the lidar does not reach the ground"


class Course(NamedTuple):
    env_id: str
    hardcore: bool
    max_steps: int


COURSES = {
    "BipedalWalker-v3": Course("walker/BipedalWalker-v0", False, 1600),
    "BipedalWalkerHardcore-v3": Course("walker/BipedalWalkerHardcore-v0", True, 2000),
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
            kwargs={"hardcore": course.hardcore},
        )


def choose_terrain(
    hardcore: bool, difficulty: float | None = None, dials: Mapping[str, float] | None = None
) -> Terrain:
    """The course sets the difficulty unless one is given, and `dials` override single settings."""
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


def choose_legs(scale_legs: float, legs: Sequence[float] | None) -> tuple[float, ...]:
    scales = leg_scales(
        checked_numbers("scale_legs", scale_legs, ()).item(),
        None if legs is None else checked_numbers("legs", legs, (len(STOCK_LEGS),)).tolist(),
    )
    if is_blind(scales):
        warnings.warn(BLIND_WARNING, stacklevel=3)
    return scales
