"""The playground's sliders, made from the table of parameters, and the range of each that a model trained on."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from walker.config.course import CourseSettings
from walker.envs.courses import COURSES
from walker.envs.parameters import LEVEL_ROUGHNESS, PARAMETERS, SEGMENTS, Parameter, Part, names_of
from walker.physics.body import Disturbances, Physics
from walker.physics.levels import TRACK_HEIGHT_ENDS, TRACK_SPACING_ENDS, Level, Track
from walker.physics.terrain import Terrain
from walker.tasks.course import LEVEL_NUMBERS, TRACK_NUMBERS, Course, course_with, ground_of
from walker.tasks.space import Emphasis, Space, for_training, read_ranges

BODY_COLUMNS = (*SEGMENTS, *Physics._fields, *Disturbances._fields)
Values = dict[str, float]


class Slider(NamedTuple):
    """A parameter's slider. Its value goes into these `columns` of the simulator's row for a body or for a ground."""

    parameter: Parameter
    columns: tuple[int, ...]

    @property
    def key(self) -> str:
        """A name that no other slider has. Two kinds of ground have a roughness."""
        return f"{self.parameter.part.value}-{self.parameter.name}"

    @property
    def label(self) -> str:
        name = self.parameter.name
        return self.parameter.meaning.removeprefix("the ") if name in SEGMENTS else name.replace("_", " ")

    @property
    def unit(self) -> str:
        unit = self.parameter.unit
        return "×" if unit.startswith("times") else unit

    @property
    def step(self) -> float:
        return 1 if self.parameter.is_whole else 0.01


def _in_row(names: list[str], columns: tuple[str, ...]) -> list[Slider]:
    """Return sliders for a row with these `columns`. One that has no column, such as difficulty, works on others."""
    return [Slider(PARAMETERS[name], (columns.index(name),) if name in columns else ()) for name in names]


SLIDERS = {
    **{part: _in_row(names_of(part), BODY_COLUMNS) for part in (Part.LEGS, Part.PHYSICS, Part.DISTURBANCES)},
    Part.DIALS: _in_row(names_of(Part.DIALS), Terrain._fields),
    Part.LEVEL: [
        Slider(LEVEL_ROUGHNESS if name == LEVEL_ROUGHNESS.name else PARAMETERS[name], (column,))
        for column, name in enumerate(LEVEL_NUMBERS)
    ],
    Part.TRACK: [
        Slider(PARAMETERS[name], (first, first + 1))
        for name, first in zip(TRACK_NUMBERS, (TRACK_HEIGHT_ENDS, TRACK_SPACING_ENDS), strict=True)
    ],
}


def body_values(course: Course) -> Values:
    """Return the value of each parameter of the legs, the physics and the disturbances."""
    segments = dict(zip(SEGMENTS, course["legs"], strict=True))
    return segments | {name: course[name] for name in ("scale_legs", *Physics._fields, *Disturbances._fields)}


def _training_values(course: Course, emphasis: Emphasis) -> Values:
    """Return the values on a training's task, by the keys of the sliders that it has."""
    values = {f"{PARAMETERS[name].part.value}-{name}": value for name, value in body_values(course).items()}
    ground = for_training(ground_of(course), course, emphasis)
    if isinstance(ground, Terrain):
        difficulty = COURSES[course["env"]].hardcore if course["difficulty"] is None else course["difficulty"]
        part, numbers = Part.DIALS, ground._asdict() | {"difficulty": float(difficulty)}
    elif isinstance(ground, Level):
        part, numbers = Part.LEVEL, asdict(ground)
    elif isinstance(ground, Track):
        part, numbers = Part.TRACK, {name: course[name] for name in TRACK_NUMBERS}
    else:
        return values
    return values | {f"{part.value}-{name}": value for name, value in numbers.items()}


def trained_ranges(course: CourseSettings, settings: Mapping[str, Any]) -> dict[str, list[float]]:
    """Return the lowest and highest value that a model trained on, by slider. `course` is the one it was saved with."""
    space = Space(vars(course), read_ranges(settings.get("vary")))
    tasks = [course_with(vars(course), space.values(corner)) for corner in (space.low, space.high)]
    low, high = (_training_values(task, Emphasis.of(settings)) for task in tasks)
    return {key: sorted((low[key], high[key])) for key in low}
