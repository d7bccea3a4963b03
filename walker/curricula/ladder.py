"""Trains for one hard course by way of easier versions of it, which are called rungs."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode
from walker.tasks.rungs import RUNG
from walker.tasks.space import Task

LEAST_SHARE = 0.05  # at least this share of episodes play the full course, so that progress on it is always measured
NEAR_THE_TOP = 0.9  # an episode on this rung or a higher one counts as one on the full course
MEMORY = 50  # each running mean covers about this many of one worker's episodes
KINDS = ("stump", "stairs", "pit")


class Ladder:
    """Lets a teacher choose among the rungs, but plays the full course more often as the walker improves.

    If the walker covers 60% of the full course, at least 60% of its episodes are played there. A teacher alone would
    leave that course once it was mastered, although it is the one that the user asked for.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator, teacher: Any) -> None:
        self._space = config.space
        self._ramp = config.curriculum_ramp
        self._rng = rng
        self._teacher = teacher
        self._column = self._space.names.index(RUNG.name)
        self.covered = 0.0  # the running mean of the share of the full course that the walker covers
        self.rung = RUNG.low  # the running mean of the rungs that were drawn

    def sample(self, progress: float) -> Task:
        point = self._space.point(self._teacher.sample(progress))
        if self._rng.random() < max(self.covered, LEAST_SHARE):
            point[self._column] = RUNG.high
        if self._ramp:
            point[self._column] = max(point[self._column], min(progress / self._ramp, RUNG.high))
        self.rung += (float(point[self._column]) - self.rung) / MEMORY
        return self._space.task(point)

    def update(self, task: Task, episode: Episode) -> None:
        self._teacher.update(task, episode)
        if self._space.point(task)[self._column] >= NEAR_THE_TOP:
            self.covered += (episode.covered - self.covered) / MEMORY

    def metrics(self) -> dict[str, float]:
        """Return the mean rung of the recent draws, as the level of each kind of obstacle."""
        return {f"{kind}_level": self.rung for kind in KINDS}

    def snapshot(self) -> dict[str, Any]:
        return {"teacher": self._teacher.snapshot(), "covered": self.covered, "rung": self.rung}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._teacher.restore(snapshot["teacher"])
        self.covered = snapshot["covered"]
        self.rung = snapshot["rung"]
