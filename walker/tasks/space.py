"""A space of tasks: a range for some of the world's parameters. A curriculum draws the workers' tasks from it."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from walker.envs.courses import LEVEL_ENV
from walker.envs.parameters import MAX_DIAL, SEGMENTS, parameter_named
from walker.errors import InputError
from walker.physics.body import Body, Disturbances, Physics
from walker.physics.levels import (
    ANY_LEVEL,
    LEVEL_HIGH,
    LEVEL_LOW,
    TESTED_HEIGHTS,
    TESTED_SPACINGS,
    VARIED_TRAIL,
    TerrainSpec,
    Track,
)
from walker.physics.terrain import Terrain
from walker.tasks.course import (
    LEVEL_NUMBERS,
    OBSTACLES,
    TRACK_NUMBERS,
    Course,
    body_of,
    check_together,
    course_with,
    ground_of,
    implied_env,
    options_for,
    sets_ground,
)
from walker.tasks.rungs import RUNG, at_rung, parameter_of_space, rung_of

Ranges = dict[str, tuple[float, float]]
ALL_LEVELS: Ranges = dict(zip(LEVEL_NUMBERS, zip(LEVEL_LOW, LEVEL_HIGH, strict=True), strict=True))
TESTED_TRACKS: Ranges = dict(zip(TRACK_NUMBERS, (TESTED_HEIGHTS, TESTED_SPACINGS), strict=True))
SIZE_DIALS = ("stump_height", "pit_width", "stair_height", "stair_count")  # which `difficulty` sets
SAMPLE_SIZE, SAMPLE_SEED = 100, 0  # of a space's fixed sample, which is the same in every run


class Task(NamedTuple):
    """One episode's body and ground.

    `terrain` is a `Terrain`, a `Level` or a `Track`. `tag` is any whole number that the curriculum wants to get back
    with the episode's outcome.
    """

    body: Body
    terrain: Any
    tag: int = 0


class Emphasis(NamedTuple):
    """Multipliers for two dials of the workers' ground, so that they practise more of what makes a walker fall."""

    roughness: float = 1.0
    stump_rate: float = 1.0

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Emphasis":
        """Return the emphasis in a training's settings. Each dial's option is `training_` and the dial's name."""
        return cls(*(settings.get(f"training_{dial}", 1.0) for dial in cls._fields))


NO_EMPHASIS = Emphasis()


def read_range(text: str) -> tuple[str, tuple[float, float]]:
    """Return the parameter's name and the two ends in a text such as `push=0:3`."""
    name, _, span = text.partition("=")
    if span.count(":") != 1:
        raise InputError(f"write NAME=LOW:HIGH, such as scale_legs=0.8:1.3, not {text[:80]!r}")
    parameter = parameter_named(name)
    low, high = map(parameter.checked, span.split(":"))
    if low >= high:
        raise InputError(f"the low end of {parameter.name} must be under its high end, not {low:g}:{high:g}")
    return parameter.name, (low, high)


def read_ranges(texts: Iterable[str] | None) -> Ranges:
    ranges = [read_range(text) for text in texts or ()]
    check_together(name for name, _ in ranges)
    if {name for name, _ in ranges} & set(SEGMENTS) and "scale_legs" in dict(ranges):
        raise InputError("scale_legs multiplies each segment: vary either it or the segments")
    return dict(ranges)


def check_ranges(ranges: Ranges, course: Course) -> None:
    """Raise InputError for a range that this course's kind of ground does not have."""
    for name in ranges:
        if (env := implied_env([name])) and (env != course["env"] or course["terrain_points"]):
            raise InputError(f"{name} can be varied only on {env}, with no other kind of ground")
    if course["env"] != LEVEL_ENV and ranges.get("roughness", (0, 0))[1] > MAX_DIAL:
        raise InputError(f"roughness goes up to {MAX_DIAL:g}, or further with --env {LEVEL_ENV}")


def typical_task(ranges: Ranges, course: Course) -> dict[str, float]:
    """Return the one task that represents a space.

    Each parameter of the ground takes the middle of its range. Any other takes the value in its range that is nearest
    to the course's own. A track's height and spacing are left out, because its env then draws them from the benchmark's
    ranges.
    """

    def typical(name: str, low: float, high: float) -> float:
        if sets_ground([name]):
            return (low + high) / 2
        own: float = course["legs"][SEGMENTS.index(name)] if name in SEGMENTS else course[name]
        return min(max(own, low), high)

    return {name: typical(name, *ends) for name, ends in ranges.items() if name not in TRACK_NUMBERS}


def typical_course(options: Course) -> Course:
    """Return a training's options, with the typical task of their `vary` filled in.

    The defaults and the body's growth are decided for this course.
    """
    changes = options_for(typical_task(read_ranges(options["vary"]), options), options)
    return ChainMap(changes, options)  # type: ignore[arg-type]  # a copy would lose the defaults of open options


