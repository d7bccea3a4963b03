"""Describes a network and a simulator to the kernels. The descriptions share their memory, and so follow changes."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from walker.learning.kernels.acting import Simulation
from walker.learning.kernels.advantages import Statistics
from walker.learning.kernels.layers import TILE, TILES, Layer, Stack
from walker.learning.layers import Layers, Normaliser
from walker.learning.network import ActorCritic
from walker.learning.simulators import Simulator
from walker.physics.batch import WalkerBatch
from walker.physics.cpu import compiled_step
from walker.physics.state import OBSERVATION_SIZE

CACHE_LINE = 16  # floats


def is_compilable(network: ActorCritic) -> bool:
    """Return whether the kernels can run this network: a built-in one on the CPU, with no LSTM."""
    return network.shape.network is None and not network.shape.lstm_size and network.observations.mean.is_cpu


def simulation_of(network: ActorCritic, simulator: Simulator) -> Simulation | None:
    """Return the simulator as the kernels take it, or None if they cannot run this network on it."""
    if not isinstance(simulator, WalkerBatch) or not is_compilable(network):
        return None
    return Simulation(compiled_step().address, simulator.blocks.ctypes.data, len(simulator.blocks))


def statistics_of(normaliser: Normaliser) -> Statistics:
    return Statistics(normaliser.count, normaliser.mean, normaliser.variance)


def stacks_of(network: ActorCritic) -> tuple[Stack, Stack]:
    """Return the policy's layers and the critic's."""
    trunk, head, critic = network.trunk, network.policy_head, network.critic
    assert isinstance(trunk, Layers)
    assert isinstance(head, Layers)
    assert isinstance(critic, Layers)
    shape = network.shape
    return _stack(network, (trunk, head), shape.inputs), _stack(network, (critic,), shape.inputs + shape.survey_size)


def _aligned_zeros(rows: int, width: int) -> np.ndarray:
    raw = np.zeros(rows * width + CACHE_LINE, np.float32)
    start = -raw.ctypes.data // 4 % CACHE_LINE
    return raw[start : start + rows * width].reshape(rows, width)


def _stack(network: ActorCritic, parts: Sequence[Layers], inputs: int) -> Stack:
    """Lay out the activations of these layers, so that a convolution reads its windows as rows, with no copying."""
    flat = network.flatten()
    context_size = network.shape.context_size
    convolutions = parts[0].convolutions

    def offset_of(tensor: Tensor) -> int:
        return (tensor.data_ptr() - flat.data_ptr()) // flat.itemsize

    places = np.arange(inputs) * TILE
    layers = []
    source = 0
    end = inputs * TILE
    pairs = (pair for part in parts for pair in zip(part.weights, part.biases, strict=True))
    for index, (weight, bias) in enumerate(pairs):
        outputs, width = weight.shape
        positions = OBSERVATION_SIZE // 2 ** (index + 1) if index < convolutions else 1
        layers.append(Layer(offset_of(weight), offset_of(bias), width, outputs, TILE * positions, source, end))
        source = end
        end += outputs * TILE * positions
        if index == convolutions - 1:
            # Observation 4q + 2r + s goes to row (frame, s) and column (r, q). The context follows the last maps.
            stacked = np.arange(inputs - context_size).reshape(-1, 2, 2, OBSERVATION_SIZE // 4).transpose(0, 3, 2, 1)
            places = np.concatenate([TILE * stacked.ravel(), end + TILE * np.arange(context_size)])
            end += TILE * context_size
    # The odd line keeps the same place in each tile out of the same set of the processor's cache.
    width = end + layers[0].columns + CACHE_LINE
    activations = _aligned_zeros(TILES, width)
    activations[:, end:] = 1
    grads = _aligned_zeros(TILES, width)
    return Stack(flat, np.array(layers, np.int64), places.astype(np.int64), activations, grads, end)
