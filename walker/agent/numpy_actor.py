"""The built-in networks in NumPy, so that a scoring process can act without importing torch."""

from typing import TYPE_CHECKING, Any

import numpy as np

from walker.learning.constants import OBSERVATION_CLIP
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE

if TYPE_CHECKING:
    from walker.learning.network import ActorCritic

Layer = tuple[np.ndarray, np.ndarray]  # weights [output, input], and biases
ZERO = np.float32(0)
HALF = np.float32(0.5)


def _linear(layer: Layer, values: np.ndarray) -> np.ndarray:
    """Apply a layer, by a dot product for each output: a matrix product's rounding varies with batch and threads."""
    weights, biases = layer
    outputs: np.ndarray = np.vecdot(values[..., None, :], weights)
    outputs += biases
    return outputs


def _rectified(layer: Layer, values: np.ndarray) -> np.ndarray:
    return np.maximum(_linear(layer, values), ZERO)  # type: ignore[no-any-return]


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return HALF + HALF * np.tanh(HALF * values)  # type: ignore[no-any-return]


def _convolved(layers: list[Layer], frames: np.ndarray) -> np.ndarray:
    """Apply convolutions of width and stride 2 along the observations, with the frames as channels."""
    count = len(frames)
    values = frames.reshape(count, -1, OBSERVATION_SIZE)  # [row, channel, position]
    for layer in layers:
        pairs = values.reshape(count, values.shape[1], -1, 2).swapaxes(1, 2)
        values = _rectified(layer, np.ascontiguousarray(pairs).reshape(*pairs.shape[:2], -1)).swapaxes(1, 2)
    return values.reshape(count, -1)


class NumpyActor:
    """A built-in network in NumPy, which for one walker is several times quicker than torch.

    It mirrors `ActorCritic.forward`, and the tests hold the two together.
    """

    def __init__(self, network: "ActorCritic") -> None:
        arrays = {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}

        def layer(weights: str, biases: str) -> Layer:
            return arrays[weights], arrays[biases].ravel()

        depth = sum(name.startswith("trunk.weights.") for name in arrays)
        trunk = [layer(f"trunk.weights.{index}", f"trunk.biases.{index}") for index in range(depth)]
        convolutions = network.shape.convolutions
        self._convolutions = trunk[:convolutions]
        self._dense = trunk[convolutions:]
        self._lstm = [
            layer(f"lstm.weight_{source}", f"lstm.bias_{source}") for source in ("ih", "hh") if network.shape.lstm_size
        ]
        weights, biases = layer("policy_head.weights.0", "policy_head.biases.0")
        self._head = weights[:ACTION_SIZE], biases[:ACTION_SIZE]
        self._dead_zone = network.shape.dead_zone
        self._scale, self._offset = (tensor.numpy() for tensor in network.observations.affine())
        self._lowest = np.float32(-OBSERVATION_CLIP)
        self._highest = np.float32(OBSERVATION_CLIP)
        self._earlier = OBSERVATION_SIZE * (network.shape.stack_frames - 1)
        self.state_size = self._earlier + 2 * network.shape.lstm_size

    def parts(self) -> dict[str, Any]:
        """Return all the numbers that it acts by, for the playground's script to act by too."""
        return {
            "scale": self._scale,
            "offset": self._offset,
            "clip": OBSERVATION_CLIP,
            "earlier": self._earlier,
            "convolutions": self._convolutions,
            "dense": self._dense,
            "lstm": self._lstm,
            "head": self._head,
            "deadZone": self._dead_zone,
        }

    def __call__(self, observations: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.minimum(np.maximum(observations * self._scale + self._offset, self._lowest), self._highest)
        carried = []
        if self._earlier:
            values = np.concatenate((state[:, : self._earlier], values), axis=1)
            carried.append(values[:, OBSERVATION_SIZE:])
        if self._convolutions:
            values = _convolved(self._convolutions, values)
        for layer in self._dense:
            values = _rectified(layer, values)
        if self._lstm:
            values, cell = self._lstm_step(values, state[:, self._earlier :])
            carried += [values, cell]
        return self._commands(values), np.concatenate(carried, axis=1) if carried else state

    def _commands(self, features: np.ndarray) -> np.ndarray:
        actions: np.ndarray = np.tanh(_linear(self._head, features))
        if self._dead_zone:
            actions = (actions - actions.clip(-self._dead_zone, self._dead_zone)) / (1 - self._dead_zone)
        return actions

    def _lstm_step(self, features: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the LSTM's next output and cell."""
        output, cell = memory.reshape(len(memory), 2, -1).swapaxes(0, 1)
        gates = _linear(self._lstm[0], features) + _linear(self._lstm[1], output)
        gates = gates.reshape(len(gates), 4, -1).swapaxes(0, 1)
        input_gate, forget_gate, _, output_gate = _sigmoid(gates)
        cell = forget_gate * cell + input_gate * np.tanh(gates[2])
        return output_gate * np.tanh(cell), cell
