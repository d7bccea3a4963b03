"""The courses on which `eval` plays a model, for the tasks of a suite or a grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.course import CourseSettings, course_of
from walker.config.scoring import EvalConfig
from walker.errors import InputError
from walker.tasks.course import Course, Values, course_with, options_for
from walker.tasks.sets import task_label


def _replaced_by(task: Values, course: Course) -> set[str]:
    """Return the options that a task replaces completely.

    A task that sets only a part of `legs` or `level` does not replace that option.
    """
    changed = options_for(task, course)
    return {name for name, value in changed.items() if name in task or value is None or name == "env"}


def task_courses(
    tasks: Sequence[Values], saved: dict[str, Any], given: Mapping[str, Any]
) -> tuple[EvalConfig, list[CourseSettings]]:
    """Return the settings of `eval`, and each task's course. Raise InputError if any of them cannot be played.

    Args:
        tasks: those of a suite or a grid, if there is one.
        saved: the model's settings.
        given: the options that the user chose.
    """
    # As with the option, a difficulty replaces all of the model's own ground.
    new_ground = {"difficulty": None} if tasks and all("difficulty" in task for task in tasks) else {}
    config = EvalConfig.build(course_of(saved, new_ground | dict(given)))
    base = {name: getattr(config, name) for name in CourseSettings.model_fields}
    replaced = [_replaced_by(task, base) for task in tasks]
    for name in given:
        if tasks and all(name in names for names in replaced):
            owner = "the grid sets" if config.grid else "the suite sets"
            option = name.removesuffix("_points")
            raise InputError(f"{owner} its own {option}: leave out {option}")
    courses = []
    for task in tasks:
        try:
            courses.append(CourseSettings.build(course_with(base, task)))
        except InputError as error:
            raise InputError(f"the task with {task_label(task)}: {error}") from None
    return config, courses
