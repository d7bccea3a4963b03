"""Walks a batch of walkers under the Gaussian policy, and records what every algorithm learns from."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from walker.learning.gaussian import action_std, log_prob, mean_action, motor_commands
from walker.learning.layers import normalise
from walker.learning.network import ActorCritic, push_frame
from walker.learning.simulators import Simulator, as_buffer
from walker.physics.rules import RESTARTED
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS, SURVEY
from walker.support.interrupts import stop_if_interrupted

PATIENCE = 2.0  # seconds that an interrupt waits for the iteration to end, where it can be saved


class Rollout(NamedTuple):
    """What the walkers saw and did, each as [step, walker, …].

    `frames` are the network's inputs, `memories` the LSTM's, and `surveys` those that only the critic has. These three
    have one more step: where the next rollout begins. `reports` are the simulator's rows, with the raw observation,
    the reward and the episode's status. If each action is held for several time steps, `reports` has a row for each
    time step, and the others have one for each action.
    """

    frames: Tensor
    memories: Tensor
    actions: Tensor
    log_probs: Tensor
    reports: Tensor
    surveys: Tensor


class Collector:
    """Collects rollouts in torch. Each overwrites the last, and has `steps` actions that last `repeat` time steps each.

    A walker takes up its row of `contexts`, which tell a shared policy its body, when its next episode starts.
    """

    def __init__(
        self, network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator, repeat: int = 1
    ) -> None:
        self._network = network
        self._generator = generator
        self._repeat = repeat
        self.simulator = simulator

        def zeros(length: int, *width: int) -> Tensor:
            return torch.zeros(length, simulator.count, *width, device=generator.device)

        self.rollout = Rollout(
            frames=zeros(steps + 1, network.shape.inputs),
            memories=zeros(steps + 1, 2 * network.shape.lstm_size),
            actions=zeros(steps, ACTION_SIZE),
            log_probs=zeros(steps),
            reports=zeros(steps * repeat, REPORT_WIDTH),
            surveys=zeros(steps + 1, network.shape.survey_size),
        )
        if network.shape.survey_size:
            simulator.start_surveying()
        self._noise = zeros(steps, ACTION_SIZE)
        self.contexts = zeros(1, network.shape.context_size)[0]

    def draw_noise(self) -> None:
        """Draw the next rollout's action noise. It is a step of its own because a CUDA graph cannot hold it."""
        self._noise.normal_(generator=self._generator)

    @torch.no_grad()
    def collect_rollout(self, std_floor: float) -> None:
        """Fill `rollout`, going on from where the last one ended, with noise of at least `std_floor`."""
        network = self._network
        frames, memories, actions, log_probs, reports, _ = self.rollout
        scale, offset = network.observations.affine()
        inputs = frames[0].copy_(frames[-1])
        memory = memories[0].copy_(memories[-1])
        stds = []
        for step, (noise, action) in enumerate(zip(self._noise, actions, strict=True)):
            head, memory = network(inputs, memory)
            stds.append(action_std(head, std_floor))
            torch.addcmul(mean_action(head), stds[-1], noise, out=action)
            commands = motor_commands(action, network.shape.dead_zone)
            for report in reports[step * self._repeat : (step + 1) * self._repeat]:
                self.simulator.step(as_buffer(commands), as_buffer(report))  # which clips them
                frame = normalise(report[:, :OBSERVATION_SIZE], scale, offset)
                if inputs.shape != frame.shape or network.lstm:  # there is history, which a new episode clears
                    carried = report[:, STATUS, None] != RESTARTED
                    memory = memories[step + 1].copy_(memory * carried)
                    frame = self._with_history(inputs, frame, carried)
                inputs = frames[step + 1].copy_(frame)
            stop_if_interrupted(PATIENCE)
        log_probs.copy_(log_prob(self._noise, torch.stack(stds)))
        self._take_surveys()

    def _with_history(self, inputs: Tensor, frame: Tensor, carried: Tensor) -> Tensor:
        """Return the `inputs` with this new frame. A walker whose episode is not `carried` on starts afresh."""
        shape = self._network.shape
        stacked = OBSERVATION_SIZE * shape.stack_frames
        stack = push_frame(inputs[:, :stacked] * carried, frame)
        if not shape.context_size:
            return stack
        return torch.cat((stack, torch.where(carried, inputs[:, stacked:], self.contexts)), dim=1)

    def _take_surveys(self) -> None:
        """Copy the surveys out of the rollout's reports. Each belongs to the step after its report, as a frame does."""
        surveys = self.rollout.surveys
        if size := surveys.shape[-1]:
            surveys[0] = surveys[-1]
            surveys[1:] = self.rollout.reports[self._repeat - 1 :: self._repeat, :, SURVEY : SURVEY + size]

    def snapshot(self) -> dict[str, Any]:
        """Return the episodes under way."""
        return {
            "frames": self.rollout.frames[-1].clone(),
            "memory": self.rollout.memories[-1].clone(),
            "survey": self.rollout.surveys[-1].clone(),
            "simulator": self.simulator.snapshot(),
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Go on with saved episodes. Return False if the simulator cannot take them, and so starts new ones."""
        restored = self.simulator.restore(snapshot["simulator"])
        if restored:
            self.rollout.frames[-1] = torch.as_tensor(snapshot["frames"])
            self.rollout.memories[-1] = torch.as_tensor(snapshot["memory"])
            self.rollout.surveys[-1] = torch.as_tensor(snapshot["survey"])
        return restored
