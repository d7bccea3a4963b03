"""The policy and the critic, over a stack of normalised frames."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from walker.config.shape import HEAD_SIZE, Shape
from walker.errors import InputError
from walker.learning.layers import CPU_FLOATS, Layers, Normaliser, user_networks
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE
from walker.runs.models import Model

POLICY_GAIN, VALUE_GAIN = 0.01, 0.1  # both heads start near zero
FIRST_SPREAD = -3.0  # before the softplus, so that the noise starts near its floor unless initial_std is given


def _lstm(inputs: int, size: int, generator: torch.Generator) -> nn.LSTMCell:
    """Return an LSTM cell whose weights are drawn from `generator`.

    It is made on the meta device and then filled, because torch would otherwise draw from its global generator.
    """
    lstm = nn.LSTMCell(inputs, size, device="meta")
    bound = 1 / math.sqrt(size)
    for name, parameter in list(lstm.named_parameters()):
        drawn = torch.empty(parameter.shape, **CPU_FLOATS).uniform_(-bound, bound, generator=generator)
        setattr(lstm, name, nn.Parameter(drawn))
    return lstm


class ActorCritic(nn.Module):
    """The policy (a trunk, an optional LSTM and a head), a separate critic, and the running statistics.

    `frames` are [batch, 24 × stack_frames + context_size], oldest first. `memory` is [batch, 2 × lstm_size].
    `survey`, which only the critic reads, is [batch, survey_size].
    """

    def __init__(self, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.shape = shape
        generator = torch.Generator().manual_seed(seed)
        first_spread = FIRST_SPREAD if shape.initial_std is None else math.log(math.expm1(shape.initial_std))
        self.trunk: nn.Module
        self.policy_head: nn.Module
        self.critic: nn.Module
        if shape.network is None:
            self.trunk = Layers(shape.trunk_sizes, generator, convolutions=shape.convolutions)
            self.lstm = _lstm(shape.hidden_size, shape.lstm_size, generator) if shape.lstm_size else None
            self.policy_head = head = Layers(shape.head_sizes, generator, POLICY_GAIN)
            self.critic = Layers(shape.critic_sizes, generator, VALUE_GAIN)
            head.biases[0].data[ACTION_SIZE:] = first_spread
        else:
            self.trunk, self.critic = user_networks(shape.network, shape.inputs, (HEAD_SIZE, 1), seed)
            self.lstm = None
            self.policy_head = _Offset(first_spread)
        self.observations = Normaliser(OBSERVATION_SIZE)
        self.rewards = Normaliser(1)
        self._flat: Tensor | None = None

    def forward(self, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Return the policy head's output for one step, and the next memory."""
        features = self.trunk(frames)
        if self.lstm is not None:
            features, cell = self.lstm(features, memory.chunk(2, dim=1))
            memory = torch.cat((features, cell), dim=1)
        return self.policy_head(features), memory

    def unroll(self, frames: Tensor, memory: Tensor, carried: Tensor) -> Tensor:
        """Return the head's output over [step, walker, …], from the first step's memory. A 0 in `carried` clears it."""
        features = self.trunk(frames.flatten(0, 1))
        if self.lstm is not None:
            output, cell = memory.chunk(2, dim=1)
            outputs = []
            for inputs, keep in zip(features.unflatten(0, carried.shape), carried[..., None], strict=True):
                output, cell = self.lstm(inputs, (output, cell))
                outputs.append(output)
                output, cell = output * keep, cell * keep
            features = torch.cat(outputs)
        head: Tensor = self.policy_head(features)
        return head.view(*carried.shape, HEAD_SIZE)

    def value(self, frames: Tensor, memory: Tensor, survey: Tensor) -> Tensor:
        """Return the critic's values, for any leading dimensions. It reads the LSTM's output, but does not train it."""
        inputs = torch.cat((frames, memory[..., : self.shape.lstm_size], survey), dim=-1)
        values: Tensor = self.critic(inputs.flatten(0, -2))
        return values.reshape(frames.shape[:-1])

    def flatten(self) -> Tensor:
        """Return one flat tensor that holds the weights and then the normalisers.

        They all become views of it, so that one operation can copy them all.
        """
        tensors = [*self.parameters(), *(buffer for buffer in self.buffers() if buffer.dtype == torch.float32)]
        if self._flat is not None and self._flat.data_ptr() == tensors[0].data_ptr():
            return self._flat
        flat = self._flat = torch.cat([tensor.detach().flatten() for tensor in tensors])
        for tensor, part in zip(tensors, flat.split_with_sizes([each.numel() for each in tensors]), strict=True):
            tensor.data = part.view_as(tensor)
        return flat

    def on_cpu(self) -> "ActorCritic":
        """Return this network if it is on the CPU, and otherwise a copy that is."""
        if self.observations.mean.is_cpu:
            return self
        copy = ActorCritic(self.shape)
        copy.flatten().copy_(self.flatten())
        return copy

    def trainable_weights(self) -> Tensor:
        """Return the part of the flat tensor that an optimiser steps."""
        return self.flatten()[: sum(parameter.numel() for parameter in self.parameters())]


