"""`--curriculum evolve`: levels bred with DEAP, and selected for lying at the edge of what the walker can do."""

import random

import numpy as np
from deap import tools

from walker.curricula.level_pool import CAPACITY, LevelPool
from walker.curricula.protocol import Episode, Task
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, PIT_ENDS, STAIR_ENDS, STAIR_LIMIT, STUMP_ENDS
from walker.support.rebinding import with_globals

RANGE = np.subtract(LEVEL_HIGH, LEVEL_LOW)
ENDS_BY_ZONE = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stairs": STAIR_ENDS}
# Each kind of obstacle has its own rows of the pool. In one contest, pits would crowd out the others.
NICHES = {zone: slice(index, None, len(ENDS_BY_ZONE)) for index, zone in enumerate(ENDS_BY_ZONE)}
NEWCOMER_RATE = 0.3
ABSENCE_RATE = 0.15  # of each kind of obstacle in a level
ENOUGH_PASSES = 4  # sizes that are failed more often than this suggests teach less
DECAY = 0.9995  # of every worth, with each episode: the walker outgrows old levels
BLEND = 0.2  # how far beyond its parents a child may lie
MUTATION, MUTATION_RATE = 0.08, 0.5  # a standard deviation as a share of the range, and the share of genes that get it


class EvolvingLevels(LevelPool):
    def _worth(self, level: np.ndarray, episode: Episode) -> float:
        """High if the walker passed one kind of obstacle several times and then failed it, at about one size."""
        passes = episode.passed.get(episode.zone, 0)
        if not episode.failed or passes < 1:
            return 0.0
        first = ENDS_BY_ZONE[episode.zone]
        smallest, largest = sorted(level[first : first + 2])
        return float(min(passes / ENOUGH_PASSES, 1) * smallest / largest) if largest else 0.0

    def _rivals(self, episode: Episode) -> slice:
        return NICHES.get(episode.zone, slice(None))

    def update(self, task: Task, episode: Episode) -> None:
        self._column("worth")[:] *= DECAY
        super().update(task, episode)

    def sample(self, progress: float) -> Task:
        is_new = self._rng.random() < NEWCOMER_RATE or len(self._levels) < CAPACITY
        level = self._random_level() if is_new else self._child()
        for first in ENDS_BY_ZONE.values():
            level[first : first + 2] *= self._rng.random() >= ABSENCE_RATE
        return self._task(level, progress)

    def _child(self) -> np.ndarray:
        """Each kind of obstacle comes from two parents of its own niche."""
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
