"""What a search asks of a strategy, and the simplest one: random search."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Genome, Space


class Child(NamedTuple):
    """A genome to evaluate, and its parents' ids. With `inherit`, its weights come from the first of them."""

    genome: Genome
    parents: tuple[int, ...] = ()


class Candidate(NamedTuple):
    """A child that has been tested. `lineage_steps` counts all the training that went into its weights.

    The measures are as in candidates.csv. One that failed has a fitness of minus infinity.
    """

    id: int
    genome: Genome
    fitness: float
    energy: float
    leg_area: float
    lineage_steps: int
    stopped: bool = False
    leg_length: float = 0.0
    speed: float = 0.0
    distance: float = 0.0
    falls: float = 0.0
    mean_return: float = 0.0
    walks: bool = True


class Generation(NamedTuple):
    """The walkers to evaluate together, by their ids in candidates.csv. An elite's new test has an id of its own."""

    number: int
    children: dict[int, Child]
    elites: dict[int, Candidate]

    @property
    def members(self) -> dict[int, Child]:
        """The elites and then the children. An elite is given as a child of itself."""
        return {id: Child(elite.genome, (elite.id,)) for id, elite in self.elites.items()} | self.children


class Individual(list[float]):
    """A genome as DEAP expects it, without `creator` and its global classes."""

    def __init__(self, genome: Sequence[float], fitness: Any, candidate: Any = None) -> None:
        super().__init__(genome)
        self.fitness = fitness
        self.candidate = candidate


class Showcase(NamedTuple):
    """What a strategy has found, besides a winner: keys for result.json, rows of archive.csv, and cells' models."""

    result: Mapping[str, Any] = {}
    rows: Sequence[Mapping[str, Any]] = ()
    cells: Mapping[str, int] = {}  # from a name to a candidate's id


class Strategy:
    """A way of breeding. Each generation calls `ask`, `rank`, `tell` and `kept`. Only `ask` has no default."""

    prunes = True  # whether a candidate that is far behind at halfway may be stopped

    def __init__(self, space: Space, config: EvolveConfig) -> None:
        self.space = space
        self.config = config

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        """Return `count` children.

        Args:
            parents: the last generation's better half, best first. At first there are none.
            seed: the only source of chance that may be used, so that a resumed search goes on alike.
        """
        raise NotImplementedError

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return a generation's candidates best first: its elites, and its children that did not fail."""
        return sorted(candidates, key=lambda each: (not each.walks, each.stopped, -each.fitness, each.id))

    def tell(self, children: Sequence[Candidate]) -> None:
        """Learn from the last `ask`'s children, best first and failures last. It is not called if all failed."""

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates whose models must stay: any of the latest generation, or of those kept last time."""
        return []

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        """Return what there is to show of the candidates that are kept."""
        return Showcase()

    def centre(self) -> Genome | None:
        """Return the strategy's own estimate of the best genome, if it has one. A shared policy ends on it."""
        return None

    def snapshot(self) -> dict[str, Any]:
        """Return the state for `--resume`: numbers, text and arrays, in lists and dicts. By default, the attributes."""
        return {name: value for name, value in vars(self).items() if value is not self.space and name != "config"}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from what `snapshot` returned."""
        vars(self).update(snapshot)


class RandomSearch(Strategy):
    """The control: every child is uniform within the bounds."""

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        return [Child(genome) for genome in np.random.default_rng(seed).random((count, self.space.size)).tolist()]
