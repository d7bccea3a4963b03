"""Walks a batch of walkers under the Gaussian policy. Both learners learn from what it records."""

from typing import Any, NamedTuple, Protocol

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.agent.losses import log_density
from walker.agent.network import ActorCritic, gaussian, push_frame
from walker.agent.normaliser import normalise
from walker.physics.rules import RESTARTED
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS
from walker.support.interrupts import stop_if_interrupted

PATIENCE = 2.0  # seconds that an interrupt waits for the iteration to end, where it can be saved


class Simulator(Protocol):
    """`physics.batch.WalkerBatch` documents these."""

    count: int

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None: ...
    def step(self, actions: Any, reports: Any) -> None: ...
    def snapshot(self) -> dict[str, Any]: ...
    def restore(self, snapshot: dict[str, Any]) -> bool: ...


def as_buffer(tensor: Tensor) -> Any:
    """The same memory, in the form that a simulator on its device takes."""
    return tensor if tensor.is_cuda else tensor.numpy()


class Rollout(NamedTuple):
    """Each is [step, lane, …]. `frames` and `memories` have one more step: where the next begins."""

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_densities: Tensor
    reports: Tensor


class Collector:
    """Its tensors are made once, and each rollout overwrites the last."""

    def __init__(self, network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator) -> None:
        self._network, self.simulator, self._generator = network, simulator, generator
        shape, count = network.shape, simulator.count

        def zeros(length: int, width: int) -> Tensor:
            return torch.zeros(length, count, width, device=generator.device)

        self._frames = zeros(steps + 1, OBSERVATION_SIZE * shape.stack_frames)
        self._memories = zeros(steps + 1, 2 * shape.lstm_size)
        self._actions = zeros(steps, ACTION_SIZE)
        self._noise, self._stds = torch.zeros(2, steps, ACTION_SIZE, count, device=generator.device)
        self._reports = zeros(steps, REPORT_WIDTH)
        self._buffers = [(as_buffer(a), as_buffer(r)) for a, r in zip(self._actions, self._reports, strict=True)]
        self._has_history = shape.stack_frames > 1 or shape.lstm_size > 0

    def collect(self, std_floor: float) -> Rollout:
        self.draw_noise()
        return self.follow_noise(std_floor)

    def draw_noise(self) -> None:
        self._noise.normal_(generator=self._generator)

    def follow_noise(self, std_floor: float) -> Rollout:
        with torch.inference_mode():
            self._walk(std_floor)
        log_densities = log_density(self._noise, self._stds.log())
        return Rollout(self._frames, self._memories, self._actions, log_densities, self._reports)

    def _walk(self, std_floor: float) -> None:
        network = self._network
        scale, offset = network.observations.affine()
        frames, memories = self._frames.unbind(), self._memories.unbind()
        stack, memory = frames[0].copy_(frames[-1]), memories[0].copy_(memories[-1])
        observations = self._reports[..., :OBSERVATION_SIZE]
        rows = zip(self._noise, self._stds, self._actions.mT, observations, self._buffers, strict=True)
        for step, (noise, stds, actions, observation, buffers) in enumerate(rows):
            head, memory = network.decide(stack, memory)
            mean, std = gaussian(head, std_floor)
            torch.addcmul(mean, stds.copy_(std), noise, out=actions)
            self.simulator.step(*buffers)  # which clips the actions for the motors
            if self._has_history:
                carried = self._reports[step, :, STATUS, None] != RESTARTED
                stack, memory = stack * carried, memories[step + 1].copy_(memory * carried)
            stack = frames[step + 1].copy_(push_frame(stack, normalise(observation, scale, offset)))
            stop_if_interrupted(PATIENCE)

    def snapshot(self) -> dict[str, Any]:
        simulator = self.simulator.snapshot()
        return {"frames": self._frames[-1].clone(), "memory": self._memories[-1].clone(), "simulator": simulator}

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """False if the simulator cannot take it, and so starts new episodes."""
        restored = self.simulator.restore(snapshot["simulator"])
        if restored:
            self._frames[-1] = torch.as_tensor(snapshot["frames"])
            self._memories[-1] = torch.as_tensor(snapshot["memory"])
        return restored