def network_of(model: Model) -> ActorCritic:
    """Return the network that a saved model holds."""
    network = ActorCritic(Shape.of(model.settings))
    try:
        network.load_state_dict(model.weights)
    except RuntimeError:
        built_from = network.shape.network or "its settings"
        raise InputError(f"{model.path} holds weights of another shape than the network from {built_from}") from None
    return network


class _Offset(nn.Module):
    """Starts a user's network with the same noise as a built-in one."""

    def __init__(self, first_spread: float) -> None:
        super().__init__()
        self._first_spread = first_spread

    def forward(self, head: Tensor) -> Tensor:
        return torch.cat((head[:, :ACTION_SIZE], head[:, ACTION_SIZE:] + self._first_spread), dim=1)


def _context_columns(shape: Shape) -> list[tuple[str, str, int]]:
    """Return, for each layer that reads the context, the keys of its weight and bias, and the first such column."""
    dense = shape.convolutions
    ends = ("trunk", dense, shape.trunk_sizes[dense][0]), ("critic", 0, shape.inputs)
    columns = [(f"{part}.weights.{n}", f"{part}.biases.{n}", end - shape.context_size) for part, n, end in ends]
    return columns if shape.context_size else []


def fold_context(weights: Mapping[str, Tensor], shape: Shape, context: object) -> dict[str, Tensor]:
    """Return the weights of an ordinary network that acts as one of `shape` does for this `context`.

    The context is a shared policy's extra inputs, which describe its body. For one body they are constant, so their
    effect is added to the biases.
    """
    folded = {name: tensor.cpu() for name, tensor in weights.items()}
    told = torch.as_tensor(context, **CPU_FLOATS)
    for weight, bias, start in _context_columns(shape):
        before, columns, after = folded[weight].tensor_split([start, start + shape.context_size], dim=1)
        folded[weight] = torch.cat((before, after), dim=1)
        folded[bias] = folded[bias] + columns @ told.view(-1, 1)
    return folded


def with_context(weights: Mapping[str, Tensor], shape: Shape) -> dict[str, Tensor]:
    """Return the weights of a network with no context, widened for `shape` so that they ignore its context."""
    widened = dict(weights)
    for weight, _, start in _context_columns(shape):
        before, after = weights[weight].tensor_split([start], dim=1)
        widened[weight] = torch.cat((before, before.new_zeros(len(before), shape.context_size), after), dim=1)
    return widened


def push_frame(frames: Tensor, frame: Tensor) -> Tensor:
    """Return the stack with its oldest frame dropped and this one added."""
    return frame if frames.shape[1] == frame.shape[1] else torch.cat((frames[:, OBSERVATION_SIZE:], frame), dim=1)
