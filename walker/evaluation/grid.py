"""`eval --grid`: one policy's returns over a grid of tasks. They come from the fast simulator, so are not scores."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from walker.agent.opening import is_onnx, open_policy
from walker.agent.policy import Policy
from walker.config.settings import roots_in
from walker.envs.courses import BLIND_WARNING, COURSES
from walker.evaluation.fitness import Episodes
from walker.evaluation.judge import conditions
from walker.evaluation.task_courses import task_courses
from walker.evaluation.walking import why_not_walking
from walker.learning.episodes import play_to_the_end
from walker.learning.network import network_of
from walker.physics.batch import WalkerBatch
from walker.physics.body import Body, is_blind
from walker.physics.levels import TerrainSpec
from walker.physics.rules import FELL, FINISHED, RUNNING, Rules
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, POSITION, REPORT_WIDTH, STATUS
from walker.physics.terrain import GRASS_COURSE, START_X
from walker.runs.models import load_model
from walker.support.machine import usable_cores
from walker.support.observer import Observer, Progress, seconds_left
from walker.tasks.sets import grid_tasks, read_axes
from walker.tasks.suites import share_mastered

BATCH_SIZE = 256


def _play_with_policy(policy: Policy, simulator: WalkerBatch) -> np.ndarray:
    """Return the last report of each lane's first episode."""
    actions = np.zeros((simulator.count, ACTION_SIZE), np.float32)
    reports, last = np.zeros((2, simulator.count, REPORT_WIDTH), np.float32)
    policy.reset()
    while (going := last[:, STATUS] <= RUNNING).any():
        simulator.step(actions, reports)
        last[going] = reports[going]
        actions[:] = policy.act(reports[:, :OBSERVATION_SIZE])
    return last


def _why_not(reports: np.ndarray, body: Body) -> str | None:
    return why_not_walking(reports[:, POSITION] - START_X, reports[:, STATUS] == FELL, body.legs)


def _figures(reports: np.ndarray, body: Body) -> dict[str, Any]:
    """Return a cell's columns, from the last report of each of its episodes."""
    episodes = Episodes.from_reports(reports, body)
    return {
        "return": float(episodes.returns.mean()),
        "return_std": float(episodes.returns.std()),
        "mastered": share_mastered(episodes.returns),
        "fall_rate": float(episodes.fell.mean()),
        "finish_rate": float(np.mean(reports[:, STATUS] == FINISHED)),
        "distance": float(episodes.distances.mean()),
        "episodes": len(reports),
        "simulator": "fast",
    }


class Grid:
    """A policy and the cells to try it in. Making one checks every cell, and each cell plays the same seeds."""

    def __init__(self, name: str, given: Mapping[str, Any]) -> None:
        self.axes = read_axes(given["grid"])
        self._cells = grid_tasks(self.axes)
        self._play: Callable[[WalkerBatch], Any]
        if is_onnx(name):
            policy = open_policy(name, given.get("network"))
            self.path = policy.path
            saved = policy.settings
            self._play = partial(_play_with_policy, policy)
        else:
            model = load_model(name, network=given.get("network"), **roots_in(given))
            self.path = model.path
            saved = model.settings
            self._play = partial(play_to_the_end, network_of(model))
        self.config, self._courses = task_courses(self._cells, saved, given)
        self.config.check_episodes(len(self._cells), self.config.episodes)
        self._unread_notes = self.config.unread_notes(given)

    def _last_reports(self, bodies: Sequence[Body], terrains: Sequence[TerrainSpec], observer: Observer) -> np.ndarray:
        """Play each body on its terrain. Return each episode's last report, as [body, episode, column]."""
        config = self.config
        body_rows = np.array(bodies, float)
        terrain_rows = np.array(terrains, float)
        rules = Rules(COURSES[self._courses[0].env].max_steps)
        trail = self._courses[0].trail
        threads = config.workers or usable_cores()
        total = len(bodies) * config.episodes
        started = time.monotonic()
        reports = []
        for start in range(0, total, BATCH_SIZE):
            done = start / total
            left = seconds_left(time.monotonic() - started, done, done)
            observer.progress(Progress("walking the grid on the fast simulator", done, left))
            cells, turns = np.divmod(np.arange(start, min(start + BATCH_SIZE, total)), config.episodes)
            seeds = (config.seed + turns).tolist()
            with closing(WalkerBatch(seeds, body_rows[cells], terrain_rows[cells], rules, threads, trail)) as simulator:
                reports.append(np.asarray(self._play(simulator)))
        return np.concatenate(reports).reshape(len(bodies), config.episodes, -1)

    def _failures(self, reports: np.ndarray) -> list[str | None]:
        """Return, for each cell, why the model does not walk there, or None if it does.

        As for a score, a model that an obstacle stops early is tested again on grass.
        """
        bodies = [course.walker_body for course in self._courses]
        failures = list(map(_why_not, reports, bodies))
        doubtful = [
            cell for cell, course in enumerate(self._courses) if failures[cell] and course.terrain != GRASS_COURSE
        ]
        tried = list(dict.fromkeys(bodies[cell] for cell in doubtful))
        if tried:
            on_grass = dict(zip(tried, self._last_reports(tried, [GRASS_COURSE] * len(tried), Observer()), strict=True))
            for cell in doubtful:
                if _why_not(on_grass[bodies[cell]], bodies[cell]) is None:
                    failures[cell] = None
        return failures

    def run(self, observer: Observer) -> dict[str, Any]:
        """Play every cell. The result's `walks` is true if the model walks in any of them."""
        courses = self._courses
        for note in (*self._unread_notes, *courses[0].trail_notes()):
            observer.note(note)
        if any(is_blind(course.leg_scales) for course in courses):
            observer.note(f"Warning: in some cells, {BLIND_WARNING}.")
        reports = self._last_reports(
            [each.walker_body for each in courses], [each.terrain for each in courses], observer
        )
        failures = self._failures(reports)
        rows = [
            cell | _figures(played, course.walker_body) | {"walks": failure is None}
            for cell, course, played, failure in zip(self._cells, courses, reports, failures, strict=True)
        ]
        return {
            "model": self.path,
            "simulator": "fast",
            "env": courses[0].env,
            "episodes": self.config.episodes,
            "seed": self.config.seed,
            "axes": self.axes,
            "grid": rows,
            "mastered": float(np.mean([row["mastered"] for row in rows])),
            "walks": None in failures,
            "why_not": None if None in failures else failures[0],
        } | conditions(self.config, self._cells)
