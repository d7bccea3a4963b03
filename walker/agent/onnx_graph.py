"""Turns a saved model into the ONNX graph that `export` writes."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor

from walker.agent.onnx_policy import metadata_of
from walker.agent.torch_actor import PolicyModule
from walker.errors import InputError
from walker.learning.network import network_of
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE
from walker.runs.models import Model, course_for
from walker.support.user_code import UserCode

OPSET = 17  # old enough for any runtime in use
TRACED_ROWS = 2
CHECKED_ROWS = 16


def _examples(module: PolicyModule, rows: int) -> dict[str, Tensor]:
    """Return random inputs for the module, by name."""
    sizes = {"observation": OBSERVATION_SIZE} | ({"state": module.state_size} if module.state_size else {})
    rng = np.random.default_rng(rows)
    return {name: torch.from_numpy(rng.standard_normal((rows, size), np.float32)) for name, size in sizes.items()}


def _traced(module: PolicyModule) -> onnx.ModelProto:
    """Return the graph of what the module does with some examples."""
    examples = _examples(module, TRACED_ROWS)
    file = io.BytesIO()
    widths = {"action": ACTION_SIZE} | ({"next_state": module.state_size} if module.state_size else {})
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # This uses the tracing exporter. The newer one starts at opset 18, needs onnxscript and takes seconds.
        torch.onnx.export(
            module, tuple(examples.values()), file, dynamo=False, opset_version=OPSET,  # type: ignore[arg-type]
            input_names=list(examples), output_names=list(widths),
            dynamic_axes={name: {0: "batch"} for name in (*examples, *widths)},
        )  # fmt: skip
    graph = onnx.load_from_string(file.getvalue())
    for output, width in zip(graph.graph.output, widths.values(), strict=True):  # tracing can lose track of them
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, ["batch", width]))
    return graph


def _acts_alike(graph: onnx.ModelProto, module: PolicyModule) -> bool:
    """Return whether the graph and the module give the same outputs on new examples.

    They can differ because the graph is made by tracing. If Python code reads the batch size or branches on a value,
    the trace keeps only the size and the branch that it saw.
    """
    from onnx.reference import ReferenceEvaluator

    examples = _examples(module, CHECKED_ROWS)
    with torch.no_grad():
        expected = module(*examples.values())[0].numpy()
    try:
        found = ReferenceEvaluator(graph).run(["action"], {name: each.numpy() for name, each in examples.items()})
    except (ValueError, TypeError, IndexError):
        return False
    return np.shape(found) == (1, *expected.shape) and np.allclose(found, expected, atol=1e-3)  # type: ignore[arg-type]


def policy_graph(model: Model) -> onnx.ModelProto:
    """Return the model's policy, with no action noise, as a graph that also states its body and course."""
    module = PolicyModule(network_of(model)).eval()
    code = model.settings["network"]
    if isinstance(code, UserCode):
        with code.blamed(InputError):
            graph = _traced(module)
            if not _acts_alike(graph, module):
                raise code.fault("cannot be exported: it calls len() on a batch, or branches on its values", InputError)
    else:
        graph = _traced(module)
    graph.producer_name, graph.producer_version = "walker", ""
    onnx.helper.set_model_props(graph, metadata_of(course_for(model, {})))
    return graph
