"""`--curriculum evolve` on the whole space of levels, where it can breed each kind of obstacle by itself."""

import random

import numpy as np

from walker.curricula.pools import EvolvingTasks
from walker.curricula.protocol import Episode
from walker.physics.levels import PIT_ENDS, STAIR_ENDS, STAIR_LIMIT, STUMP_ENDS

ENDS_BY_ZONE = {"pit": PIT_ENDS, "stump": STUMP_ENDS, "stairs": STAIR_ENDS}
# Each kind of obstacle has its own rows of the pool. If they all competed, pits would crowd out the others.
NICHES = {zone: slice(index, None, len(ENDS_BY_ZONE)) for index, zone in enumerate(ENDS_BY_ZONE)}
ABSENCE_RATE = 0.15  # the chance that a new level leaves out a kind of obstacle
ENOUGH_PASSES = 4  # a level has its full worth if the walker passes this many obstacles before it fails


class EvolvingLevels(EvolvingTasks):
    """Breeds levels on which the walker passes an obstacle several times before it fails at one.

    The first eight numbers of each point are its level.
    """

    def _worth(self, point: np.ndarray, episode: Episode) -> float:
        """Return how much the walker can learn from this level, from 0 to 1.

        The worth is highest if the walker passed several obstacles of one kind, and then failed at another of that
        kind. A wide range of sizes lowers it.
        """
        passes = episode.passed.get(episode.zone, 0)
        if not episode.failed or passes < 1:
            return 0.0
        first = ENDS_BY_ZONE[episode.zone]
        smallest, largest = sorted(point[first : first + 2])
        return float(min(passes / ENOUGH_PASSES, 1) * smallest / largest) if largest else 0.0

    def _rivals(self, episode: Episode) -> slice:
        return NICHES.get(episode.zone, slice(None))

    def _next_point(self) -> np.ndarray:
        point = super()._next_point()
        for first in ENDS_BY_ZONE.values():
            if self._rng.random() < ABSENCE_RATE:
                point[first : first + 2] = 0
        return point

    def _child(self, generator: random.Random) -> list[float]:
        """Return a new level. Each kind of obstacle in it is bred from two parents that were selected for that kind."""
        crosses = {zone: self._cross(rows, generator) for zone, rows in NICHES.items()}
        genes = list(generator.choice(list(crosses.values())))
        for zone, first in ENDS_BY_ZONE.items():
            genes[first : first + 2] = crosses[zone][first : first + 2]
        genes[STAIR_LIMIT] = crosses["stairs"][STAIR_LIMIT]
        return genes
