"""What a search asks of a strategy. Only `ask` has no default."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Genome, Space


class Child(NamedTuple):
    """With `inherit`, its weights come from the first of its parents."""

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


class Showcase(NamedTuple):
    """What a strategy has found, besides a winner: keys for result.json, rows of archive.csv, and cells' models."""

    result: Mapping[str, Any] = {}
    rows: Sequence[Mapping[str, Any]] = ()
    cells: Mapping[str, int] = {}  # from a name to a candidate's id


class Strategy:
    """Each generation calls `ask`, `rank`, `tell`, `kept` and `snapshot`, in that order."""

    prunes = True  # whether a candidate that is far behind at halfway may be stopped

    def __init__(self, space: Space, config: EvolveConfig) -> None:
        self.space, self.config = space, config

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        """`parents` are the last generation's better half, best first: at first, none. Draw from `seed` alone."""
        raise NotImplementedError

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Best first. They are a generation's elites, and its children that did not fail."""
        return sorted(candidates, key=lambda candidate: (candidate.stopped, -candidate.fitness, candidate.id))

    def tell(self, children: Sequence[Candidate]) -> None:
        """Those of the last `ask`, best first and failures last. It is not called if all of them failed."""

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """Those whose models must stay: any of the latest generation, or of those kept last time."""
        return []

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        return Showcase()

    def centre(self) -> Genome | None:
        """Its own estimate of the best genome. A shared policy ends on this, or else on the best candidate."""
        return None

    def snapshot(self) -> dict[str, Any]:
        """For `--resume`: numbers, text and arrays, in lists and dicts. By default, its attributes."""
        return {name: value for name, value in vars(self).items() if value is not self.space and name != "config"}

    def restore(self, snapshot: dict[str, Any]) -> None:
        vars(self).update(snapshot)
