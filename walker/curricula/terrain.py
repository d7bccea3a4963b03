"""`--curriculum terrain`: each kind of obstacle grows or shrinks, to keep the walker passing most of them."""

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.growing import Growing
from walker.curricula.protocol import Episode, Task

SIZE_DIALS = {"stump": "stump_height", "stairs": "stair_height", "pit": "pit_width"}
FIRST_LEVEL = 0.3
PASS_RATE = 0.6  # at which a level holds still
STRIDE = 0.25  # for one attempt by every walker


class GrowingTerrain(Growing):
    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels |= dict.fromkeys(SIZE_DIALS, FIRST_LEVEL)

    def sample(self, progress: float) -> Task:
        task, ramp = super().sample(progress), self._config.curriculum_ramp
        least = max(FIRST_LEVEL, progress / ramp if ramp else 0.0)
        sizes = {dial: getattr(task.terrain, dial) * self._move(kind, least=least) for kind, dial in SIZE_DIALS.items()}
        return task._replace(terrain=task.terrain._replace(**sizes))

    def update(self, task: Task, episode: Episode) -> None:
        super().update(task, episode)
        for kind in SIZE_DIALS:
            failed = episode.failed and episode.zone == kind
            surplus = (1 - PASS_RATE) * episode.passed[kind] - PASS_RATE * failed
            self._move(kind, surplus * STRIDE / self._config.num_envs, FIRST_LEVEL)
