"""CMA-ES, as DEAP has it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import cma

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Genome, Space
from walker.evolution.strategies.base import Candidate, Child, Individual, Strategy

SPREAD = 0.25  # a standard deviation, as a share of a setting's range
STATE = ("centroid", "sigma", "pc", "ps", "C", "diagD", "B", "BD", "update_count")
# The standard deviations, in positions, beyond which the distribution has collapsed or blown up.
NARROWEST = 1e-6
WIDEST = 2.0


class Cma(Strategy):
    """CMA-ES, which adapts a normal distribution over genomes.

    Its samples may lie outside the genes' bounds. `Space.bounded` brings them back inside.
    """

    def __init__(self, space: Space, config: EvolveConfig) -> None:
        super().__init__(space, config)
        self._cma = self._around(space.start)

    def _deviations(self, body: float) -> np.ndarray:
        return np.maximum(self.space.deviations(body, SPREAD), 10 * NARROWEST)

    def _around(self, centre: Genome) -> Any:
        body = self.config.body_mutation if self.config.inherit else self.config.body_spread
        return cma.Strategy(centre, 1.0, cmatrix=np.diag(self._deviations(body) ** 2))

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        state = self._cma
        # DEAP's own `generate` draws from NumPy's global generator.
        noise = np.random.RandomState(seed).standard_normal((count, state.dim))
        genomes = (state.centroid + state.sigma * np.dot(noise, state.BD.T)).tolist()
        if not parents:
            genomes[0] = state.centroid.tolist()
        if not parents or not self.config.inherit:
            return [Child(genome) for genome in genomes]
        # Each child inherits from the parent whose body is nearest to its own.
        space = self.space
        bodies = np.array([space.bounded(parent.genome) for parent in parents]) * space.is_body
        distances = (np.linalg.norm(bodies - space.bounded(genome) * space.is_body, axis=1) for genome in genomes)
        return [Child(genome, (parents[far.argmin()].id,)) for genome, far in zip(genomes, distances, strict=True)]

    def tell(self, children: Sequence[Candidate]) -> None:
        before = self._cma.centroid
        self._cma.computeParams({"mu": max(len(children) // 2, 1)})
        with np.errstate(all="ignore"):
            self._cma.update([Individual(child.genome, -rank) for rank, child in enumerate(children)])
        # A shared policy favours the bodies that it knows best, so the spread would shrink too soon.
        if self.config.shared_policy:
            self._damp_update(before)
        widths = self._cma.sigma * self._cma.diagD
        if not NARROWEST < widths.min() <= widths.max() < WIDEST:  # collapsed or blown up: start afresh
            self._cma = self._around(self.space.bounded(children[0].genome))
        # The arrays' memory layout affects rounding, so give them the layout that a resumed run would have.
        self.restore(self.snapshot())

    def _damp_update(self, before: np.ndarray) -> None:
        """Slow the centre's move from `before`, and keep the spread between body_mutation and body_spread."""
        config = self.config
        state = self._cma
        state.centroid = np.array(self.space.bounded(before + config.centre_rate * (state.centroid - before)))
        least = self._deviations(config.body_mutation).min()
        most = self._deviations(config.body_spread).max()
        widths = np.clip(state.sigma * np.nan_to_num(state.diagD), min(least, most), most)
        state.sigma = float(np.clip(state.sigma, min(least / most, 1), 1))
        state.diagD = widths / state.sigma
        state.BD = state.B * state.diagD
        state.C = state.BD @ state.BD.T

    def centre(self) -> Genome:
        return self.space.bounded(self._cma.centroid)

    def snapshot(self) -> dict[str, Any]:
        return {name: np.asarray(getattr(self._cma, name)).tolist() for name in STATE}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, value in snapshot.items():
            setattr(self._cma, name, np.array(value) if isinstance(value, list) else value)
