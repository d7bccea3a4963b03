"""The network as a textbook writes it, with torch's own layers, over the same weights."""

import torch
from torch.nn import functional

from walker.learning.network import ActorCritic


def stirred(shape):
    """A new network's biases are 0 and its heads nearly so, which would hide mistakes in them."""
    network, generator = ActorCritic(shape), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn(parameter.shape, generator=generator)
    return network


def dense(weights, name, index, values):
    return functional.linear(values, weights[f"{name}.weights.{index}"], weights[f"{name}.biases.{index}"][:, 0])


def features(weights, shape, frames):
    values, stacked, first_dense = frames, 24 * shape.stack_frames, 2 * (shape.model == "CONV")
    if first_dense:
        values = frames[:, :stacked].reshape(len(frames), shape.stack_frames, 24)
    for index in range(first_dense):
        kernel = weights[f"trunk.weights.{index}"].unflatten(1, (-1, 2))
        values = functional.conv1d(values, kernel, weights[f"trunk.biases.{index}"][:, 0], stride=2).relu()
    if first_dense:
        values = torch.cat((values.flatten(1), frames[:, stacked:]), dim=1)
    for index in range(first_dense, sum(name.startswith("trunk.weights") for name in weights)):
        values = dense(weights, "trunk", index, values).relu()
    return values


def remember(weights, inputs, memory):
    output, cell = memory.chunk(2, dim=1)
    gates = functional.linear(inputs, weights["lstm.weight_ih"], weights["lstm.bias_ih"])
    gates = gates + functional.linear(output, weights["lstm.weight_hh"], weights["lstm.bias_hh"])
    let_in, keep, news, let_out = gates.chunk(4, dim=1)
    cell = keep.sigmoid() * cell + let_in.sigmoid() * news.tanh()
    return torch.cat((let_out.sigmoid() * cell.tanh(), cell), dim=1)


def decide(weights, shape, frames, memory):
    """The policy head's output as [sample, 8], and the next memory."""
    seen = features(weights, shape, frames)
    if shape.lstm_size:
        memory = remember(weights, seen, memory)
        seen = memory[:, : shape.lstm_size]
    return dense(weights, "policy_head", 0, seen), memory


def value(weights, shape, frames, memory, survey):
    seen = torch.cat((frames, memory[..., : shape.lstm_size], survey), dim=-1)
    layers = 2 if shape.critic_size else shape.hidden_layers
    for index in range(layers):
        seen = dense(weights, "critic", index, seen).relu()
    return dense(weights, "critic", layers, seen)[..., 0]
