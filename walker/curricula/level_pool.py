"""What the curricula over the terrain space have in common: a pool of the levels most worth playing."""

from dataclasses import astuple, fields
from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Task
from walker.curricula.uniform import Uniform
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, PIT_ENDS, STAIR_ENDS, STUMP_ENDS, Level

CAPACITY, LOGGED = 256, 16
LEAST_RATE = 0.3  # of a running mean: the walker changes, so old episodes must fade
STATISTICS = ("worth", "covered", "plays", "played_at")
KINDS = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stair": STAIR_ENDS}


class LevelPool(Uniform):
    """A level that has been played enters the pool if there is room, or if it is worth more than a rival there."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels, self._statistics = np.zeros((0, len(LEVEL_LOW))), np.zeros((0, len(STATISTICS)))
        self._episodes = 0

    def _worth(self, level: np.ndarray, episode: Episode) -> float:
        """How much an episode says that the walker can still learn from its level."""
        return episode.regret

    def _rivals(self, episode: Episode) -> slice:
        """The rows of the pool that an episode's level may replace."""
        return slice(None)

    def _column(self, name: str) -> np.ndarray:
        return self._statistics[:, STATISTICS.index(name)]

    def _random_level(self) -> np.ndarray:
        return self._rng.uniform(LEVEL_LOW, LEVEL_HIGH)

    def _task(self, level: np.ndarray, progress: float) -> Task:
        return super().sample(progress)._replace(terrain=Level(*level.tolist()))

    def update(self, task: Task, episode: Episode) -> None:
        level = np.array(astuple(task.terrain))
        found = np.array([self._worth(level, episode), episode.covered])
        self._episodes += 1
        if len(rows := np.flatnonzero((self._levels == level).all(axis=1))):
            row = self._statistics[rows[0]]
            row[2:] = row[2] + 1, self._episodes
            row[:2] += max(1 / row[2], LEAST_RATE) * (found - row[:2])
        elif len(self._levels) < CAPACITY:
            self._levels = np.vstack([self._levels, level])
            self._statistics = np.vstack([self._statistics, (*found, 1, self._episodes)])
        else:
            rivals, worth = np.arange(CAPACITY)[self._rivals(episode)], self._column("worth")
            if found[0] > worth[least := rivals[worth[rivals].argmin()]]:
                self._levels[least], self._statistics[least] = level, (*found, 1, self._episodes)

    def metrics(self) -> dict[str, float]:
        """The pool's mean roughness, and the mean of each obstacle's upper end."""
        upper = {kind: self._levels[:, first : first + 2].max(axis=1) for kind, first in KINDS.items()}
        sizes = {"roughness": self._levels[:, 0], **upper}
        return {f"mean_{name}": float(values.sum() / max(len(values), 1)) for name, values in sizes.items()}

    def levels(self) -> list[dict[str, float]]:
        names, best = [field.name for field in fields(Level)], np.argsort(-self._column("worth"), kind="stable")
        rows = np.hstack([self._levels, self._statistics[:, :-1]])[best[:LOGGED]].tolist()
        return [dict(zip((*names, *STATISTICS[:-1]), row, strict=True)) for row in rows]

    def snapshot(self) -> dict[str, Any]:
        return {"levels": self._levels, "statistics": self._statistics, "episodes": self._episodes}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._levels, self._statistics = snapshot["levels"].copy(), snapshot["statistics"].copy()
        self._episodes = snapshot["episodes"]
