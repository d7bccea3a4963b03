"""The deterministic policy: raw observations in, the Gaussian's mean out."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from walker.agent.batched import BatchedPolicy as BatchedPolicy
from walker.agent.batched import network_of as network_of
from walker.errors import InputError
from walker.physics.body import leg_scales
from walker.physics.state import OBSERVATION_SIZE
from walker.runs.models import Model


class Policy:
    """A trained walker. `legs` are the 8 scales that it was trained for."""

    def __init__(self, model: Model) -> None:
        self.legs = list(leg_scales(model.settings["scale_legs"], model.settings["legs"]))
        self.settings: dict[str, Any] = dict(model.settings)
        self._network = network_of(model)
        self.reset()

    def reset(self) -> None:
        """Call at the start of each episode."""
        self._driver = BatchedPolicy(self._network, 1)

    def act(self, observation: ArrayLike) -> np.ndarray:
        """One raw Gymnasium observation in, 4 floats out."""
        values = np.array(observation, np.float32)
        if values.shape != (OBSERVATION_SIZE,):
            raise InputError(f"an observation has shape ({OBSERVATION_SIZE},), not {values.shape}")
        return np.asarray(self._driver.act(torch.from_numpy(values[None]))[0].numpy())
