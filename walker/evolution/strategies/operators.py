"""DEAP's operators, on a generator of their own."""

import random
from collections.abc import Sequence
from typing import Any

from deap import tools

from walker.support.rebinding import with_globals


class Individual(list[float]):
    """What DEAP's operators expect, without `creator` and its global classes."""

    def __init__(self, genome: Sequence[float], fitness: Any, candidate: Any = None) -> None:
        super().__init__(genome)
        self.fitness, self.candidate = fitness, candidate


class Operators:
    """DEAP draws from the `random` module, which the caller and other threads share. These copies draw from `rng`."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.choose, self.blend, self.mutate = (
            with_globals(operator, random=self.rng) for operator in (tools.selRandom, tools.cxBlend, tools.mutGaussian)
        )
