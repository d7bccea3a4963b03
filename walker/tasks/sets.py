"""Test sets: lists of tasks, which a suite's name, a grid or a CSV file gives.

A setting holds a test set as texts: one suite's name, or the axes of a grid, or a text for each task. A file is read
once and kept as its tasks, so the file may go.
"""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, TypeVar

import numpy as np

from walker.envs.parameters import parameter_named
from walker.errors import InputError
from walker.support.spelling import suggestion
from walker.tasks.course import Course, Values, check_together, course_with
from walker.tasks.files import MOST_TASKS, read_task_file
from walker.tasks.suites import SUITES, Suite

MOST_GRID_VALUES = 50  # on one axis
Item = TypeVar("Item")


def read_axis(text: str) -> tuple[str, list[float]]:
    """Return the parameter's name and its values in a text such as `push=0:3:4`."""
    name, _, span = text.partition("=")
    if span.count(":") != 2:
        raise InputError(f"write NAME=FIRST:LAST:COUNT, such as scale_legs=0.6:1.5:10, not {text[:80]!r}")
    parameter = parameter_named(name)
    *ends, count_text = span.split(":")
    first, last = map(parameter.checked, ends)
    count = int(count_text) if count_text.strip().isdecimal() and len(count_text) < 10 else 0
    if not 1 <= count <= MOST_GRID_VALUES:
        raise InputError(f"{parameter.name} takes 1 to {MOST_GRID_VALUES} values, not {count_text[:80]!r}")
    values = np.linspace(first, last, count).round(6).tolist()
    is_between_whole_numbers = parameter.is_whole and any(value % 1 for value in values)
    if (count == 1 and first != last) or len(set(values)) < count or is_between_whole_numbers:
        raise InputError(f"{parameter.name} cannot go from {first:g} to {last:g} in {count} different values")
    return parameter.name, [parameter.checked(value) for value in values]


def read_axes(texts: Iterable[str]) -> dict[str, list[float]]:
    axes = [read_axis(text) for text in texts]
    check_together(name for name, _ in axes)
    return dict(axes)


def grid_tasks(axes: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    """Return a task for each cell of a grid. The last axis changes fastest."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def axes_in(tasks: Sequence[Values]) -> dict[str, list[float]]:
    """Return the axes of the grid that these tasks fill, in any order. There are none if they do not fill one."""
    names = list(tasks[0])
    if any(task.keys() != set(names) for task in tasks):
        return {}
    axes = {name: sorted({task[name] for task in tasks}) for name in names}
    cells = {tuple(task[name] for name in names) for task in tasks}
    return axes if len(tasks) == len(cells) == math.prod(map(len, axes.values())) else {}


def _read_task(text: str) -> dict[str, float]:
    """Return the task in a text such as `push=2,friction=0.5`."""
    pairs = [(parameter_named(name), value) for name, _, value in (part.partition("=") for part in text.split(","))]
    check_together(parameter.name for parameter, _ in pairs)
    return {parameter.name: parameter.checked(value) for parameter, value in pairs}


def task_text(task: Mapping[str, Any]) -> str:
    """Return a task as a text such as `push=2,friction=0.5`. Raise InputError if it is not a dict of single values."""
    if not task or any(np.ndim(value) for value in task.values()):
        raise InputError(
            f"a task gives one number to each of its parameters, not {task!r:.80}. "
            "For several tasks, give a list of dicts, or a grid such as 'push=0:3:4'"
        )
    return ",".join(f"{name}={value}" for name, value in task.items())


def task_label(task: Values) -> str:
    """Return words for a task's numbers, such as "push 2, friction 0.5"."""
    return ", ".join(f"{name} {value:g}" for name, value in task.items() if isinstance(value, int | float))


def _is_grid(texts: Sequence[str]) -> bool:
    return any(":" in text for text in texts)


def tasks_in(texts: Sequence[str]) -> list[dict[str, Any]]:
    """Return the tasks of a test set that `read_test_set` gave."""
    if texts[0] in SUITES:
        return SUITES[texts[0]].tasks
    axes = read_axes(texts) if _is_grid(texts) else {}
    count = math.prod(map(len, axes.values())) if axes else len(texts)
    if count > MOST_TASKS:
        raise InputError(f"a test set has up to {MOST_TASKS:,} tasks, not {count:,}")
    return grid_tasks(axes) if axes else [_read_task(text) for text in texts]


def read_test_set(given: Sequence[Any]) -> tuple[str, ...]:
    """Return a test set as a setting holds it. Raise InputError if it is not one.

    `given` has one suite's name, or one file, or the axes of a grid, or tasks as texts or as dicts.
    """
    texts = [task_text(item) if isinstance(item, Mapping) else os.fspath(item) for item in given]
    first = texts[0]
    if len(texts) == 1 and first.lower() in SUITES:
        return (first.lower(),)
    if len(texts) == 1 and ("=" not in first or first.lower().endswith(".csv") or os.path.isfile(first)):
        if first.isalpha() and not os.path.exists(first):
            hint = suggestion(first, SUITES) or f"; the suites are {', '.join(SUITES)}"
            raise InputError(f"{first[:40]} is neither a suite nor a file{hint}")
        texts = [task_text(task) for task in read_task_file(first)]
    elif not all("=" in text for text in texts):
        raise InputError("give one suite, or one CSV file, or NAME=FIRST:LAST:COUNT for each axis of a grid")
    tasks_in(texts)
    return tuple(texts)


def read_suite(text: str) -> Suite:
    """Return the suite of this name, or the tasks of this CSV file as a suite."""
    texts = read_test_set([text])
    if texts[0] in SUITES:
        return SUITES[texts[0]]
    courses = {}
    seen: Counter[str] = Counter()
    for task in tasks_in(texts):
        label = task_label(task)
        seen[label] += 1
        courses[label if seen[label] == 1 else f"{label} ({seen[label]})"] = task
    file_name = os.path.basename(text)
    return Suite(text if file_name in SUITES else file_name, courses, {}, "")


def describe_test_set(texts: Sequence[str]) -> str:
    """Return words for a test set, such as "the suite stumps"."""
    if texts[0] in SUITES:
        return SUITES[texts[0]].words
    if _is_grid(texts):
        return f"the grid {' '.join(texts)}"
    return f"a list of {len(texts):,} tasks" if len(texts) > 1 else f"the task {texts[0]}"


def in_playing_order(tasks: Sequence[Item]) -> list[Item]:
    """Return the tasks in the order in which a test plays them.

    Any few tasks in a row are spread over the whole set, so that even a short test is a fair sample.
    """
    count = len(tasks)
    # Strides of the golden share leave the most even gaps. One with no factor in common with `count` visits every task.
    golden_share = (math.sqrt(5) - 1) / 2
    stride = next(stride for stride in range(round(golden_share * count), count + 1) if math.gcd(stride, count) == 1)
    return [tasks[turn * stride % count] for turn in range(count)]


def seeds_by_task(seeds: Iterable[int], task_count: int) -> list[list[int]]:
    """Return the seeds that each task of a test set plays. They take the tasks in turn, in their playing order."""
    turns = in_playing_order(range(task_count))
    by_task: list[list[int]] = [[] for _ in turns]
    for seed in seeds:
        by_task[turns[seed % task_count]].append(seed)
    return by_task


def courses_in_turn(course: Course, tasks: Sequence[Values]) -> list[Course]:
    """Return the course of each task, in the order that a test plays them. With no tasks, there is only the course."""
    return [course_with(course, task) for task in in_playing_order(tasks or [{}])]
