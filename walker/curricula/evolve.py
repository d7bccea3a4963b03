"""`--curriculum evolve`: levels bred with DEAP, and selected for lying at the edge of what the walker can do."""

import random

import numpy as np
from deap import tools

from walker.curricula.level_pool import CAPACITY, KINDS, LevelPool
from walker.curricula.protocol import Episode, Task
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, PIT_ENDS, STAIR_ENDS, STUMP_ENDS
from walker.support.rebinding import with_globals

RANGE = np.subtract(LEVEL_HIGH, LEVEL_LOW)
ENDS_BY_ZONE = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stairs": STAIR_ENDS}
# Newcomers keep every mix of obstacles in play. Left alone, the pool would drift to one.
NEWCOMER_RATE, REPLAY_RATE = 0.5, 0.15
ABSENCE_RATE = 0.15  # of each kind of obstacle in a newcomer
MUTATION, MUTATION_RATE = 0.12, 0.5  # a standard deviation as a share of the range, and the share of genes that get it


class EvolvingLevels(LevelPool):
    def _worth(self, level: np.ndarray, episode: Episode) -> float:
        """High if the walker both passed and failed one kind of obstacle, at about one size."""
        passes = episode.passed.get(episode.zone, 0)
        if not episode.failed or passes < 1:
            return 0.0
        rate, first = passes / (passes + 1), ENDS_BY_ZONE[episode.zone]
        smallest, largest = sorted(level[first : first + 2])
        return float(rate * (1 - rate) * smallest / largest) if largest else 0.0

    def sample(self, progress: float) -> Task:
        draw = self._rng.random()
        if draw < NEWCOMER_RATE or len(self._levels) < CAPACITY:
            return self._task(self._newcomer(), progress)
        first, second = self._rng.choice(self._levels, 2)
        return self._task(first if draw < NEWCOMER_RATE + REPLAY_RATE else self._child(first, second), progress)

    def _newcomer(self) -> np.ndarray:
        level = self._random_level()
        for first in KINDS.values():
            level[first : first + 2] *= self._rng.random() >= ABSENCE_RATE
        return level

    def _child(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        own = {"random": random.Random(int(self._rng.integers(2**63)))}  # in place of the global generator
        genes, _ = with_globals(tools.cxTwoPoint, **own)(first.tolist(), second.tolist())
        with_globals(tools.mutGaussian, **own)(genes, 0.0, (MUTATION * RANGE).tolist(), MUTATION_RATE)
        return np.asarray(np.clip(genes, LEVEL_LOW, LEVEL_HIGH))
