"""The interface of a curriculum, the records that it gives and takes, and the simplest curriculum, `Uniform`."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import numpy as np

from walker.config.training import TrainConfig
from walker.tasks.space import Task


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
    """Chooses the body and ground of each training episode.

    Each worker makes one, as `Class(config, rng)` with a NumPy generator. `config.space` has the tasks to choose from.
    Only `sample` is required.
    It may also have `update(task, episode)`; `metrics() -> dict` of numbers, for the logs; `levels() -> list` of
    dicts, for levels.csv; and `snapshot() -> dict` with `restore(snapshot)`, for `--resume`.
    """

    def sample(self, progress: float) -> Task:
        """Return the task of a coming episode. `progress` runs from 0 to 1 at `total_steps`."""


class Uniform:
    """Draws each task uniformly from the space. With nothing to vary, that is always the one course."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        self._config = config
        self._rng = rng
        self._space = config.space

    def sample(self, progress: float) -> Task:
        return self._space.task(self._space.draw(self._rng))
