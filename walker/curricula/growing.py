"""What the curricula that grow towards a target have in common."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Task
from walker.curricula.uniform import Uniform


class Growing(Uniform):
    """Each of `_levels` runs from 0, the easiest, to 1, the target."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels: dict[str, float] = {}

    def _move(self, name: str, by: float = 0.0, least: float = 0.0) -> float:
        self._levels[name] = min(max(self._levels[name] + by, least), 1.0)
        return self._levels[name]

    def update(self, task: Task, episode: Episode) -> None:
        """Subclasses move their levels here."""

    def metrics(self) -> dict[str, float]:
        return {f"{name}_level": level for name, level in self._levels.items()}

    def snapshot(self) -> dict[str, Any]:
        return dict(self._levels)

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._levels = {name: snapshot[name] for name in self._levels}
