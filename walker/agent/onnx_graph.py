"""The deterministic policy as an ONNX graph. It mirrors `BatchedPolicy.act`, and the tests hold the two together.

It is built by hand because torch's exporter needs onnxscript too.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from walker.agent.layers import Layers
from walker.agent.network import ActorCritic
from walker.agent.normaliser import CLIP
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE

OPSET, IR_VERSION = 17, 8  # old enough for any runtime in use


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def _name(self, value: Any) -> str:
        """Anything but a name becomes a constant. A list holds sizes or indices."""
        if isinstance(value, str):
            return value
        plain = value.detach().numpy() if isinstance(value, Tensor) else value
        array = np.asarray(plain, np.int64 if isinstance(value, list) else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)

    def __call__(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and give its output's name."""
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [*map(self._name, inputs)], [output], **attributes))
        return output

    def columns(self, values: str, start: int, count: int) -> str:
        return self("Slice", values, [start], [start + count], [1])


def _layers(graph: Graph, layers: Layers, values: str, rectified: bool) -> str:
    """[feature, sample] in and out, as in `Layers`."""
    for weight, bias in zip(layers.weights, layers.biases, strict=True):
        values = graph("Add", graph("MatMul", weight, graph("Reshape", values, [weight.shape[1], -1])), bias)
        values = graph("Relu", values) if rectified else values
    return values


def _trunk(graph: Graph, network: ActorCritic, frames: str) -> str:
    if network.shape.model == "MLP":
        return _layers(graph, network.trunk, graph("Transpose", frames), rectified=True)
    windows = graph("Reshape", frames, [-1, network.shape.stack_frames, OBSERVATION_SIZE // 4, 2, 2])
    return _layers(graph, network.trunk, graph("Transpose", windows, perm=[1, 4, 3, 2, 0]), rectified=True)


def _lstm(graph: Graph, lstm: nn.LSTMCell, features: str, output: str, cell: str) -> tuple[str, str]:
    """The next output and cell. All are [sample, feature]."""
    fresh = graph("Gemm", features, lstm.weight_ih, lstm.bias_ih, transB=1)
    gates = graph("Add", fresh, graph("Gemm", output, lstm.weight_hh, lstm.bias_hh, transB=1))
    admit, keep, proposal, reveal = (
        graph(squash, graph.columns(gates, index * lstm.hidden_size, lstm.hidden_size))
        for index, squash in enumerate(("Sigmoid", "Sigmoid", "Tanh", "Sigmoid"))
    )
    cell = graph("Add", graph("Mul", keep, cell), graph("Mul", admit, proposal))
    return graph("Mul", reveal, graph("Tanh", cell)), cell


def policy_graph(network: ActorCritic, metadata: Mapping[str, str]) -> ModelProto:
    """`state` is the earlier frames, then the LSTM's output and cell. A policy with neither has none."""
    graph, memory = Graph(), network.shape.lstm_size
    earlier = OBSERVATION_SIZE * (network.shape.stack_frames - 1)
    scale, offset = network.observations.affine()
    frames = graph("Clip", graph("Add", graph("Mul", "observation", scale), offset), -CLIP, CLIP)
    carried: list[str] = []
    if earlier:
        frames = graph("Concat", graph.columns("state", 0, earlier), frames, axis=1)
        carried.append(graph.columns(frames, OBSERVATION_SIZE, earlier))
    features = _trunk(graph, network, frames)
    if network.lstm is not None:
        output, cell = (graph.columns("state", start, memory) for start in (earlier, earlier + memory))
        output, cell = _lstm(graph, network.lstm, graph("Transpose", features), output, cell)
        features, carried = graph("Transpose", output), [*carried, output, cell]
    head = graph("Transpose", _layers(graph, network.policy_head, features, rectified=False))
    graph("Tanh", graph.columns(head, 0, ACTION_SIZE), output="action")

    inputs, outputs = {"observation": OBSERVATION_SIZE}, {"action": ACTION_SIZE}
    if carried:
        graph("Concat", *carried, axis=1, output="next_state")
        inputs["state"] = outputs["next_state"] = earlier + 2 * memory
    takes, gives = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size]) for name, size in sizes.items()]
        for sizes in (inputs, outputs)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", takes, gives, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="walker",
    )
    helper.set_model_props(model, dict(metadata))
    return model
