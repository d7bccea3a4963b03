"""The deterministic policy for many walkers at once, in torch."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from walker.agent.gaussian import mean_action
from walker.agent.network import ActorCritic, Shape, push_frame
from walker.agent.normaliser import normalise
from walker.errors import InputError
from walker.physics.state import OBSERVATION_SIZE
from walker.runs.models import Model


class BatchedPolicy:
    """Acts for walkers whose episodes all start together. A shared policy needs each one's row of `contexts`."""

    def __init__(self, network: ActorCritic, count: int, contexts: Tensor | None = None) -> None:
        self._network, self._contexts = network, contexts
        self._scale, self._offset = network.observations.affine()
        self._frames = self._scale.new_zeros(count, OBSERVATION_SIZE * network.shape.stack_frames)
        self._memory = self._scale.new_zeros(count, 2 * network.shape.lstm_size)

    @torch.no_grad()
    def act(self, observations: Tensor) -> Tensor:
        inputs = self._frames = push_frame(self._frames, normalise(observations, self._scale, self._offset))
        if self._contexts is not None:
            inputs = torch.cat((inputs, self._contexts), dim=1)
        head, self._memory = self._network(inputs, self._memory)
        return mean_action(head)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Afterwards its history is back in the same tensors, where a replayed CUDA graph looks for it."""
        frames, memory = self._frames, self._memory
        yield
        self._frames, self._memory = frames.copy_(self._frames), memory.copy_(self._memory)


def network_of(model: Model) -> ActorCritic:
    network = ActorCritic(Shape.of(model.settings))
    try:
        network.load_state_dict(model.weights)
    except RuntimeError:
        built_from = network.shape.network or "its settings"
        raise InputError(f"{model.path} holds weights of another shape than the network from {built_from}") from None
    return network
