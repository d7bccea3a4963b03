"""The control: every child is uniform within the bounds."""

from collections.abc import Sequence

import numpy as np

from walker.evolution.strategies.base import Candidate, Child, Strategy


class RandomSearch(Strategy):
    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        return [Child(genome) for genome in np.random.default_rng(seed).random((count, self.space.size)).tolist()]
