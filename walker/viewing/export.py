"""`export`: a model as one ONNX file, for use without this package."""

from pathlib import Path

from walker.config.viewing import ExportConfig
from walker.errors import InputError
from walker.runs.models import load_model
from walker.runs.outputs import checked_output, write_output
from walker.support.machine import check_installed


def export(name: str, config: ExportConfig) -> tuple[Path, str]:
    """Write the model `name` as ONNX. Return the file, and a sentence on what its graph takes and gives."""
    assert config.onnx is not None
    check_installed("onnx", "onnx")
    model = load_model(name, config.model_dir, config.log_dir, config.network)
    path = checked_output("--onnx", config.onnx, [model.path])
    if path.suffix.lower() == ".pt":
        raise InputError(f"--onnx {path}: .pt is for walker's own models; end the name in .onnx")

    from walker.agent.onnx_graph import policy_graph

    exported = policy_graph(model)
    write_output(path, exported.SerializeToString())
    takes, gives = (
        ", ".join(f"{each.name} [batch, {each.type.tensor_type.shape.dim[1].dim_value}]" for each in side)
        for side in (exported.graph.input, exported.graph.output)
    )
    return path, f"It takes {takes}, and gives {gives}."