class Space:
    """The tasks that a training draws from. A point of the space is an array with a value for each of its `names`.

    `low` and `high` are its corners. It holds what `--vary` names, and whatever the env leaves open: all eight numbers
    of a level that was not given, or a track's height and spacing. `with_rungs`, it also holds the `rung`, which makes
    the course's obstacles smaller.
    """

    def __init__(
        self, course: Course, varied: Ranges, emphasis: Emphasis = NO_EMPHASIS, with_rungs: bool = False
    ) -> None:
        self._course = course
        self._emphasis = emphasis
        ground = ground_of(course)
        left_open: Ranges = {}
        if ground == ANY_LEVEL:
            left_open = ALL_LEVELS
        elif isinstance(ground, Track):
            left_open = {name: ends for name, ends in TESTED_TRACKS.items() if course[name] is None}
        self.ranges = left_open | varied | ({RUNG.name: (RUNG.low, RUNG.high)} if with_rungs else {})
        self._top_rung = for_training(ground, course, emphasis)
        self.names = tuple(self.ranges)
        self.low, self.high = np.array(list(self.ranges.values()), float).reshape(-1, 2).T
        self._is_whole = np.array([parameter_of_space(name).is_whole for name in self.names], bool)

    def check(self) -> None:
        """Raise InputError if some task of the space could not be given as options."""
        for corner in (self.low, self.high):
            self.task(corner)
        if "difficulty" in self.names and not self._dials_of_difficulty():
            raise InputError(
                "difficulty would change nothing, because every obstacle size that it sets is also given or varied"
            )

    def point_at(self, position: ArrayLike) -> np.ndarray:
        """Return the points at these positions. A position runs from 0 at a parameter's `low` to 1 at its `high`.

        For a parameter that is a whole number, each value gets an equal part of that range.
        """
        point = self.low + np.asarray(position) * (self.high - self.low + self._is_whole)
        return np.asarray(np.minimum(np.where(self._is_whole, np.floor(point), point), self.high))

    def position_of(self, point: ArrayLike) -> np.ndarray:
        """Return where points lie, from 0 to 1 in each parameter. A whole number lies in the middle of its share."""
        return np.asarray((np.asarray(point) - self.low + self._is_whole / 2) / (self.high - self.low + self._is_whole))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Return a uniform draw from the space."""
        return self.point_at(rng.random(len(self.names)))

    def values(self, point: ArrayLike) -> dict[str, float]:
        """Return a point by its parameters' names. A value outside its range is moved to the nearer end."""
        numbers = np.asarray(point, float)
        if numbers.shape != self.low.shape or not np.isfinite(numbers).all():
            raise ValueError(f"a point needs one finite number for each of {self.names}, not {point!r:.80}")
        inside = numbers.clip(self.low, self.high).tolist()
        return {
            name: round(value) if is_whole else value
            for name, value, is_whole in zip(self.names, inside, self._is_whole, strict=True)
        }

    def task(self, point: ArrayLike | Mapping[str, float], tag: int = 0) -> Task:
        """Return the task at a point, which may also be given as a dict by name."""
        if isinstance(point, Mapping):
            point = [point[name] for name in self.names]
        values = self.values(point)
        rung = values.pop(RUNG.name, None)
        course = course_with(self._course, values)
        ground = for_training(ground_of(course), course, self._emphasis)
        return Task(body_of(course), ground if rung is None else at_rung(ground, rung), tag)

    def point(self, task: Task) -> np.ndarray:
        """Return the point at which a task lies. A number that its kind of ground does not have is NaN."""
        return np.array([self._value_in(task, name) for name in self.names], float)

    def _value_in(self, task: Task, name: str) -> float | None:
        body, ground = task.body, task.terrain
        if name == RUNG.name:
            return rung_of(ground, self._top_rung)
        if name == "scale_legs":
            return float(body.legs[0] / self._course["legs"][0])
        if name in SEGMENTS:
            return float(body.legs[SEGMENTS.index(name)] / self._course["scale_legs"])
        if name in Physics._fields or name in Disturbances._fields:
            return float(getattr(body.physics if name in Physics._fields else body.disturbances, name))
        if name == "difficulty":
            name = self._dials_of_difficulty()[0]
        return getattr(ground, f"{name}_to" if name in OBSTACLES else name.removeprefix("track_"), None)

    def _dials_of_difficulty(self) -> list[str]:
        return [name for name in SIZE_DIALS if self._course[name] is None and name not in self.names]

    def sample(self) -> list[dict[str, float]]:
        """Return a fixed, even sample of the space: a grid for up to two parameters, and else a Latin hypercube."""
        if len(self.names) <= 2:
            count = round(SAMPLE_SIZE ** (1 / len(self.names)))
            positions = np.array(list(product((np.arange(count) + 0.5) / count, repeat=len(self.names))))
        else:
            rng = np.random.default_rng(SAMPLE_SEED)
            positions = np.stack([rng.permutation(SAMPLE_SIZE) + 0.5 for _ in self.names], axis=1) / SAMPLE_SIZE
        points = dict.fromkeys(map(tuple, self.point_at(positions).round(6)))  # whole numbers repeat
        return [self.values(point) for point in points]


def for_training(ground: TerrainSpec, course: Course, emphasis: Emphasis) -> TerrainSpec:
    """Return the ground that the workers walk, which is harder or more varied than the tester's."""
    if isinstance(ground, Terrain):
        dials = {dial: min(getattr(ground, dial) * factor, MAX_DIAL) for dial, factor in emphasis._asdict().items()}
        return ground._replace(**dials)
    return VARIED_TRAIL if course["terrain_points"] else ground
