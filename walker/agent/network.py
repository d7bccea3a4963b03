"""The policy and the critic, over a stack of normalised frames."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from walker.agent.normaliser import Normaliser
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE

CHANNELS = 16


class Shape(NamedTuple):
    model: str
    stack_frames: int
    hidden_size: int
    lstm_size: int


class Dense(nn.Module):
    """Two hidden layers. They are called as functions: at this size a module's call costs as much."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(inputs, size), nn.Linear(size, size)])
        self._weights = [(layer.weight, layer.bias) for layer in self.layers]

    def forward(self, values: Tensor) -> Tensor:
        for weight, bias in self._weights:
            values = torch.relu_(functional.linear(values, weight, bias))
        return values


class Convolutions(nn.Module):
    """Two convolutions along the 24 observations, with the frames as channels, then a dense layer."""

    def __init__(self, frames: int, size: int) -> None:
        super().__init__()
        # A convolution whose stride is its width is a dense layer over each window, which is quicker.
        self.first, self.second = nn.Linear(2 * frames, CHANNELS), nn.Linear(2 * CHANNELS, 2 * CHANNELS)
        self.dense = nn.Linear(OBSERVATION_SIZE // 2 * CHANNELS, size)

    def forward(self, values: Tensor) -> Tensor:
        batch = values.shape[0]
        windows = values.view(batch, -1, OBSERVATION_SIZE).transpose(1, 2).reshape(-1, self.first.in_features)
        windows = torch.relu_(self.first(windows)).view(-1, self.second.in_features)
        return torch.relu_(self.dense(torch.relu_(self.second(windows)).view(batch, -1)))


class ActorCritic(nn.Module):
    """`frames` are [batch, 24 × stack_frames], oldest first. `memory` is [batch, 2 × lstm_size]."""

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.shape = shape
        inputs, size = OBSERVATION_SIZE * shape.stack_frames, shape.hidden_size
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.trunk = Dense(inputs, size) if shape.model == "MLP" else Convolutions(shape.stack_frames, size)
            self.lstm = nn.LSTMCell(size, shape.lstm_size) if shape.lstm_size else None
            self.policy_head = nn.Linear(shape.lstm_size or size, 2 * ACTION_SIZE)
            self.critic = Dense(inputs + shape.lstm_size, size)
            self.value_head = nn.Linear(size, 1)
            self._initialise()
        self.observations, self.rewards = Normaliser(OBSERVATION_SIZE), Normaliser(1)

    def _initialise(self) -> None:
        gains = {self.policy_head: 0.01, self.value_head: 0.1}
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.normal_(layer.weight, std=gains.get(layer, math.sqrt(2)) / math.sqrt(layer.in_features))
                nn.init.zeros_(layer.bias)

    def remember(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One step of the LSTM, if there is one: its output and its next memory."""
        if self.lstm is None:
            return features, memory
        output, cell = self.lstm(features, memory.chunk(2, dim=1))
        return output, torch.cat((output, cell), dim=1)

    def recall(self, frames: Tensor, memory: Tensor, carried: Tensor) -> Tensor:
        """The policy's features for [step, lane] frames. `carried` is 0 where an episode begins next."""
        features = self.trunk(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        outputs = []
        for step_features, keep in zip(features, carried, strict=True):
            output, memory = self.remember(step_features, memory)
            memory = memory * keep[:, None]
            outputs.append(output)
        return torch.cat(outputs)

    def gaussian(self, features: Tensor, std_floor: float | Tensor) -> tuple[Tensor, Tensor]:
        """The mean and standard deviation of each motor's action."""
        mean, spread = self.policy_head(features).chunk(2, dim=1)
        return mean.contiguous().tanh(), functional.softplus(spread.contiguous()) + std_floor

    def mean_action(self, features: Tensor) -> Tensor:
        return self.policy_head(features).tanh_()[:, :ACTION_SIZE]

    def value(self, frames: Tensor, memory: Tensor) -> Tensor:
        """The critic reads the LSTM's last output, but does not train it."""
        if self.lstm is not None:
            frames = torch.cat((frames, memory[:, : self.shape.lstm_size]), dim=1)
        return self.value_head(self.critic(frames))[:, 0]  # type: ignore[no-any-return]

    def flatten(self) -> Tensor:
        """Move the weights, then the normalisers, into one tensor, so one operation updates or copies all."""
        tensors = [*self.parameters(), *self.buffers()]
        flat = torch.cat([tensor.detach().flatten() for tensor in tensors])
        for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.data = part.view_as(tensor)
        return flat


def push_frame(frames: Tensor, frame: Tensor) -> Tensor:
    """The stack with its oldest frame dropped and this one added."""
    return frame if frames.shape == frame.shape else torch.cat((frames[:, OBSERVATION_SIZE:], frame), dim=1)
