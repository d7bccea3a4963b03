"""Walks a batch of walkers under the Gaussian policy. Every algorithm learns from what it records."""

from typing import Any, NamedTuple, Protocol

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.agent.gaussian import action_std, log_prob, mean_action
from walker.agent.network import ActorCritic, push_frame
from walker.agent.normaliser import normalise
from walker.agent.stacks import is_compilable, stacks_of
from walker.compiled.interface import COLLECT, Simulation, pack, run
from walker.physics.batch import WalkerBatch
from walker.physics.cpu import compiled_step
from walker.physics.rules import RESTARTED
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS
from walker.support.interrupts import stop_if_interrupted

PATIENCE = 2.0  # seconds that an interrupt waits for the iteration to end, where it can be saved
STEPS_PER_CALL = 2**15  # of all walkers: compiled code cannot be interrupted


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


def compiled_simulation(network: ActorCritic, simulator: Simulator) -> Simulation | None:
    """None unless the kernels can run this network on this simulator."""
    if not isinstance(simulator, WalkerBatch) or not is_compilable(network):
        return None
    return Simulation(compiled_step().address, simulator.blocks.ctypes.data, len(simulator.blocks))


class Rollout(NamedTuple):
    """Each is [step, walker, …]. `frames` and `memories` have one more step: where the next begins."""

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_probs: Tensor
    reports: Tensor


class Collector:
    """Each rollout overwrites the last. A walker takes up its row of `contexts` when its next episode starts."""

    def __init__(self, network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator) -> None:
        self._network, self.simulator, self._generator = network, simulator, generator
        shape, count = network.shape, simulator.count

        def zeros(length: int, *width: int) -> Tensor:
            return torch.zeros(length, count, *width, device=generator.device)

        self.rollout = Rollout(
            zeros(steps + 1, shape.inputs), zeros(steps + 1, 2 * shape.lstm_size),
            zeros(steps, ACTION_SIZE), zeros(steps), zeros(steps, REPORT_WIDTH),
        )  # fmt: skip
        self._noise, self.contexts = zeros(steps, ACTION_SIZE), zeros(1, shape.context_size)[0]

    def collect(self, std_floor: float) -> Rollout:
        self.draw_noise()
        return self.follow_noise(std_floor)

    def draw_noise(self) -> None:
        self._noise.normal_(generator=self._generator)

    @torch.no_grad()
    def follow_noise(self, std_floor: float) -> Rollout:
        network, (frames, memories, actions, log_probs, reports) = self._network, self.rollout
        (scale, offset), stacked = network.observations.affine(), OBSERVATION_SIZE * network.shape.stack_frames
        inputs, memory = frames[0].copy_(frames[-1]), memories[0].copy_(memories[-1])
        stds = []
        for step, (noise, action, report) in enumerate(zip(self._noise, actions, reports, strict=True)):
            head, memory = network(inputs, memory)
            stds.append(action_std(head, std_floor))
            torch.addcmul(mean_action(head), stds[-1], noise, out=action)
            self.simulator.step(as_buffer(action), as_buffer(report))  # which clips the actions for the motors
            frame = normalise(report[:, :OBSERVATION_SIZE], scale, offset)
            if inputs.shape != frame.shape or network.lstm:
                carried = report[:, STATUS, None] != RESTARTED
                memory = memories[step + 1].copy_(memory * carried)
                frame = push_frame(inputs[:, :stacked] * carried, frame)
                if network.shape.context_size:
                    frame = torch.cat((frame, torch.where(carried, inputs[:, stacked:], self.contexts)), dim=1)
            inputs = frames[step + 1].copy_(frame)
            stop_if_interrupted(PATIENCE)
        log_probs.copy_(log_prob(self._noise, torch.stack(stds)))
        return self.rollout

    def snapshot(self) -> dict[str, Any]:
        frames, memory = self.rollout.frames[-1].clone(), self.rollout.memories[-1].clone()
        return {"frames": frames, "memory": memory, "simulator": self.simulator.snapshot()}

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """False if the simulator cannot take it, and so starts new episodes."""
        restored = self.simulator.restore(snapshot["simulator"])
        if restored:
            self.rollout.frames[-1] = torch.as_tensor(snapshot["frames"])
            self.rollout.memories[-1] = torch.as_tensor(snapshot["memory"])
        return restored


class CompiledCollector(Collector):
    def __init__(self, network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator) -> None:
        super().__init__(network, simulator, steps, generator)
        (frames, _, *outputs), stride = self.rollout, max(STEPS_PER_CALL // simulator.count, 1)
        self._policy, self._frames = stacks_of(network)[0], frames.numpy()
        common = pack(self._policy, network.observations.statistics(), self.contexts)
        self._calls = [
            common
            + pack(
                frames[first : first + stride + 1], *(each[first : first + stride] for each in (self._noise, *outputs))
            )
            + pack(compiled_simulation(network, simulator))
            for first in range(0, steps, stride)
        ]

    def follow_noise(self, std_floor: float) -> Rollout:
        self._frames[0] = self._frames[-1]
        for arguments in self._calls:
            run(COLLECT, arguments + pack(float(std_floor)))
            stop_if_interrupted(PATIENCE)
        return self.rollout


def make_collector(network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator) -> Collector:
    kind = CompiledCollector if compiled_simulation(network, simulator) else Collector
    return kind(network, simulator, steps, generator)
