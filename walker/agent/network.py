"""The policy and the critic, over a stack of normalised frames."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from walker.agent.layers import Layers
from walker.agent.normaliser import Normaliser
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE

CHANNELS = 16  # of the first convolution; the second has twice as many
POLICY_GAIN, VALUE_GAIN = 0.01, 0.1  # both heads start near zero


class Shape(NamedTuple):
    model: str
    stack_frames: int
    hidden_size: int
    lstm_size: int


def _trunk_sizes(shape: Shape) -> list[tuple[int, int]]:
    size = shape.hidden_size
    if shape.model == "MLP":
        return [(OBSERVATION_SIZE * shape.stack_frames, size), (size, size)]
    # Two convolutions along the 24 observations, of width and stride 2, with the frames as channels.
    convolutions = [(2 * shape.stack_frames, CHANNELS), (2 * CHANNELS, 2 * CHANNELS)]
    return [*convolutions, (OBSERVATION_SIZE // 4 * 2 * CHANNELS, size)]


class ActorCritic(nn.Module):
    """`frames` are [sample, 24 × stack_frames], oldest first. `memory` is [sample, 2 × lstm_size].

    Features and what the heads give are [feature, sample].
    """

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.shape = shape
        size, seen = shape.hidden_size, OBSERVATION_SIZE * shape.stack_frames + shape.lstm_size
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.trunk = Layers(_trunk_sizes(shape))
            self.lstm = nn.LSTMCell(size, shape.lstm_size) if shape.lstm_size else None
            self.policy_head = Layers([(shape.lstm_size or size, 2 * ACTION_SIZE)], POLICY_GAIN)
            self.critic = Layers([(seen, size), (size, size), (size, 1)], VALUE_GAIN)
        self.observations, self.rewards = Normaliser(OBSERVATION_SIZE), Normaliser(1)

    def trunk_input(self, frames: Tensor) -> Tensor:
        if self.shape.model == "MLP":
            return frames.t()
        # Observation 4q + 2r + s goes to row (frame, s) and column (r, q, sample), so that each
        # later layer finds its neighbouring positions by a mere change of view.
        windows = frames.view(len(frames), -1, OBSERVATION_SIZE // 4, 2, 2).permute(1, 4, 3, 2, 0)
        return windows.reshape(2 * self.shape.stack_frames, -1)

    def decide(self, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One step: the policy head's output, and the next memory."""
        features = self.trunk.apply_to(self.trunk_input(frames))
        if self.lstm is not None:
            output, cell = self.lstm(features.t(), memory.chunk(2, dim=1))
            features, memory = output.t(), torch.cat((output, cell), dim=1)
        return self.policy_head.apply_to(features), memory

    def recall(self, features: Tensor, memory: Tensor, carried: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The LSTM over whole sequences. `carried` is [step, lane], and 0 where an episode begins next.

        Gives its outputs, and a function that takes the slope at them, writes the LSTM's `grad`s,
        and returns the slope at `features`.
        """
        assert self.lstm is not None
        parameters = list(self.lstm.parameters())
        with torch.enable_grad():
            inputs, (output, cell), steps = features.detach().requires_grad_(), memory.chunk(2, dim=1), []
            for step_inputs, keep in zip(
                torch.unflatten(inputs.t(), 0, carried.shape), carried[..., None], strict=True
            ):
                output, cell = self.lstm(step_inputs, (output, cell))
                steps.append(output)
                output, cell = output * keep, cell * keep
            outputs = torch.cat(steps).t()

        def backward(slope: Tensor) -> Tensor:
            at_inputs, *at_parameters = torch.autograd.grad(outputs, [inputs, *parameters], slope)
            for parameter, gradient in zip(parameters, at_parameters, strict=True):
                assert parameter.grad is not None
                parameter.grad.copy_(gradient)
            return at_inputs.contiguous()

        return outputs.detach(), backward

    def critic_input(self, frames: Tensor, memory: Tensor) -> Tensor:
        """The critic reads the LSTM's last output, but does not train it."""
        if self.lstm is not None:
            frames = torch.cat((frames, memory[:, : self.shape.lstm_size]), dim=1)
        return frames.t()

    def value(self, frames: Tensor, memory: Tensor) -> Tensor:
        return self.critic.apply_to(self.critic_input(frames, memory))[0]

    def flatten(self) -> Tensor:
        """Move the weights, then the normalisers, into one tensor, so one operation updates or copies all."""
        tensors = [*self.parameters(), *self.buffers()]
        flat = torch.cat([tensor.detach().flatten() for tensor in tensors])
        for tensor, part in zip(tensors, _parts(flat, tensors), strict=True):
            tensor.data = part
        return flat

    def flat_gradient(self) -> Tensor:
        """One tensor that holds every `grad`, in the order of `flatten`."""
        parameters: list[Tensor] = list(self.parameters())
        flat = parameters[0].new_zeros(sum(parameter.numel() for parameter in parameters))
        for parameter, part in zip(parameters, _parts(flat, parameters), strict=True):
            parameter.grad = part
        return flat


def _parts(flat: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    parts = flat.split_with_sizes([tensor.numel() for tensor in tensors])
    return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]


def gaussian(head: Tensor, std_floor: float | Tensor) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation of each motor's action, [motor, sample]."""
    mean, spread = head.chunk(2)
    return mean.tanh(), functional.softplus(spread).add_(std_floor)


def mean_action(head: Tensor) -> Tensor:
    """[sample, motor]."""
    return head[:ACTION_SIZE].tanh().t()


def push_frame(frames: Tensor, frame: Tensor) -> Tensor:
    """The stack with its oldest frame dropped and this one added."""
    return frame if frames.shape == frame.shape else torch.cat((frames[:, OBSERVATION_SIZE:], frame), dim=1)
