"""The curricula over the space of levels. Each keeps a pool of the levels that are most worth playing."""

import random
from dataclasses import astuple, fields
from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Task, Uniform
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, PIT_ENDS, STAIR_ENDS, STAIR_LIMIT, STUMP_ENDS, Level
from walker.support.overrides import with_globals

CAPACITY = 256  # over all workers
SMALLEST_POOL = 12  # of one worker
LOGGED = 16  # levels, at each check
LEAST_RATE = 0.3  # of a running mean: the walker changes, so old episodes must fade
STATISTICS = ("worth", "covered", "plays", "played_at")
ENDS_BY_ZONE = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stairs": STAIR_ENDS}

# For replay.
REPLAY_RATE = 0.5  # once the pool is full
TEMPERATURE = 1.0
STALENESS_SHARE = 0.3

# For breeding.
RANGE = np.subtract(LEVEL_HIGH, LEVEL_LOW)
# Each kind of obstacle has its own rows of the pool. In one contest, pits would crowd out the others.
NICHES = {zone: slice(index, None, len(ENDS_BY_ZONE)) for index, zone in enumerate(ENDS_BY_ZONE)}
NEWCOMER_RATE = 0.3
ABSENCE_RATE = 0.15  # of each kind of obstacle in a level
ENOUGH_PASSES = 4  # sizes that are failed more often than this suggests teach less
DECAY = 0.9995  # of every worth, with each episode: the walker outgrows old levels
BLEND = 0.2  # how far beyond its parents a child may lie
MUTATION = 0.08  # a standard deviation, as a share of the range
MUTATION_RATE = 0.5  # the share of genes that get it


class LevelPool(Uniform):
    """A pool of levels. One that has been played enters if there is room, or if it is worth more than a rival.

    A worker sees only its own share of the episodes, so it keeps that share of the levels, and its pool moves at the
    same pace on any number of workers.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels = np.zeros((0, len(LEVEL_LOW)))
        self._statistics = np.zeros((0, len(STATISTICS)))
        self._episodes = 0
        self._capacity = max(CAPACITY // config.workers, SMALLEST_POOL)

    def _worth(self, level: np.ndarray, episode: Episode) -> float:
        """Return how much an episode says that the walker can still learn from its level."""
        return episode.regret

    def _rivals(self, episode: Episode) -> slice:
        """Return the rows of the pool that an episode's level may replace."""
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
        same = np.flatnonzero((self._levels == level).all(axis=1))
        if len(same):
            means = self._statistics[same[0], :2]
            plays = self._column("plays")[same[0]] + 1
            means = means + max(1 / plays, LEAST_RATE) * (found - means)
            self._statistics[same[0]] = (*means, plays, self._episodes)
        elif len(self._levels) < self._capacity:
            self._levels = np.vstack([self._levels, level])
            self._statistics = np.vstack([self._statistics, (*found, 1, self._episodes)])
        else:
            rivals = np.arange(len(self._levels))[self._rivals(episode)]
            worth = self._column("worth")
            weakest = rivals[worth[rivals].argmin()]
            if found[0] > worth[weakest]:
                self._levels[weakest] = level
                self._statistics[weakest] = (*found, 1, self._episodes)

    def metrics(self) -> dict[str, float]:
        """Return the pool's mean roughness, and the mean of each obstacle's upper end."""
        firsts = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stair": STAIR_ENDS}
        upper = {kind: self._levels[:, first : first + 2].max(axis=1) for kind, first in firsts.items()}
        sizes = {"roughness": self._levels[:, 0], **upper}
        return {f"mean_{name}": float(values.sum() / max(len(values), 1)) for name, values in sizes.items()}

    def levels(self) -> list[dict[str, float]]:
        """Return the levels that are worth most, with their statistics."""
        names = [field.name for field in fields(Level)]
        best = np.argsort(-self._column("worth"), kind="stable")
        rows = np.hstack([self._levels, self._statistics[:, :-1]])[best[:LOGGED]].tolist()
        return [dict(zip((*names, *STATISTICS[:-1]), row, strict=True)) for row in rows]

    def snapshot(self) -> dict[str, Any]:
        return {"levels": self._levels, "statistics": self._statistics, "episodes": self._episodes}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._levels = snapshot["levels"].copy()
        self._statistics = snapshot["statistics"].copy()
        self._episodes = snapshot["episodes"]


class LevelReplay(LevelPool):
    """`--curriculum replay`: prioritised level replay (Jiang and others, 2021), over levels drawn uniformly."""

    def sample(self, progress: float) -> Task:
        if self._rng.random() >= REPLAY_RATE * min(len(self._levels) / self._capacity, 1):
            return self._task(self._random_level(), progress)
        by_rank = (1 + (-self._column("worth")).argsort().argsort()) ** (-1 / TEMPERATURE)
        by_age = 1 + self._episodes - self._column("played_at")
        chances = (1 - STALENESS_SHARE) * by_rank / by_rank.sum() + STALENESS_SHARE * by_age / by_age.sum()
        return self._task(self._levels[self._rng.choice(len(chances), p=chances)], progress)


class EvolvingLevels(LevelPool):
    """`--curriculum evolve`: levels bred with DEAP, and selected for lying at the edge of what the walker can do."""

    def _worth(self, level: np.ndarray, episode: Episode) -> float:
        """Return up to 1 if the walker passed one kind of obstacle several times and then failed it, at one size."""
        passes = episode.passed.get(episode.zone, 0)
        if not episode.failed or passes < 1:
            return 0.0
        first = ENDS_BY_ZONE[episode.zone]
        smallest, largest = sorted(level[first : first + 2])
        return float(min(passes / ENOUGH_PASSES, 1) * smallest / largest) if largest else 0.0

    def _rivals(self, episode: Episode) -> slice:
        return NICHES.get(episode.zone, slice(None))

    def update(self, task: Task, episode: Episode) -> None:
        self._column("worth")[:] *= DECAY**self._config.workers
        super().update(task, episode)

    def sample(self, progress: float) -> Task:
        is_new = self._rng.random() < NEWCOMER_RATE or len(self._levels) < self._capacity
        level = self._random_level() if is_new else self._child()
        for first in ENDS_BY_ZONE.values():
            if self._rng.random() < ABSENCE_RATE:
                level[first : first + 2] = 0
        return self._task(level, progress)

    def _child(self) -> np.ndarray:
        """Return a new level, in which each kind of obstacle comes from two parents of its own niche."""
        from deap import tools

        own = {"random": random.Random(int(self._rng.integers(2**63)))}  # in place of the global generator
        blend = with_globals(tools.cxBlend, **own)
        crosses = {
            zone: blend(*self._rng.choice(self._levels[rows], 2).tolist(), BLEND)[0] for zone, rows in NICHES.items()
        }
        genes = list(own["random"].choice(list(crosses.values())))
        for zone, first in ENDS_BY_ZONE.items():
            genes[first : first + 2] = crosses[zone][first : first + 2]
        genes[STAIR_LIMIT] = crosses["stairs"][STAIR_LIMIT]
        with_globals(tools.mutGaussian, **own)(genes, 0.0, (MUTATION * RANGE).tolist(), MUTATION_RATE)
        return np.asarray(np.clip(genes, LEVEL_LOW, LEVEL_HIGH))
