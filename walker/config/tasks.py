"""The settings that say which tasks a training draws from, and which it is tested on."""

import math
from collections.abc import Mapping
from typing import Any

from walker.config.course import CourseSettings, with_implied_env
from walker.config.fields import Several, Text, option
from walker.config.origins import COMPUTED, GIVEN, LOADED, Decision
from walker.envs.courses import TRACK_ENV
from walker.tasks.course import body_of, course_with, ground_of, options_for, sets_ground
from walker.tasks.files import MOST_TASKS
from walker.tasks.rungs import can_have_rungs
from walker.tasks.sets import read_test_set, tasks_in
from walker.tasks.space import Space, check_ranges, read_ranges, typical_task

TASKS = "tasks"
TEACHERS = ("learnable", "alp_gmm", "replay", "evolve")  # the curricula that choose among the tasks of a space


class Ranges(Several):
    """Reads `vary`: texts such as `push=0:3`, or a dict such as `{"push": (0, 3)}`."""

    def __init__(self) -> None:
        super().__init__(Text(), 1, 100)

    def read(self, value: Any) -> tuple[str, ...]:
        if isinstance(value, Mapping):
            spans = [ends if isinstance(ends, str) else ":".join(map(str, ends)) for ends in value.values()]
            value = [f"{name}={span}" for name, span in zip(value, spans, strict=True)]
        return tuple(f"{name}={low:.12g}:{high:.12g}" for name, (low, high) in read_ranges(super().read(value)).items())

    def describe(self) -> str:
        return "NAME=LOW:HIGH for each parameter"


class TestSet(Ranges):
    def read(self, value: Any) -> tuple[str, ...]:
        return read_test_set(value if isinstance(value, list | tuple) and value else [value])

    def describe(self) -> str:
        return (
            "a suite, a CSV file, a list of tasks such as push=2,friction=0.5 gravity=1.2, or NAME=FIRST:LAST:COUNT "
            f"for each axis of a grid; up to {MOST_TASKS:,} tasks"
        )


def is_varied(chosen: Mapping[str, Any]) -> bool:
    """Return whether training covers a range of tasks: by `vary`, or on a track with no fixed height or spacing."""
    return bool(chosen["vary"] or (chosen["env"] == TRACK_ENV and Space(chosen, {}).names))


def is_one_hard_course(chosen: Mapping[str, Any]) -> bool:
    """Return whether all episodes have the same ground, and that has easier versions (rungs) to learn on first."""
    return not sets_ground(read_ranges(chosen["vary"])) and can_have_rungs(ground_of(chosen))


def climbs_rungs(chosen: Mapping[str, Any]) -> bool:
    """Return whether the curriculum chooses among rungs, which are easier versions of one hard course.

    The curriculum `terrain` does. Any other teacher does if nothing is varied.
    """
    curriculum = chosen["curriculum"]
    return is_one_hard_course(chosen) and (curriculum == "terrain" or (curriculum in TEACHERS and not chosen["vary"]))


def tested_tasks(chosen: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the tasks of `test_on`, or else the fixed sample of a space. A single course has none."""
    if chosen["test_on"]:
        return tasks_in(chosen["test_on"])
    return Space(chosen, read_ranges(chosen["vary"])).sample() if is_varied(chosen) else []


def decide_course(decided: Decision) -> None:
    """Decide the env, and the one course that the saved model will keep.

    If the training covers a range of tasks, that course is the typical task of the range.
    """
    decided.offer(COMPUTED, with_implied_env(decided))
    ranges = read_ranges(decided["vary"])
    check_ranges(ranges, decided)
    typical = options_for(typical_task(ranges, decided), decided)
    decided.update({name: value for name, value in typical.items() if decided.origins.get(name) == LOADED})
    decided.offer(COMPUTED, {name: value for name, value in typical.items() if value is not None})


def decide_episodes(decided: Decision, **usual: int) -> None:
    """Round these `usual` numbers of episodes up, so that each task of a test set gets the same number."""
    if tasks := len(tested_tasks(decided)):
        decided.offer(COMPUTED, {name: tasks * math.ceil(count / tasks) for name, count in usual.items()})


class TaskSettings(CourseSettings):
    vary: tuple[str, ...] | None = option(
        None, Ranges(), TASKS,
        "draw each training episode's body, physics, ground or disturbances from ranges, such as push=0:3",
    )  # fmt: skip
    test_on: tuple[str, ...] | None = option(
        None, TestSet(), TASKS,
        "the tasks on which the best weights are chosen and the final score is measured (default: a fixed sample "
        "from the ranges of --vary)",
    )  # fmt: skip

    @classmethod
    def decide(cls, decided: Decision) -> None:
        decide_course(decided)

    @property
    def varied(self) -> dict[str, tuple[float, float]]:
        return read_ranges(self.vary)

    @property
    def test_tasks(self) -> list[dict[str, Any]]:
        return tested_tasks(vars(self))

    def check(self) -> None:
        super().check()
        Space(vars(self), self.varied).check()
        for task in self.test_tasks:
            course = course_with(vars(self), task)
            body_of(course)
            ground_of(course)

    def notes(self) -> list[str]:
        usual = typical_task(self.varied, self.undecided())  # a winner.toml gives these, and that needs no warning
        both = [name for name in self.varied if self.origin(name) == GIVEN and getattr(self, name) != usual.get(name)]
        return super().notes() + [
            f"Warning: {name} is both given and varied. Training draws from its range, "
            "and eval and play use the value that you gave."
            for name in both
        ]
