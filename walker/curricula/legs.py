"""`--curriculum legs`: from the stock body to the one that was asked for."""

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.growing import Growing
from walker.curricula.protocol import Episode, Task
from walker.physics.body import Body

RAMP = 0.6  # of total_steps: legs that lag behind would leave the target body untrained
STRIDE, COVERED_TO_GROW = 0.1, 0.25  # the stride is for an episode of every walker


class GrowingLegs(Growing):
    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels["legs"] = 0.0

    def sample(self, progress: float) -> Task:
        task, level = (
            super().sample(progress),
            self._move("legs", least=progress / (self._config.curriculum_ramp or RAMP)),
        )
        return task._replace(body=Body(tuple(scale**level for scale in task.body.legs), task.body.physics))

    def update(self, task: Task, episode: Episode) -> None:
        super().update(task, episode)
        if episode.covered >= COVERED_TO_GROW:
            self._move("legs", STRIDE * self._config.workers / self._config.num_envs)
