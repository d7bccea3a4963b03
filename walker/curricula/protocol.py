"""What a class named by `--curriculum` must have, and what it is told."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from walker.physics.body import Body


class Task(NamedTuple):
    """One episode's body and ground. `terrain` is a `Terrain` or a `Level`. `tag` is the curriculum's own."""

    body: Body
    terrain: Any
    tag: int = 0


class Episode(NamedTuple):
    """A training episode. `covered` is the share of the course; `zone` is the kind of ground where it ended.

    `passed` counts the obstacles of each kind. `regret` is the mean of its positive advantages.
    """

    total: float
    steps: int
    covered: float
    ending: str
    zone: str
    passed: Mapping[str, int]
    regret: float

    @property
    def failed(self) -> bool:
        return self.ending in ("fell", "stagnated")


class Curriculum(Protocol):
    """Each worker makes one, as `Class(config, rng)` with a NumPy generator. Only `sample` is required.

    It may also have `update(task, episode)`; `metrics() -> dict` of numbers, for the logs; `levels() -> list` of
    dicts, for levels.csv; and `snapshot() -> dict` with `restore(snapshot)`, for `--resume`.
    """

    def sample(self, progress: float) -> Task:
        """The task of a coming episode. `progress` runs from 0 to 1 at `total_steps`."""
