"""The settings of the walker's body, physics, disturbances and ground. Training, `eval` and `play` share them."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

from walker.config.fields import Choice, Kind, Number, Several, option
from walker.config.origins import COMPUTED, Decision
from walker.config.settings import Settings
from walker.envs.checks import checked_level
from walker.envs.courses import BLIND_WARNING, COURSES, LEVEL_ENV, TRACK_ENV
from walker.envs.parameters import PARAMETERS, Part
from walker.envs.profiles import MAX_POINTS, Points, checked_profile, cut_warning, describe, length_text
from walker.physics.body import STOCK_LEGS, Body, Disturbances, Physics, is_blind
from walker.physics.levels import ANY_LEVEL, LEVEL_HIGH, LEVEL_LOW, LEVEL_NAMES, TerrainSpec, Track
from walker.physics.trail import Trail
from walker.tasks.course import GROUND_OPTIONS, NO_GROUND, body_of, env_keywords_of, ground_of, implied_env
from walker.tasks.space import read_ranges

BODY, GROUND = "body", "terrain"
HEADINGS = {Part.LEGS: BODY, Part.PHYSICS: "physics", Part.DISTURBANCES: "disturbances"}
MAX_SEED = 2**32 - 1


def kind_of_parameter(name: str) -> Number:
    return Number(PARAMETERS[name].low, PARAMETERS[name].high, PARAMETERS[name].is_whole)


def _parameter(name: str, more_help: str = "") -> Any:
    """Return the option for one of the world's parameters.

    A parameter of the ground has no default here, because the env decides its value.
    """
    parameter = PARAMETERS[name]
    default = parameter.stock if parameter.part in HEADINGS else None
    return option(default, kind_of_parameter(name), HEADINGS.get(parameter.part, GROUND), parameter.meaning + more_help)


SCALE, MULTIPLIER, DIAL = map(kind_of_parameter, ("scale_legs", "torque", "difficulty"))


class LevelNumbers(Several):
    def __init__(self) -> None:
        super().__init__(Number(0, max(LEVEL_HIGH)), len(LEVEL_NAMES), len(LEVEL_NAMES))

    def read(self, value: Any) -> tuple[float, ...]:
        return checked_level(super().read(value))

    def describe(self) -> str:
        lowest, highest = (" ".join(f"{number:g}" for number in ends) for ends in (LEVEL_LOW, LEVEL_HIGH))
        return f"{len(LEVEL_NAMES)} numbers, from {lowest} at the lowest to {highest} at the highest"


class Profile(Kind):
    """Reads a height profile, given as a CSV file's path or as points.

    Only the points are saved, so a run still works after the file has been deleted.
    """

    def read(self, value: Any) -> Points:
        return checked_profile(value)

    def describe(self) -> str:
        return f"a CSV file with the columns distance (or x) and height, in metres; up to {MAX_POINTS:,} points"


class CourseSettings(Settings):
    """A body, its physics and disturbances, and its ground. The option `terrain` is the field `terrain_points`."""

    scale_legs: float = _parameter("scale_legs")
    legs: tuple[float, ...] = option(
        STOCK_LEGS, Several(SCALE, 8, 8), BODY,
        "the size of each leg segment, as multiples of the stock size: the width and then the length of the first "
        "thigh, the first shin, the second thigh and the second shin. --scale_legs multiplies all eight",
    )  # fmt: skip
    torque: float = _parameter("torque")
    motor_speed: float = _parameter("motor_speed")
    leg_density: float = _parameter("leg_density")
    hull_density: float = _parameter("hull_density")
    friction: float = _parameter("friction")
    gravity: float = _parameter("gravity")
    push: float = _parameter("push")
    sensor_noise: float = _parameter("sensor_noise")
    action_delay: int = _parameter("action_delay")
    env: str = option("BipedalWalker-v3", Choice(*COURSES), GROUND, "the environment to walk in")
    difficulty: float | None = _parameter("difficulty")
    roughness: float | None = _parameter("roughness")
    stump_height: float | None = _parameter("stump_height")
    pit_width: float | None = _parameter("pit_width")
    stair_height: float | None = _parameter("stair_height")
    stair_count: float | None = _parameter("stair_count")
    stump_rate: float | None = _parameter("stump_rate")
    pit_rate: float | None = _parameter("pit_rate")
    stair_rate: float | None = _parameter("stair_rate")
    level: tuple[float, ...] | None = option(
        None, LevelNumbers(), GROUND,
        "one generated obstacle course, given as the eight numbers R P1 P2 S1 S2 H1 H2 N. R multiplies the roughness "
        "of the grass. Pits are P1 to P2 cells wide, stumps are S1 to S2 cells high, and stairs rise by H1 to H2 "
        f"cells; a cell is 0.47 m. A flight has fewer than N stairs. This implies --env {LEVEL_ENV}, which otherwise "
        "draws a new level for each episode",
    )  # fmt: skip
    track_height: float | None = _parameter(
        "track_height", f". It implies --env {TRACK_ENV} (default: each episode draws from 0 to 3)"
    )
    track_spacing: float | None = _parameter(
        "track_spacing", f". It implies --env {TRACK_ENV} (default: each episode draws from 0 to 6)"
    )
    terrain_points: Points | None = option(
        None, Profile(), GROUND, "your own ground: a CSV file of distances and heights"
    )

    @classmethod
    def decide(cls, decided: Decision) -> None:
        decided.offer(COMPUTED, with_implied_env(decided))

    @property
    def leg_scales(self) -> tuple[float, ...]:
        return self.walker_body.legs

    @property
    def physics(self) -> Physics:
        return self.walker_body.physics

    @property
    def disturbances(self) -> Disturbances:
        return self.walker_body.disturbances

    @property
    def walker_body(self) -> Body:
        """The legs, physics and disturbances in force. It is not named `body`, which is an option of `evolve`."""
        return body_of(vars(self))

    @property
    def terrain(self) -> TerrainSpec:
        return ground_of(vars(self))

    @property
    def trail(self) -> Trail | None:
        """The user's own ground, as the simulators take it."""
        return None if self.terrain_points is None else Trail(self.terrain_points)

    def changed_ground(self) -> dict[str, Any]:
        """Return the options that set this ground apart from the env's own. It is empty if the two are the same."""
        if self.terrain_points:
            return {"terrain": f"own profile, {length_text(self.terrain_points)}"}
        if self.terrain == ground_of(NO_GROUND | {"env": self.env}):
            return {}
        return self.model_dump(mode="json", include=set(GROUND_OPTIONS), exclude_none=True)

    def notes(self) -> list[str]:
        """Return what the user should be told about this body and ground before any work starts."""
        return ([f"Warning: {BLIND_WARNING}."] if is_blind(self.leg_scales) else []) + self.trail_notes()

    def trail_notes(self) -> list[str]:
        """Return what the course makes of the user's own ground, if there is one."""
        trail = self.trail
        if trail is None:
            return []
        warning = cut_warning(trail)
        return [describe(trail)] + ([f"Warning: {warning}."] if warning else [])

    def check(self) -> None:
        body_of(vars(self))
        ground_of(vars(self))

    def env_keywords(self) -> dict[str, Any]:
        """Return the keywords for `gymnasium.make` and `gymnasium.make_vec`."""
        return env_keywords_of(vars(self))

    @property
    def test_tasks(self) -> list[dict[str, Any]]:
        """The tasks that a test plays in turn. There are none if it plays only this course."""
        return []

    @property
    def tests_several_tasks(self) -> bool:
        """Whether the episodes of a test have different tasks. If they do, it also reports the share mastered."""
        ground = self.terrain
        return bool(self.test_tasks) or ground == ANY_LEVEL or (isinstance(ground, Track) and None in astuple(ground))


def with_implied_env(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options, with `env` added where the others imply one.

    Giving or varying a number of a level, or of a track, implies that env. An env that was given is kept.
    """
    names = [name for name, value in values.items() if value is not None]
    env = implied_env([*names, *read_ranges(values.get("vary"))])
    return {**values, "env": env} if env and values.get("env") is None else dict(values)


def course_of(saved: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return a model's `saved` body and course, overridden by the options in `given`.

    All of the saved ground is dropped if the user gives an env or a terrain file, or gives or varies the difficulty. An
    option that only implies the saved env drops nothing. So a track's height can change while its spacing stays.
    """
    kept = {name: value for name, value in saved.items() if name in CourseSettings.model_fields}
    is_replaced = bool({*given, *read_ranges(given.get("vary"))} & {"env", "difficulty", "terrain_points"})
    given = with_implied_env(given)
    if "env" in given and (given["env"] != kept.get("env") or kept.get("terrain_points")):
        is_replaced = True
    if is_replaced:
        kept = {name: value for name, value in kept.items() if name not in GROUND_OPTIONS}
    if "legs" in given:
        kept.pop("scale_legs", None)
    return kept | given
