"""Scores a model on Gymnasium's Box2D, under Gymnasium's rules. Nothing else gives a score."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from walker.agent.policy import Policy
from walker.config.course import CourseSettings
from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.execution.pool import ProcessPool, result_of
from walker.physics.rules import ENDINGS, FELL, FINISHED, TIMED_OUT
from walker.physics.terrain import GRASS, ZONES
from walker.runs.models import Model, pack_model, unpack_model
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer, Progress, seconds_left

EPISODES_PER_JOB = 4
EPISODES_WORTH_A_PROCESS = 12  # starting one costs about six


class Episode(NamedTuple):
    """`x` and `zone` say where it ended; `obstacles` lists the kinds reached on the way, in order."""

    seed: int
    total: float
    steps: int
    ending: str
    x: float
    zone: str
    obstacles: tuple[str, ...]


def play_episode(env: gymnasium.Env[Any, Any], policy: Policy, seed: int) -> Episode:
    walker: Any = env.unwrapped
    observation, _ = env.reset(seed=seed)
    policy.reset()
    total, steps, terminated, truncated, furthest = 0.0, 0, False, False, 0.0
    zones, follows_zones = [GRASS], walker.dials.has_obstacles
    while not (terminated or truncated):
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
        total, steps = total + float(reward), steps + 1
        if follows_zones and (x := walker.hull.position.x) > furthest:
            furthest = x
            zones.append(walker.zone())
        stop_if_interrupted()
    x = walker.hull.position.x
    ending = FELL if walker.game_over or x < 0 else FINISHED if terminated else TIMED_OUT
    obstacles = tuple(ZONES[zone] for zone, _ in groupby(zones) if zone != GRASS)
    return Episode(seed, total, steps, ENDINGS[ending], x, ZONES[zones[-1]], obstacles)


def play_seeds(model: bytes, course: dict[str, Any], seeds: Sequence[int]) -> list[Episode]:
    policy = Policy(unpack_model(model))
    with gymnasium.make(**CourseSettings.build(course).env_keywords(), disable_env_checker=True) as env:
        episodes = [play_episode(env, policy, seed) for seed in seeds]
    return episodes


def _play_all(model: Model, course: CourseSettings, seeds: range, executor: Executor | None) -> Iterator[list[Episode]]:
    packed = pack_model(model._replace(progress=None))
    plain = {name: value for name, value in course.plain().items() if name in CourseSettings.model_fields}
    jobs = [
        (packed, plain, seeds[start : start + EPISODES_PER_JOB]) for start in range(0, len(seeds), EPISODES_PER_JOB)
    ]
    if executor is None:
        return (play_seeds(*job) for job in jobs)
    return map(result_of, [executor.submit(play_seeds, *job) for job in jobs])


def judging_pool(workers: int, episodes: int) -> AbstractContextManager[Executor | None]:
    """None where this process alone would be as quick."""
    count = min(workers, episodes // EPISODES_WORTH_A_PROCESS)
    return ProcessPool(count) if count > 1 else nullcontext()


def judge(
    model: Model, course: CourseSettings, seeds: range, pool: Executor | None, observer: Observer
) -> list[Episode]:
    """An episode for each seed. The results are the same on any number of workers."""
    episodes: list[Episode] = []
    started = time.monotonic()
    for played in _play_all(model, course, seeds, pool):
        episodes += played
        done, mean = len(episodes) / len(seeds), np.mean([episode.total for episode in episodes])
        left = seconds_left(time.monotonic() - started, done, done)
        observer.progress(Progress("scoring on Box2D", done, left, f"{len(episodes)} episodes, mean {mean:.1f}"))
    return episodes


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    """With no episodes, the score is None."""
    totals = [episode.total for episode in episodes]
    score, spread = (float(np.mean(totals)), float(np.std(totals))) if totals else (None, None)
    return {
        "score": score,
        "score_std": spread,
        "episodes": len(totals),
        "solved": score is not None and score >= SOLVED_SCORE and len(totals) >= SOLVED_EPISODES,
        "episode_scores": [round(total, 3) for total in totals],
        "episode_endings": [episode.ending for episode in episodes],
    }
