"""`--curriculum terrain` on the whole space of levels, where each kind of obstacle has a ladder of its own."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.ladder import Ladder
from walker.curricula.learnable import Learnable
from walker.curricula.levels import EvolvingLevels
from walker.curricula.protocol import Episode
from walker.tasks.space import ALL_LEVELS, Task

NUMBERS_BY_KIND = {
    "roughness": ("roughness",),
    "pit": ("pit_from", "pit_to"),
    "stump": ("stump_from", "stump_to"),
    "stairs": ("stair_from", "stair_to", "stair_limit"),
}
MIXED_SHARE = 0.3  # of the steps go to levels that mix the kinds
LEAST_NEED = 0.15  # a ladder that is mastered still gets some steps, so that the walker does not forget it
FIRST_LENGTH = 200.0  # steps: the guess at an episode's length, before any has ended
MEMORY = 100  # each running mean of the lengths covers about this many episodes


def hardest_level_of(kind: str) -> tuple[float, ...]:
    """Return the level that has this kind of obstacle at its largest, and no other kind."""
    return tuple(high if name in NUMBERS_BY_KIND[kind] else low for name, (low, high) in ALL_LEVELS.items())


class LevelLadders:
    """Shares the steps between a ladder for each kind of obstacle, and bred levels that mix the kinds.

    On mixed levels alone the walker seldom meets the largest obstacles, because a smaller one of another kind stops it
    first. A task's tag is the index of the teacher that chose it.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        self._rng = rng
        courses = [config.renewed({"level": hardest_level_of(kind)}) for kind in NUMBERS_BY_KIND]
        self._ladders = [Ladder(course, rng, Learnable(course, rng)) for course in courses]
        self._mixed = EvolvingLevels(config, rng)
        self._teachers: list[Ladder | EvolvingLevels] = [*self._ladders, self._mixed]
        self._lengths = np.full(len(self._teachers), FIRST_LENGTH)

    def sample(self, progress: float) -> Task:
        needs = np.array([1 - ladder.covered + LEAST_NEED for ladder in self._ladders])
        shares = np.append((1 - MIXED_SHARE) * needs / needs.sum(), MIXED_SHARE)
        # The shares are of steps, so a teacher whose episodes last longer is asked less often.
        weights = shares / self._lengths
        index = int(self._rng.choice(len(weights), p=weights / weights.sum()))
        return self._teachers[index].sample(progress)._replace(tag=index)

    def update(self, task: Task, episode: Episode) -> None:
        self._lengths[task.tag] += (episode.steps - self._lengths[task.tag]) / MEMORY
        self._teachers[task.tag].update(task, episode)

    def metrics(self) -> dict[str, float]:
        """Return each ladder's mean rung, and the means of the mixed levels."""
        rungs = {f"{kind}_level": ladder.rung for kind, ladder in zip(NUMBERS_BY_KIND, self._ladders, strict=True)}
        return rungs | self._mixed.metrics()

    def levels(self) -> list[dict[str, float]]:
        return self._mixed.levels()

    def snapshot(self) -> dict[str, Any]:
        return {"teachers": [teacher.snapshot() for teacher in self._teachers], "lengths": self._lengths}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for teacher, saved in zip(self._teachers, snapshot["teachers"], strict=True):
            teacher.restore(saved)
        self._lengths = snapshot["lengths"]
