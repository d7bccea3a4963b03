"""The deterministic policy: raw observations in, the Gaussian's mean out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.agent.network import ActorCritic, Shape, mean_action, push_frame
from walker.agent.normaliser import normalise
from walker.errors import InputError
from walker.physics.body import leg_scales
from walker.physics.state import OBSERVATION_SIZE
from walker.runs.models import Model


class BatchedPolicy:
    """Acts for a batch of walkers whose episodes all start together."""

    def __init__(self, network: ActorCritic, count: int) -> None:
        self._network = network
        self._scale, self._offset = network.observations.affine()
        self._frames = self._scale.new_zeros(count, OBSERVATION_SIZE * network.shape.stack_frames)
        self._memory = self._scale.new_zeros(count, 2 * network.shape.lstm_size)

    def act(self, observations: Tensor) -> Tensor:
        with torch.inference_mode():
            self._frames = push_frame(self._frames, normalise(observations, self._scale, self._offset))
            head, self._memory = self._network.decide(self._frames, self._memory)
            return mean_action(head)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Afterwards its history is back in the same tensors, where a replayed CUDA graph looks for it."""
        frames, memory = self._frames, self._memory
        yield
        self._frames, self._memory = frames.copy_(self._frames), memory.copy_(self._memory)


def network_of(model: Model) -> ActorCritic:
    network = ActorCritic(Shape(*(model.settings[name] for name in Shape._fields)))
    try:
        network.load_state_dict(model.weights)
    except RuntimeError:
        raise InputError(f"{model.path} holds weights of another shape than its settings describe") from None
    return network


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
