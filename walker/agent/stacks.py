"""Describes a built-in network to the compiled kernels."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from walker.agent.layers import Layers
from walker.agent.network import ActorCritic
from walker.compiled.interface import TILE, TILES, Stack
from walker.physics.state import OBSERVATION_SIZE

CACHE_LINE = 16  # floats


def is_compilable(network: ActorCritic) -> bool:
    return network.shape.network is None and not network.shape.lstm_size and network.observations.mean.is_cpu


def _aligned_zeros(rows: int, width: int) -> np.ndarray:
    raw = np.zeros(rows * width + CACHE_LINE, np.float32)
    start = -raw.ctypes.data // 4 % CACHE_LINE
    return raw[start : start + rows * width].reshape(rows, width)


def _stack(weights: Tensor, parts: Sequence[Layers], inputs: int, context_size: int) -> Stack:
    """Each layer's output is laid out so that the next reads its windows as rows, with no copying."""
    convolutions, places = parts[0].convolutions, np.arange(inputs) * TILE
    rows, source, end = [], 0, inputs * TILE
    pairs = (pair for part in parts for pair in zip(part.weights, part.biases, strict=True))
    for index, pair in enumerate(pairs):
        outputs, width = pair[0].shape
        columns = TILE * (OBSERVATION_SIZE >> (index + 1) if index < convolutions else 1)
        offsets = [(tensor.data_ptr() - weights.data_ptr()) // weights.itemsize for tensor in pair]
        rows.append((*offsets, width, outputs, columns, source, end))
        source, end = end, end + outputs * columns
        if index == convolutions - 1:
            # Observation 4q + 2r + s goes to row (frame, s) and column (r, q). The context follows the last maps.
            stacked = np.arange(inputs - context_size).reshape(-1, 2, 2, OBSERVATION_SIZE // 4).transpose(0, 3, 2, 1)
            places = np.concatenate([TILE * stacked.ravel(), end + TILE * np.arange(context_size)])
            end += TILE * context_size
    # The odd line keeps the same place in each tile out of the same set of the processor's cache.
    activations, grads = (_aligned_zeros(TILES, end + rows[0][4] + CACHE_LINE) for _ in range(2))
    activations[:, end:] = 1
    return Stack(weights, np.array(rows, np.int64), places.astype(np.int64), activations, grads, end)


def stacks_of(network: ActorCritic) -> tuple[Stack, Stack]:
    """The policy's and the critic's. They follow the network's weights as those change."""
    trunk, head, critic = parts = network.trunk, network.policy_head, network.critic
    assert isinstance(trunk, Layers) and isinstance(head, Layers) and isinstance(critic, Layers), parts  # noqa: PT018
    weights, sizes = network.flatten(), (network.shape.inputs, network.shape.context_size)
    return _stack(weights, (trunk, head), *sizes), _stack(weights, (critic,), *sizes)
