"""ONNX files as policies."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import walker
from tests.conftest import needs_onnxruntime
from tests.evaluation.conftest import evaluated

pytestmark = needs_onnxruntime
WEIGHTS = np.random.default_rng(0).normal(0, 0.3, (24, 4))
OBSERVATIONS = np.random.default_rng(1).normal(0, 1, (3, 5, 24)).astype(np.float32)


def foreign(weights=WEIGHTS, rows="n", dtype=np.float32, metadata=None, **saving):
    """A linear policy whose first output is a value, as another library might write it."""
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"]), helper.make_node("ReduceMax", ["y"], ["v"], axes=[1])]
    sizes = {"x": len(weights), "v": 1, "y": weights.shape[1]}
    x, *outputs = (helper.make_tensor_value_info(name, kind, [rows, size]) for name, size in sizes.items())
    graph = helper.make_graph(nodes, "other", [x], outputs, [numpy_helper.from_array(weights.astype(dtype), "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    Path("sub").mkdir(exist_ok=True)
    onnx.save(model, "sub/f.onnx", **saving)
    return "sub/f.onnx"


def test_an_export_keeps_its_body_physics_and_course_and_walks_as_the_model(cli, make_model):
    path = make_model("m.pt", stack_frames=2, lstm_size=4, scale_legs=0.3, torque=0.7, level=(3, 0, 0, 1, 2, 0, 0, 1))
    cli("export", path, "--onnx", "m.onnx")
    model, exported = (evaluated(cli, name, "--episodes", 1) for name in (path, "m.onnx"))
    for key in ("legs", "physics", "env", "level", "episode_endings"):
        assert exported[key] == model[key]
    assert exported["score"] == pytest.approx(model["score"], abs=1)
    assert f"m.onnx: return {exported['score']:.1f} " in cli("play", "m.onnx", "--video", "w.gif").out
    assert "only eval, play and --load" in cli("export", "m.onnx", "--onnx", "again.onnx").err


@pytest.mark.parametrize(
    "how", [{}, {"rows": 1}, {"dtype": np.float64}, {"save_as_external_data": True, "size_threshold": 0}], ids=str
)
def test_a_foreign_file_acts_and_has_the_stock_body(cli, how):
    policy = pickle.loads(pickle.dumps(walker.load_policy(foreign(**how, metadata={"env": "theirs"}))))
    np.testing.assert_allclose(policy.act(OBSERVATIONS[0]), OBSERVATIONS[0] @ WEIGHTS, atol=1e-5)
    assert evaluated(cli, policy.path, "--episodes", 1)["score"] == walker.evaluate(policy.act, 1).score


def test_the_first_releases_metadata_is_enough(cli):
    metadata = {"format_version": "1", "env": "BipedalWalkerHardcore-v3", "legs": str([0.5] * 8)}
    result = evaluated(cli, foreign(metadata=metadata), "--episodes", 1)
    assert (result["env"], result["legs"]) == ("BipedalWalkerHardcore-v3", [0.5] * 8)
    assert evaluated(cli, "sub/f.onnx", "--episodes", 1, "--scale_legs", 0.4)["legs"] == [0.4] * 8


def test_scale_legs_replaces_an_exports_own_as_it_does_a_models(cli, make_model):
    cli("export", make_model("m.pt", scale_legs=2, legs=[1, 1.25] * 4), "--onnx", "m.onnx")
    assert evaluated(cli, "m.onnx", "--episodes", 1, "--scale_legs", 0.2)["legs"] == [0.2, 0.25] * 4


OURS = {"format_version": "1", "env": "BipedalWalker-v3", "legs": str([1] * 8)}


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"weights": WEIGHTS[:8]}, "but takes x ['n', 8]"),
        ({"rows": 7}, "but takes x [7, 24]"),
        ({"dtype": np.int64}, "one input of floats"),
        ({"weights": WEIGHTS[:, :2]}, "actions of shape [batch, 4]"),
        ({"weights": WEIGHTS * np.nan}, "NaN"),
        ({"metadata": OURS | {"legs": "[1,"}}, "damaged metadata"),
        ({"metadata": OURS | {"legs": "[9]"}}, "legs must be"),
        ({"metadata": OURS | {"terrain": '{"network": "os:abort"}'}}, "network is not an option"),
        ({"metadata": OURS | {"format_version": "99"}}, "upgrade"),
    ],
)
def test_an_unusable_file_is_refused(cli, how, cause):
    done = cli("eval", foreign(**how))
    assert (done.status, done.err.count("\n"), "f.onnx" in done.err) == (2, 1, True)
    assert cause in done.err


@pytest.mark.parametrize("kept", [0, 100])
def test_a_truncated_file_is_refused(cli, kept):
    path = Path(foreign())
    path.write_bytes(path.read_bytes()[:kept])
    assert "f.onnx is not an ONNX model" in cli("eval", path).err


def test_the_users_network_is_exported_unless_its_trace_would_be_wrong(cli, own_model):
    path, network = own_model
    done = cli("export", path, "--onnx", "m.onnx", "--network", network)
    assert (done.status, done.err) == (0, "")
    own, exported = walker.load_policy(path, network), walker.load_policy("m.onnx")
    for each in OBSERVATIONS:
        np.testing.assert_allclose(exported.act(each), own.act(each), atol=1e-5)
    done = cli("export", path, "--onnx", "n.onnx", "--network", network.replace(":net", ":Counting"))
    assert (done.status, "mine.py, line" in done.err, Path("n.onnx").exists()) == (2, True, False)
