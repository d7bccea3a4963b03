"""Scores a policy on Gymnasium's Box2D, under Gymnasium's rules. Nothing else gives a score."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from walker.agent.policy import Policy
from walker.config.course import CourseSettings, course_of
from walker.config.tasks import TaskSettings
from walker.envs.courses import GRASS_ENV, SOLVED_EPISODES, SOLVED_SCORE
from walker.envs.score_interval import score_interval
from walker.evaluation.episode import Agent, Play, gets_as_far_as, play_on_box2d
from walker.evaluation.episode import Episode as Episode
from walker.evaluation.walking import SHARE_OF_EPISODES, walking_distance, why_not_walking
from walker.execution.pool import ProcessPool, result_of
from walker.physics.rules import ENDINGS, FELL
from walker.physics.terrain import GRASS_COURSE, START_X
from walker.support.machine import usable_cores
from walker.support.observer import Observer, Progress, seconds_left
from walker.support.user_code import UserCode
from walker.tasks.course import Values, env_keywords_of, options_for
from walker.tasks.sets import courses_in_turn, describe_test_set, seeds_by_task
from walker.tasks.suites import share_mastered

if TYPE_CHECKING:
    from walker.runs.models import Model

EPISODES_PER_JOB = 4
EPISODES_WORTH_A_PROCESS = 6  # starting a process takes as long as two or three episodes
TRIES_ON_GRASS = 4


def play_seeds(model: bytes, course: Mapping[str, Any], seeds: Sequence[int]) -> list[Episode]:
    """Play a packed model on Box2D, as a job for any executor.

    `course` may hold a training's other settings too, of which only `network` counts.
    """
    from walker.runs.models import unpack_model

    settings = TaskSettings.build({name: course[name] for name in course if name in TaskSettings.model_fields})
    network = course.get("network")
    policy = Policy(unpack_model(model, network if isinstance(network, UserCode) else None))  # not a model's own text
    return with_tries_on_grass(policy, settings, play_on_box2d(policy, _plays(settings, seeds)))


def _plays(course: CourseSettings, seeds: Sequence[int]) -> list[Play]:
    """Return an episode to play for each seed. If the course has a test set, the seeds take its tasks in turn."""
    envs = [env_keywords_of(each) for each in courses_in_turn(vars(course), course.test_tasks)]
    return [Play(envs[seed % len(envs)], seed) for seed in seeds]


def with_tries_on_grass(agent: Agent, course: CourseSettings, episodes: list[Episode]) -> list[Episode]:
    """Return the episodes. If they do not show the model walking, test it on grass, and mark them if it walks.

    The first obstacle is so near the start that a walker which it stops gets no further than one that only dives
    forward. So distance alone cannot tell the two apart.
    """
    was_on_grass = course.terrain == GRASS_COURSE and not course.test_tasks
    if not episodes or was_on_grass or _why_not(episodes, course.leg_scales) is None:
        return episodes
    on_grass = CourseSettings.build(course_of(course.plain(), {"env": GRASS_ENV})).env_keywords()
    goal = float(START_X) + walking_distance(course.leg_scales)
    walks = any(gets_as_far_as(goal, agent, on_grass, episode.seed) for episode in episodes[:TRIES_ON_GRASS])
    return [episode._replace(walks_on_grass=walks) for episode in episodes]


def judging_pool(workers: int, episodes: int) -> AbstractContextManager[Executor | None]:
    """Return a context manager for a pool of processes that help this one to play `episodes`.

    `workers` includes this process. The pool is None if this process would be as quick alone, or if it has edited
    Gymnasium's constants.
    """
    others = min(workers, episodes // EPISODES_WORTH_A_PROCESS) - 1
    if others < 1:
        return nullcontext()
    from walker.envs.constants import edited_constants  # it needs Box2D, which a run with no test does without

    return nullcontext() if edited_constants() else ProcessPool(others)


def _jobs(count: int) -> Iterator[slice]:
    """Yield `count` episodes in jobs. The last ones are smaller, so that all workers end together."""
    workers = usable_cores()
    start = 0
    while start < count:
        size = min(EPISODES_PER_JOB, 1 + (count - start) // (3 * workers))
        yield slice(start, start + size)
        start += size


def _run_jobs(
    play: Callable[[Sequence[Play]], list[Episode]], plays: Sequence[Play], pool: Executor | None
) -> Iterator[tuple[slice, list[Episode]]]:
    """Yield each job with its episodes, in any order. This process takes each job that the pool has not begun."""
    if pool is None:
        yield from ((job, play(plays[job])) for job in _jobs(len(plays)))
        return
    elsewhere = []
    for job, future in [(job, pool.submit(play, plays[job])) for job in _jobs(len(plays))]:
        if future.cancel():
            yield job, play(plays[job])
        else:
            elsewhere.append((job, future))
        while elsewhere and elsewhere[0][1].done():
            done_job, done = elsewhere.pop(0)
            yield done_job, done.result()
    yield from ((job, result_of(future)) for job, future in elsewhere)


def play_all(
    agent: Agent,
    plays: Sequence[Play],
    pool: Executor | None,
    observer: Observer,
    task: str = "scoring",
    traced: bool = False,
) -> list[Episode]:
    """Return the episode of each play, in order. The other arguments are those of `judge_agent`."""
    episodes: dict[int, Episode] = {}
    started = time.monotonic()
    total = 0.0
    for job, played in _run_jobs(partial(play_on_box2d, agent, traced=traced), plays, pool):
        episodes.update(enumerate(played, job.start))
        total += sum(episode.total for episode in played)
        done = len(episodes) / len(plays)
        left = seconds_left(time.monotonic() - started, done, done)
        detail = f"{len(episodes)} episodes, mean {total / len(episodes):.1f}"
        observer.progress(Progress(f"{task} on Box2D", done, left, detail))
    return [episodes[index] for index in range(len(plays))]


def judge_agent(
    agent: Agent,
    course: CourseSettings,
    seeds: range,
    pool: Executor | None,
    observer: Observer,
    task: str = "scoring",
    traced: bool = False,
) -> list[Episode]:
    """Play an episode for each seed, and return them in order. They are the same on any number of workers.

    Args:
        agent: the policy.
        course: its body and ground. If it has a test set, the seeds take those tasks in turn.
        seeds: one for each episode.
        pool: from `judging_pool`.
        observer: is told of the progress, under the name `task`.
        traced: whether each episode keeps its steps.
    """
    return with_tries_on_grass(agent, course, play_all(agent, _plays(course, seeds), pool, observer, task, traced))


def judge(
    model: "Model", course: CourseSettings, seeds: range, pool: Executor | None, observer: Observer
) -> list[Episode]:
    """Do as `judge_agent` for a saved model. If it needs the user's network, `course` is the settings that hold it."""
    from walker.runs.models import with_network

    if not seeds:
        return []
    return judge_agent(Policy(with_network(model, getattr(course, "network", None))), course, seeds, pool, observer)


