"""The three DEAP strategies, behind one interface: ask for children, rank a generation, tell the ranking."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from deap import base, cma, tools

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Genome, Space, folded

MUTATION, CMA_SPREAD = 0.1, 0.25  # standard deviations, as shares of a setting's range
CROSSOVER_RATE, BLEND, TOURNAMENT = 0.7, 0.25, 2
CMA_STATE = ("centroid", "sigma", "pc", "ps", "C", "diagD", "B", "BD", "update_count")
CMA_NARROWEST, CMA_WIDEST = 1e-6, 2.0


class Child(NamedTuple):
    """With `inherit`, its weights come from the first of its parents."""

    genome: Genome
    parents: tuple[int, ...] = ()


class Candidate(NamedTuple):
    """One that has a model. `lineage_steps` counts all the training that went into its weights."""

    id: int
    genome: Genome
    fitness: float
    energy: float
    leg_area: float
    lineage_steps: int
    stopped: bool = False


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """DEAP draws from the global generators. They are lent to it, and handed back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class _Individual(list[float]):
    """What DEAP's operators expect, without `creator` and its global classes."""

    def __init__(self, genome: Sequence[float], fitness: Any, candidate: Any = None) -> None:
        super().__init__(genome)
        self.fitness, self.candidate = fitness, candidate


class _TwoObjectives(base.Fitness):  # type: ignore[misc]
    weights = (1.0, -1.0)


class Strategy:
    """The genetic algorithm: tournaments, blend crossover and Gaussian mutation."""

    def __init__(self, config: EvolveConfig, space: Space) -> None:
        self._config, self._space = config, space

    def ask(self, count: int, parents: Sequence[Candidate]) -> list[Child]:
        """`parents` are ranked, best first. With none, the children are a first generation."""
        if not parents:
            return [Child(self._space.start), *(self._newcomer() for _ in range(count - 1))]
        pool = [_Individual(parent.genome, -rank, parent) for rank, parent in enumerate(parents)]
        return [self._breed(*tools.selTournament(pool, 2, TOURNAMENT)) for _ in range(count)]

    def _newcomer(self) -> Child:
        space = self._space
        (near,) = tools.mutGaussian(list(space.start), 0.0, space.deviations(self._config.body_spread, 0.0), 1.0)
        return Child(folded([at if body else random.random() for at, body in zip(near, space.is_body, strict=True)]))

    def _breed(self, first: _Individual, second: _Individual) -> Child:
        genome, parents = list(first), [first.candidate.id]
        if first is not second and random.random() < CROSSOVER_RATE:
            blend, _ = tools.cxBlend(list(first), list(second), BLEND)
            # Inherited weights would not walk on a body halfway to another parent's.
            genome = np.where(self._space.is_body & self._config.inherit, genome, blend).tolist()
            parents.append(second.candidate.id)
        tools.mutGaussian(genome, 0.0, self._space.deviations(self._config.body_mutation, MUTATION), 1.0)
        return Child(folded(genome), tuple(parents))

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Best first."""
        return sorted(candidates, key=lambda candidate: (candidate.stopped, -candidate.fitness, candidate.id))

    def tell(self, genomes: Sequence[Genome]) -> None:
        """The children of the last `ask`, best first and failures last."""

    def snapshot(self) -> dict[str, Any]:
        return {}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """The genetic algorithm has no state but its parents."""


class Nsga2(Strategy):
    """Ranks by Pareto front and then by crowding, which makes the tournaments NSGA-II's crowded ones."""

    def fronts(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        pool = [
            _Individual(each.genome, _TwoObjectives((each.fitness, getattr(each, self._config.objective))), each)
            for each in super().rank(candidates)
        ]
        fronts = tools.sortNondominated(pool, len(pool))
        for front in fronts:
            tools.emo.assignCrowdingDist(front)
            front.sort(key=lambda each: (-each.fitness.crowding_dist, -each.candidate.fitness))
        return [[each.candidate for each in front] for front in fronts]

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [candidate for front in self.fronts(candidates) for candidate in front]


class Cma(Strategy):
    """It samples without bounds, and the space mirrors each sample into its range."""

    def __init__(self, config: EvolveConfig, space: Space) -> None:
        super().__init__(config, space)
        self._cma = self._around(space.start)

    def _around(self, centre: Genome) -> Any:
        config = self._config
        body = config.body_mutation if config.inherit else config.body_spread
        deviations = np.maximum(self._space.deviations(body, CMA_SPREAD), 10 * CMA_NARROWEST)
        return cma.Strategy(centre, 1.0, cmatrix=np.diag(deviations**2))

    def ask(self, count: int, parents: Sequence[Candidate]) -> list[Child]:
        self._cma.lambda_ = count
        genomes = [sample.tolist() for sample in self._cma.generate(np.asarray)]
        if not parents:
            genomes[0] = self._cma.centroid.tolist()
        if not parents or not self._config.inherit:
            return [Child(genome) for genome in genomes]
        bodies = np.array([folded(parent.genome) for parent in parents]) * self._space.is_body
        distances = (np.linalg.norm(bodies - folded(genome) * self._space.is_body, axis=1) for genome in genomes)
        return [Child(genome, (parents[far.argmin()].id,)) for genome, far in zip(genomes, distances, strict=True)]

    def tell(self, genomes: Sequence[Genome]) -> None:
        self._cma.computeParams({"mu": max(len(genomes) // 2, 1)})
        with np.errstate(all="ignore"):
            self._cma.update([_Individual(genome, -rank) for rank, genome in enumerate(genomes)])
        widths = self._cma.sigma * self._cma.diagD
        if not CMA_NARROWEST < widths.min() <= widths.max() < CMA_WIDEST:  # collapsed or blown up: start afresh
            self._cma = self._around(folded(genomes[0]))
        self.restore(self.snapshot())  # the arrays' layout sways rounding, so make it that of a resumed run

    def snapshot(self) -> dict[str, Any]:
        return {name: np.asarray(getattr(self._cma, name)).tolist() for name in CMA_STATE}

    def restore(self, snapshot: dict[str, Any]) -> None:
        for name, value in snapshot.items():
            setattr(self._cma, name, np.array(value) if isinstance(value, list) else value)


def make_strategy(config: EvolveConfig, space: Space) -> Strategy:
    return {"ga": Strategy, "cma": Cma, "nsga2": Nsga2}[config.strategy](config, space)
