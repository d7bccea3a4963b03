"""`--curriculum replay`: prioritised level replay (Jiang and others, 2021), over levels drawn uniformly."""

from walker.curricula.level_pool import CAPACITY, LevelPool
from walker.curricula.protocol import Task

REPLAY_RATE = 0.5  # once the pool is full
TEMPERATURE, STALENESS_SHARE = 1.0, 0.3


class LevelReplay(LevelPool):
    def sample(self, progress: float) -> Task:
        if self._rng.random() >= REPLAY_RATE * len(self._levels) / CAPACITY:
            return self._task(self._random_level(), progress)
        by_rank = (1 + (-self._column("worth")).argsort().argsort()) ** (-1 / TEMPERATURE)
        by_age = 1 + self._episodes - self._column("played_at")
        chances = (1 - STALENESS_SHARE) * by_rank / by_rank.sum() + STALENESS_SHARE * by_age / by_age.sum()
        return self._task(self._rng.choice(self._levels, p=chances), progress)
