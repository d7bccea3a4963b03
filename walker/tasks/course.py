"""A course, as a mapping of options: the body and ground that it describes, and how a task changes it.

A task maps names of the world's parameters to values. One from a suite may also name a whole `env` or `level`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from walker.envs.courses import COURSES, LEVEL_ENV, TRACK_ENV, choose_ground
from walker.envs.parameters import GROUND_PARTS, PARAMETERS, SEGMENTS, Part, names_of
from walker.errors import InputError
from walker.physics.body import Body, Disturbances, Physics, leg_scales
from walker.physics.levels import Level, TerrainSpec
from walker.physics.terrain import Terrain
from walker.physics.trail import Trail

Course = Mapping[str, Any]
Values = Mapping[str, Any]

TRACK_NUMBERS = tuple(names_of(Part.TRACK))
LEVEL_NUMBERS = tuple(field.name for field in fields(Level))
OBSTACLES = ("pit", "stump", "stair")  # each sets both ends of its kind
# The options that change an env's ground, and the names that belong to only one env.
GROUND_OPTIONS = (*names_of(Part.DIALS), "level", *TRACK_NUMBERS, "terrain_points")
IMPLIED_ENVS = dict.fromkeys(("level", *names_of(Part.LEVEL)), LEVEL_ENV) | dict.fromkeys(TRACK_NUMBERS, TRACK_ENV)
NO_GROUND = dict.fromkeys(GROUND_OPTIONS)


def body_of(course: Course) -> Body:
    physics = Physics(*(course[name] for name in Physics._fields))
    disturbances = Disturbances(*(course[name] for name in Disturbances._fields))
    return Body(leg_scales(course["scale_legs"], course["legs"]), physics, disturbances)


def ground_of(course: Course) -> TerrainSpec:
    """Return the ground that these options describe. Raise InputError if they contradict each other."""
    env = COURSES[course["env"]]
    dials = {name: course[name] for name in Terrain._fields if course[name] is not None}
    on_trail = bool(course["terrain_points"])
    track = {name: course[name] for name in TRACK_NUMBERS}
    return choose_ground(
        env.hardcore, course["difficulty"], dials, env.level_space, course["level"], on_trail, env.stump_tracks, track
    )


def env_keywords_of(course: Course) -> dict[str, Any]:
    """Return the keywords for `gymnasium.make` and `gymnasium.make_vec`."""
    body, ground = body_of(course), ground_of(course)
    keywords = {"id": COURSES[course["env"]].env_id, "legs": body.legs}
    keywords |= body.physics._asdict() | body.disturbances._asdict()
    if isinstance(ground, Terrain):
        return keywords | {"terrain": ground._asdict()}
    if course["terrain_points"]:
        return keywords | {"terrain": Trail(course["terrain_points"])}
    return keywords | {name: course[name] for name in GROUND_OPTIONS if IMPLIED_ENVS.get(name) == course["env"]}


def implied_env(names: Iterable[str]) -> str | None:
    """Return the env that these options or parameters belong to, if any does."""
    return next((IMPLIED_ENVS[name] for name in names if name in IMPLIED_ENVS), None)


def check_together(names: Iterable[str]) -> None:
    """Raise InputError if one task cannot have all of these parameters."""
    names = list(names)
    by_env = {IMPLIED_ENVS[name]: name for name in names if name in IMPLIED_ENVS}
    if len(by_env) > 1:
        raise InputError(f"{' and '.join(by_env.values())} belong to different kinds of ground: give one or the other")
    check_distinct(names)


def check_distinct(names: Iterable[str]) -> None:
    """Raise InputError if two of these parameters would set the same number."""
    names = list(names)
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is named twice")
        kind = name.removesuffix("_from").removesuffix("_to")
        if kind != name and kind in names:
            raise InputError(f"{kind} sets {name} too: give one or the other")


def sets_ground(names: Iterable[str]) -> bool:
    """Return whether any of these names changes the ground.

    A suite's `env` and `level` do, although they are not in the table of parameters.
    """
    return any(name not in PARAMETERS or PARAMETERS[name].part in GROUND_PARTS for name in names)


def _level_with(level: Iterable[float] | None, task: Values) -> tuple[float, ...]:
    """Return a level with a task's numbers in it. The others are those of `level`, or else the stock ones."""
    stock = [PARAMETERS[name].stock for name in LEVEL_NUMBERS]
    numbers = dict(zip(LEVEL_NUMBERS, level or stock, strict=True))
    for name, value in task.items():
        ends = (f"{name}_from", f"{name}_to") if name in OBSTACLES else (name,)
        numbers |= dict.fromkeys(ends, float(value))
    return tuple(numbers.values())


def options_for(task: Values, course: Course) -> dict[str, Any]:
    """Return the options that turn a course into a task. Ground that belongs to another env is dropped."""
    env = task.get("env") or implied_env(task) or course["env"]
    is_elsewhere = "env" in task or env != course["env"] or (implied_env(task) and course["terrain_points"])
    options: dict[str, Any] = NO_GROUND | {"env": env} if is_elsewhere else {}
    on_level = (*LEVEL_NUMBERS, *OBSTACLES) if env == LEVEL_ENV else ()
    if level_numbers := {name: value for name, value in task.items() if name in on_level}:
        options["level"] = _level_with(options.get("level", course["level"]), level_numbers)
    if task.keys() & SEGMENTS:
        options["legs"] = tuple(task.get(name, scale) for name, scale in zip(SEGMENTS, course["legs"], strict=True))
    return options | {name: value for name, value in task.items() if name not in (*level_numbers, *SEGMENTS)}


def course_with(course: Course, task: Values) -> dict[str, Any]:
    """Return the course on which a task is played."""
    return {**course, **options_for(task, course)}
