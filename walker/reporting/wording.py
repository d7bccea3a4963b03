"""How a page words numbers, courses, scores and fitness."""

import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from walker.config.course import CourseSettings
from walker.config.tasks import TaskSettings, climbs_rungs
from walker.envs.courses import COURSES, SOLVED_EPISODES, SOLVED_SCORE
from walker.envs.profiles import length_text
from walker.evaluation.judge import conditions
from walker.evaluation.wording import condition_words, mastery_words, score_words
from walker.physics.levels import Level, kinds_on
from walker.tasks.course import course_with, options_for
from walker.tasks.sets import describe_test_set
from walker.tasks.space import Ranges, Space

Record = Mapping[str, Any]  # a run's result, or its settings

SPACE = "\N{NO-BREAK SPACE}"
NOT_WALKING = "did not learn to walk"
LOADED_MODEL = "best.pt is the model that was loaded, unchanged: no check of this training beat it."
BUDGET_TOLERANCE = 1.1  # a training ends on a whole rollout, and a search stops some candidates early


def shown(value: object) -> str:
    """Return any value of a table or a setting as short text. A missing one is a dash."""
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}{SPACE}{shown(item)}" for name, item in value.items())
    if value is None or value == "" or (isinstance(value, float) and not math.isfinite(value)):
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) and abs(value) >= 10_000 else str(value)


def tooltip(values: Mapping[str, object]) -> str:
    """Return a line of `name: value` for each value that is not None."""
    return "\n".join(f"{name}: {shown(value)}" for name, value in values.items() if value is not None)


def counted(count: int, noun: str) -> str:
    """Return "1 seed" or "3 seeds"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[str], most: int = 8) -> str:
    """Return "a, b and c". Of more than `most`, the last are only counted."""
    words = list(items)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} others"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def sentences(*parts: str | None) -> str:
    """Join the parts that are not empty."""
    return " ".join(filter(None, parts))


def share_text(share: float) -> str:
    """Return the share done of unfinished work, which is never rounded to none or to all."""
    return "under 1%" if 0 < share < 0.01 else f"{min(share, 0.99):.0%}"


def level_text(numbers: Sequence[float]) -> str:
    """Name the eight numbers of `--level`. The two ends of a kind come in any order, and a kind too small is off."""
    level = Level(*map(float, numbers))
    has_stumps, has_stairs, has_pits = kinds_on(np.asarray(level, np.float32))

    def sizes(kind: str, is_on: int, ends: tuple[float, float], unit: str) -> str:
        return f"{kind} {round(min(ends), 2):g} to {round(max(ends), 2):g} {unit}" if is_on else f"no {kind}"

    pits = sizes("pits", has_pits, (level.pit_from, level.pit_to), "cells wide")
    stumps = sizes("stumps", has_stumps, (level.stump_from, level.stump_to), "cells high")
    treads = f"fewer than {level.stair_limit:.0f} treads"
    stairs = sizes("stairs", has_stairs, (level.stair_from, level.stair_to), f"cells high with {treads}")
    return f"roughness {round(level.roughness, 2):g}, {pits}, {stumps}, {stairs}"


def profile_text(points: Sequence[Sequence[float]]) -> str:
    """Name the ground of `--terrain`. Its checksum tells two profiles of one length apart."""
    checksum = zlib.crc32(np.array(points, "<f8").tobytes())
    return f"own profile {checksum:08x}, {length_text(points)}"


def setting_text(name: str, value: Any) -> object:
    """Return a setting's value as a page shows it."""
    if value and name == "level":
        return level_text(value)
    return profile_text(value) if value and name == "terrain_points" else value


def task_settings(settings: Record) -> TaskSettings:
    """Return those of a run's settings that give its course, its space of tasks and its test set."""
    return TaskSettings.build({name: settings[name] for name in TaskSettings.model_fields if name in settings})


def training_ranges(settings: Record) -> Ranges:
    """Return the range of each parameter of the space that a run trained on."""
    course = task_settings(settings)
    with_rungs = climbs_rungs(vars(course) | {"curriculum": settings.get("curriculum")})
    return Space(vars(course), course.varied, with_rungs=with_rungs).ranges


def tested_words(settings: Record) -> str:
    """Name a run's test set. Different ones get different words."""
    course = task_settings(settings)
    tasks = course.test_tasks
    if not course.test_on:
        space = Space(vars(course), course.varied)
        ranges = listed(f"{name} {low:g} to {high:g}" for name, (low, high) in space.ranges.items())
        return f"a fixed sample of {len(tasks)} tasks ({ranges})"
    words = describe_test_set(course.test_on)
    is_list = len(course.test_on) == len(tasks) > 1
    return f"{words} (checksum {zlib.crc32(' '.join(course.test_on).encode()):08x})" if is_list else words


def _changes_in(course: CourseSettings) -> dict[str, Any]:
    """Return a course's conditions, with a level or a profile in words."""
    changes = conditions(course)
    if course.level is not None and "level" in changes.get("ground", {}):
        changes["ground"] = {"level:": level_text(course.level)}
    if course.terrain_points and "terrain" in changes.get("ground", {}):
        changes["ground"] = {"terrain:": profile_text(course.terrain_points)}
    return changes


def single_course_text(course: CourseSettings) -> str:
    """Name one course, with all that sets its ground and physics apart from Gymnasium's."""
    return course.env + condition_words(_changes_in(course))


