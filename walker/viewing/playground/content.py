"""All that the playground's scripts are told. They keep no offset, size or measurement of the simulator's."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from walker.agent.numpy_actor import NumpyActor
from walker.config.course import CourseSettings
from walker.envs.courses import COURSES, GRASS_ENV, HARDCORE_ENV, LEVEL_ENV, OBSTACLE_DIALS, TRACK_ENV
from walker.envs.parameters import Part
from walker.envs.profiles import MAX_RELIEF
from walker.learning.network import network_of
from walker.physics import body, hull, levels, rules, sensors, state, terrain, trail
from walker.physics.batch import terrain_rows
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.rng import rng_key
from walker.physics.wasm.binary import module_code
from walker.physics.wasm.memory import MEMORY, layout_of
from walker.runs.models import Model, course_for
from walker.support.program import command
from walker.tasks.course import GROUND_OPTIONS
from walker.tasks.space import SIZE_DIALS
from walker.viewing.playground.sliders import SLIDERS, body_values, trained_ranges

DRAWS_PER_EPISODE = 4096  # episode n takes its random numbers from n times this on; laying a course takes far fewer
# Each env's name on the page, and the part whose sliders change its ground.
GROUNDS = {
    GRASS_ENV: ("Grass", Part.DIALS),
    HARDCORE_ENV: ("Hardcore", Part.DIALS),
    LEVEL_ENV: ("Levels", Part.LEVEL),
    TRACK_ENV: ("Stump Tracks", Part.TRACK),
}
# The buttons that invite a try. Each changes the body's parameters, or gives other ground.
SUGGESTIONS: dict[str, dict[str, Any]] = {
    "Moon": {"body": {"gravity": 0.17}},
    "Ice": {"body": {"friction": 0.2}},
    "Gusts": {"body": {"push": 3}},
    "Backpack": {"body": {"hull_density": 1.4}},
    "Giant": {"body": {"scale_legs": 1.25}},
    "Hills": {"ground": {"env": GRASS_ENV, "options": {"roughness": 3}}},
    "Staircase": {"ground": {"env": GRASS_ENV, "options": {"stair_height": 0.5, "stair_count": 2, "stair_rate": 3}}},
    "Pits": {"ground": {"env": GRASS_ENV, "options": {"pit_width": 0.7, "pit_rate": 3}}},
}
COLOURS = ("#8557e6", "#ee7d22", "#1b9bd8", "#e0457b", "#0fa38c", "#c9a100", "#a8674a", "#5b6ee1", "#7f8b99")


class Entrant(NamedTuple):
    """A model on the page. `argument` names it in a command, and `course` is the one on which the page opens."""

    label: str
    argument: str
    model: Model
    course: CourseSettings


def as_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _packed(value: Any) -> Any:
    """Return a network's parts with each array as the text of its bytes, which is exact and short."""
    if isinstance(value, np.ndarray):
        return as_base64(value.astype("<f4").tobytes())
    if isinstance(value, dict):
        return {name: _packed(each) for name, each in value.items()}
    return [_packed(each) for each in value] if isinstance(value, list | tuple) else value


def _ground(course: CourseSettings) -> dict[str, Any]:
    """Return a course's ground: its env, the options that change that, and the user's own trail if there is one."""
    if course.trail is not None:
        tables = {name: course.trail.tables[name].tolist() for name in state.TRAIL.names or ()}
        return {"env": course.env, "options": {}, "trail": {"points": course.terrain_points, "tables": tables}}
    return {"env": course.env, "options": course.model_dump(include=set(GROUND_OPTIONS), exclude_none=True)}


def _walker(entrant: Entrant, colour: str) -> dict[str, Any]:
    saved = course_for(entrant.model, {})
    return {
        "name": entrant.label,
        "colour": colour,
        "argument": entrant.argument,
        "network": _packed(NumpyActor(network_of(entrant.model)).parts()),
        "body": body_values(vars(entrant.course)),
        "saved": {"body": body_values(vars(saved)), "ground": _ground(saved)},
        "trained": trained_ranges(saved, entrant.model.settings),
    }


def _constants() -> dict[str, Any]:
    """Return the simulator's constants, under the names that they have in Python."""
    wanted = {
        state: "HULL OBSERVATION_SIZE BODY_WIDTH POINTS STATUS POSITION EPISODE_RETURN EPISODE_STEPS TRUE_OBSERVATION "
        "FOOT_FLAGS",
        rules: "RUNNING TIMED_OUT",
        hull: "CORNERS CENTRE_X CENTRE_Y",
        sensors: "LIDAR RAY_X RAY_Y",
        terrain: "BASE_HEIGHT START_PAD START_X FINISH_X",
        trail: "CELL_WIDTH COURSE_ROOM STEEPEST_SLOPE",
    }
    values = {name: getattr(module, name) for module, names in wanted.items() for name in names.split()}
    constants = {name: np.asarray(value).tolist() for name, value in values.items()}
    return constants | {
        "ENDINGS": {status: name.replace("_", " ") for status, name in rules.ENDINGS.items()},
        "STEPS_PER_SECOND": STEPS_PER_SECOND,
        "LARGEST_PUSH": body.LARGEST_DISTURBANCES.push,
        "MAX_RELIEF": MAX_RELIEF,
        "DRAWS_PER_EPISODE": DRAWS_PER_EPISODE,
        "OBSTACLE_DIALS": OBSTACLE_DIALS,
        "SIZE_DIALS": SIZE_DIALS,
    }


def _terrain_rows() -> dict[str, list[float]]:
    """Return a row of each kind of ground, for the sliders' values to be written into."""
    examples = {
        Part.DIALS.value: terrain.GRASS_COURSE,
        Part.LEVEL.value: levels.Level(*levels.LEVEL_LOW),
        Part.TRACK.value: levels.ANY_TRACK,
        "anyLevel": levels.ANY_LEVEL,
        "trail": levels.EXACT_TRAIL,
    }
    return {name: terrain_rows(np.asarray(ground)).tolist() for name, ground in examples.items()}


def page_content(entrants: Sequence[Entrant], seed: int) -> dict[str, Any]:
    """Return the page's data, as plain values. The simulator is compiled first, if it has not been."""
    return {
        "simulator": {"module": as_base64(module_code().read()), "size": MEMORY.itemsize, "layout": layout_of(MEMORY)},
        "constants": _constants(),
        "terrainRows": _terrain_rows(),
        "courses": {
            env: {"part": part.value, "hardcore": COURSES[env].hardcore, "maxSteps": COURSES[env].max_steps}
            for env, (_, part) in GROUNDS.items()
        },
        "parameters": [
            each.parameter._asdict() | {"part": part.value, "key": each.key, "step": each.step, "columns": each.columns}
            for part, sliders in SLIDERS.items()
            for each in sliders
        ],
        "suggestions": SUGGESTIONS,
        "program": command(""),
        "randomKey": rng_key(seed).tolist(),
        "ground": _ground(entrants[0].course),
        "walkers": [_walker(entrant, colour) for entrant, colour in zip(entrants, COLOURS, strict=False)],
    }
