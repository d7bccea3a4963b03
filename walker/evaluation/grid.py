"""`eval --grid`: one policy's returns over bodies, physics and terrain. The fast simulator's returns are no scores."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from walker.agent.batched import network_of
from walker.agent.episodes import play_episodes
from walker.agent.policy import Policy
from walker.agent.policy_names import is_onnx, open_policy
from walker.config.course import CourseSettings, course_of
from walker.config.roots import roots_in
from walker.config.scoring import EvalConfig
from walker.envs.courses import BLIND_WARNING, COURSES
from walker.errors import InputError
from walker.evaluation.fitness import Episodes
from walker.evaluation.judge import changed_physics
from walker.physics.batch import WalkerBatch
from walker.physics.body import is_blind
from walker.physics.rules import FINISHED, RUNNING, Rules
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS
from walker.runs.models import load_model
from walker.support.machine import usable_cores
from walker.support.observer import Observer, Progress, seconds_left

BATCH_SIZE = 256


def _play_with_policy(policy: Policy, simulator: WalkerBatch) -> np.ndarray:
    """The last report of each lane's first episode."""
    actions = np.zeros((simulator.count, ACTION_SIZE), np.float32)
    reports, last = np.zeros((2, simulator.count, REPORT_WIDTH), np.float32)
    policy.reset()
    while (going := last[:, STATUS] <= RUNNING).any():
        simulator.step(actions, reports)
        last[going] = reports[going]
        actions[:] = policy.act(reports[:, :OBSERVATION_SIZE])
    return last


class Grid:
    """Making one checks every cell. Each cell plays the same seeds."""

    def __init__(self, name: str, given: Mapping[str, Any]) -> None:
        self._play: Callable[[WalkerBatch], Any]
        if is_onnx(name):
            policy = open_policy(name, given.get("network"))
            self.path, saved, self._play = policy.path, policy.settings, partial(_play_with_policy, policy)
        else:
            model = load_model(name, network=given.get("network"), **roots_in(given))
            self.path, saved, self._play = model.path, model.settings, partial(play_episodes, network_of(model))
        self.config = EvalConfig.build(course_of(saved, dict(given)))
        self.axes = self.config.axes
        if clash := [axis for axis in self.axes if axis in given]:
            raise InputError(f"{clash[0]} is an axis of the grid, so it cannot also be given as --{clash[0]}")
        chosen = {name: value for name, value in given.items() if name in CourseSettings.model_fields}
        self._cells = [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]
        self._courses = [CourseSettings.build(course_of(saved, chosen | cell)) for cell in self._cells]

    def _last_reports(self, observer: Observer) -> Iterator[np.ndarray]:
        config, started = self.config, time.monotonic()
        bodies = np.array([np.asarray(course.walker_body) for course in self._courses])
        terrains = np.array([np.asarray(course.terrain, float) for course in self._courses])
        rules, total = Rules(COURSES[self._courses[0].env].max_steps), len(self._cells) * config.episodes
        for start in range(0, total, BATCH_SIZE):
            done = start / total
            left = seconds_left(time.monotonic() - started, done, done)
            observer.progress(Progress("walking the grid on the fast simulator", done, left))
            cells, turns = np.divmod(np.arange(start, min(start + BATCH_SIZE, total)), config.episodes)
            seeds, threads = (config.seed + turns).tolist(), config.workers or usable_cores()
            with closing(WalkerBatch(seeds, bodies[cells], terrains[cells], rules, threads)) as simulator:
                yield np.asarray(self._play(simulator))

    def _row(self, cell: dict[str, float], course: CourseSettings, reports: np.ndarray) -> dict[str, Any]:
        episodes = Episodes.from_reports(reports, course.walker_body)
        return cell | {
            "return": float(episodes.returns.mean()),
            "return_std": float(episodes.returns.std()),
            "fall_rate": float(episodes.fell.mean()),
            "finish_rate": float(np.mean(reports[:, STATUS] == FINISHED)),
            "distance": float(episodes.distances.mean()),
            "episodes": len(reports),
            "simulator": "fast",
        }

    def run(self, observer: Observer) -> dict[str, Any]:
        if any(is_blind(course.leg_scales) for course in self._courses):
            observer.note(f"Warning: in some cells, {BLIND_WARNING}.")
        reports = np.split(np.concatenate(list(self._last_reports(observer))), len(self._cells))
        fixed_physics = self.config.physics._replace(
            **{axis: 1.0 for axis in self.axes if hasattr(self.config.physics, axis)}
        )
        return {
            "model": self.path,
            "simulator": "fast",
            "env": self._courses[0].env,
            "episodes": self.config.episodes,
            "seed": self.config.seed,
            "axes": self.axes,
            "grid": list(itertools.starmap(self._row, zip(self._cells, self._courses, reports, strict=True))),
        } | changed_physics(fixed_physics)