def course_text(settings: Record) -> str:
    """Name what a run is tested on: its course, and its test set if it has one."""
    course = task_settings(settings)
    tasks = course.test_tasks
    if not tasks or (len(tasks) == 1 and course_with(vars(course), tasks[0]) == vars(course)):
        return single_course_text(course)
    changes = _changes_in(course) | {"test_set": None}
    if any("env" in options_for(task, vars(course)) for task in tasks):  # the tasks bring their own ground
        return tested_words(settings) + condition_words(changes | {"ground": None})
    return f"{tested_words(settings)} in {course.env}{condition_words(changes)}"


def fitness_is_return(settings: Record) -> bool:
    return bool(settings.get("fitness", "return") == "return")


def fitness_label(settings: Record) -> str:
    """Return the title of an axis of fitness, which says what it measures."""
    measure = "mean return" if fitness_is_return(settings) else settings["fitness"].rpartition(":")[2]
    return f"fitness ({measure})"


def search_settings(settings: Record, result: Record) -> Record:
    """Return an evolution's settings, with `fitness` naming what its candidates are ranked by.

    With a shared policy that is not quite the return, because a fall does not cost its 100 points.
    A run's result says whether a stall does.
    """
    if settings.get("shared_policy") and fitness_is_return(settings):
        refunded = "falls and stalls" if result.get("refunds_stalls") else "falls"
        return {**settings, "fitness": f"return, with {refunded} not charged"}
    return settings


def winner_settings(settings: Record, result: Record) -> Record:
    """Return the settings of a run's final model. An evolution's winner has its own, even its own physics."""
    return {**settings, **result.get("best_genes", {}), **result.get("winner_settings", {})}


def failed_to_walk(result: Record, prefix: str = "") -> bool:
    """Return whether a result says that its model did not learn to walk. It may not say either way."""
    return result.get(f"{prefix}walks") is False


def may_not_walk(result: Record) -> bool:
    """Return whether a result does not say if its model walks, and has a score under 0."""
    return result.get("walks") is None and (result.get("score") or 0) < 0


def has_no_winner(result: Record) -> bool:
    """Return whether this is the result of an evolution that ran out of time before it had a winner."""
    return "best_candidate" in result and result["best_candidate"] is None


def cut_off_words(result: Record, settings: Record) -> str:
    """Return words on how far a run had come when max_seconds ended it, or nothing if something else did."""
    if result.get("ended_by") != "max_seconds":
        return ""
    if result["kind"] == "evolve":
        words = f"cut off by max_seconds after {counted(result['generations'], 'generation')}"
        return f"{words}, before it had a winner" if has_no_winner(result) else words
    steps, total = result["steps"], settings["total_steps"]
    return f"cut off by max_seconds, {share_text(steps / total)} done: {steps:,} of {total:,} steps"


def why_not(result: Record) -> str:
    """Return the sentence on how a result's model failed to walk, or nothing if it did not fail."""
    return str(result.get("why_not") or f"It {NOT_WALKING}.") if failed_to_walk(result) else ""


def are_equal_budgets(steps: Sequence[float]) -> bool:
    """Return whether trainings of these lengths may be set against each other."""
    return max(steps) <= BUDGET_TOLERANCE * min(steps)


def score_text(result: Record, key: str = "score") -> str | None:
    """Return a score with its 95% interval, or None if the result has none. `key` may be "baseline_score"."""
    return None if result.get(key) is None else score_words(result, key)


def score_sentence(subject: str, result: Record, settings: Record) -> str:
    """Say what `subject` scores and on which course. Add whether that solves it, or for a test set what it masters."""
    if result.get("score") is None:
        return f"{subject} has no score, because the test on Box2D was skipped."
    episodes = counted(result["episodes"], "episode")
    text = f"{subject} scores {score_text(result)} over {episodes} of {course_text(settings)}"
    if result.get("test_set"):
        return f"{text}. {mastery_words(result)}"
    if result["solved"]:
        return f"{text}, which counts as solved."
    if result["score"] < SOLVED_SCORE:
        return f"{text}, short of the {SOLVED_SCORE:g} that counts as solved."
    return f"{text}: too few episodes to call it solved, which takes {SOLVED_EPISODES}."


def _solved_text(result: Record, settings: Record) -> str:
    """Return the few words that answer "solved?" for a result with a score."""
    if not result["solved"]:
        return "no" if result["score"] < SOLVED_SCORE else "too few episodes"
    return "yes" if course_text(settings) in COURSES else "yes, on a changed course"


def verdict_facts(result: Record, settings: Record) -> dict[str, object]:
    """Return the share mastered, if a result has one, and whether it solves its course. A test set is no course."""
    facts: dict[str, object] = {} if result.get("mastered") is None else {"mastered": f"{result['mastered']:.0%}"}
    return facts if result.get("test_set") else facts | {"solved": _solved_text(result, settings)}


def score_facts(result: Record, settings: Record) -> dict[str, object]:
    """Return the figures of a result's test, for the top of a page."""
    facts: dict[str, object] = {"walks": "no"} if failed_to_walk(result) else {}
    if result.get("score") is not None:
        low, high = result["score_low"], result["score_high"]
        facts["score"] = f"{result['score']:.1f}"
        if low is not None:
            facts["its 95% interval"] = f"{low:.1f} to {high:.1f}"
        facts["Box2D episodes"] = result["episodes"]
        facts |= verdict_facts(result, settings)
    return facts