def conditions(course: CourseSettings, tasks: Sequence[Values] = ()) -> dict[str, Any]:
    """Return a result's `ground`, `physics` and `disturbances`. Each is left out where it is the env's own.

    With a test set, `test_set` has words for it. An option that every task sets is left out too, because the course's
    own value is never played. `tasks` are those of a suite or a grid, in place of the course's test set.
    """
    physics = {name: value for name, value in course.physics._asdict().items() if value != 1}
    disturbances = {name: value for name, value in course.disturbances._asdict().items() if value}
    changes = {"ground": course.changed_ground(), "physics": physics, "disturbances": disturbances}
    tasks = tasks or course.test_tasks
    set_by_tasks = set.intersection(*(set(options_for(task, vars(course))) for task in tasks or [{}]))
    if "terrain_points" in set_by_tasks:
        set_by_tasks.add("terrain")  # as `changed_ground` calls it
    fixed: dict[str, Any] = {
        kind: {name: value for name, value in changed.items() if name not in set_by_tasks}
        for kind, changed in changes.items()
    }
    if isinstance(course, TaskSettings) and tasks:
        sample = f"a fixed sample of {len(tasks)} tasks of the space"
        fixed["test_set"] = describe_test_set(course.test_on) if course.test_on else sample
    return {kind: changed for kind, changed in fixed.items() if changed}


def task_rows(tasks: Sequence[Values], totals: Sequence[Sequence[float]]) -> list[dict[str, Any]]:
    """Return a result's `tasks`, from the returns of each. A task that was not played has no row."""
    return [
        {"task": task, "episodes": len(own), "score": round(float(np.mean(own)), 3), "mastered": share_mastered(own)}
        for task, own in zip(tasks, totals, strict=True)
        if own
    ]


def _by_task(episodes: Sequence[Episode], course: CourseSettings) -> dict[str, Any]:
    """Return a result's `mastered`, if its episodes differ in their task, and its `tasks`, if it has a test set."""
    if not episodes or not course.tests_several_tasks:
        return {}
    mastered = {"mastered": share_mastered([episode.total for episode in episodes])}
    if not (tasks := course.test_tasks):
        return mastered
    totals = {episode.seed: episode.total for episode in episodes}
    by_task = [[totals[seed] for seed in seeds] for seeds in seeds_by_task(totals, len(tasks))]
    return mastered | {"tasks": task_rows(tasks, by_task)}


def _why_not(episodes: Sequence[Episode], legs: Sequence[float]) -> str | None:
    if np.mean([episode.walks_on_grass for episode in episodes]) >= SHARE_OF_EPISODES:
        return None
    distances = [episode.x - float(START_X) for episode in episodes]
    return why_not_walking(distances, [episode.ending == ENDINGS[FELL] for episode in episodes], legs)


def summarise(episodes: Sequence[Episode], course: CourseSettings | None = None) -> dict[str, Any]:
    """Return the score of these episodes and the figures that go with it. With no episodes, those are None.

    Args:
        episodes: as `judge` or `play_seeds` gives them.
        course: the settings that they were played under, so that the result says what was changed. By default, the
            stock ones.
    """
    totals = [episode.total for episode in episodes]
    endings = [episode.ending for episode in episodes]
    score, spread, median = (float(measure(totals)) if totals else None for measure in (np.mean, np.std, np.median))
    course = course or CourseSettings()
    why_not = _why_not(episodes, course.leg_scales) if episodes else None
    changes = conditions(course) | _by_task(episodes, course)
    episode_scores = [round(total, 3) for total in totals]
    is_thorough = len(totals) >= max(SOLVED_EPISODES, len(course.test_tasks))
    return {
        "score": score,
        **score_interval({"episode_scores": episode_scores} | changes),
        "score_std": spread,
        "score_median": median,
        "fall_rate": endings.count(ENDINGS[FELL]) / len(endings) if endings else None,
        "episodes": len(totals),
        "solved": score is not None and score >= SOLVED_SCORE and is_thorough,
        "walks": why_not is None if episodes else None,
        "why_not": why_not,
        "episode_scores": episode_scores,
        "episode_endings": endings,
        **changes,
    }
