"""No curriculum: every episode is drawn from what was asked for."""

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Task
from walker.physics.body import Body, leg_scales


class Uniform:
    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        self._config, self._rng, self._target = config, rng, Task(config.walker_body, config.training_terrain)

    def sample(self, progress: float) -> Task:
        if self._config.scale_range is None:
            return self._target
        low, high = self._config.scale_range
        legs = leg_scales(self._rng.uniform(low, high), self._config.legs)
        return self._target._replace(body=Body(legs, self._target.body.physics))
