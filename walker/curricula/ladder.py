"""Leads a teacher up the rungs to one hard course, and then keeps the walker there."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode
from walker.tasks.rungs import RUNG
from walker.tasks.space import Task

LEAST_SHARE = 0.05  # of the episodes that are on the course itself, so that its mastery is always known
NEAR_THE_TOP = 0.9  # an episode from this rung up tells of the course itself
MEMORY = 50  # episodes of one worker, in each running mean
KINDS = ("stump", "stairs", "pit")


class Ladder:
    """Lets a teacher choose among the rungs, but gives the course itself to as large a share as the walker covers.

    A teacher leaves a task once it is mastered, but the top rung is what the user asked for. An easy course is soon
    covered, so it loses few episodes to the lower rungs.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator, teacher: Any) -> None:
        self._space = config.space
        self._ramp = config.curriculum_ramp
        self._rng = rng
        self._teacher = teacher
        self._column = self._space.names.index(RUNG.name)
        self._covered = 0.0  # of the course itself
        self._rung = RUNG.low  # that was drawn

    def sample(self, progress: float) -> Task:
        point = self._space.point(self._teacher.sample(progress))
        if self._rng.random() < max(self._covered, LEAST_SHARE):
            point[self._column] = RUNG.high
        if self._ramp:
            point[self._column] = max(point[self._column], min(progress / self._ramp, RUNG.high))
        self._rung += (point[self._column] - self._rung) / MEMORY
        return self._space.task(point)

    def update(self, task: Task, episode: Episode) -> None:
        self._teacher.update(task, episode)
        if self._space.point(task)[self._column] >= NEAR_THE_TOP:
            self._covered += (episode.covered - self._covered) / MEMORY

    def metrics(self) -> dict[str, float]:
        """Return the mean rung of the recent draws, as the level of each kind of obstacle."""
        return {f"{kind}_level": float(self._rung) for kind in KINDS}

    def snapshot(self) -> dict[str, Any]:
        return {"teacher": self._teacher.snapshot(), "covered": self._covered, "rung": float(self._rung)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._teacher.restore(snapshot["teacher"])
        self._covered = snapshot["covered"]
        self._rung = snapshot["rung"]
