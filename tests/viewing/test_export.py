import json
import runpy
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import pytest

import walker
from tests.conftest import ROOT, needs_onnxruntime
from walker.agent.onnx_policy import OnnxActor


@pytest.mark.parametrize(
    ("model", "stack_frames", "lstm_size"),
    [("MLP", 1, 0), ("MLP", 3, 0), ("MLP", 1, 8), ("CONV", 1, 0), ("CONV", 4, 0), ("CONV", 3, 8)],
)
@needs_onnxruntime
def test_onnxruntime_acts_as_the_policy_over_a_whole_episode(cli, make_model, model, stack_frames, lstm_size):
    path = make_model("m.pt", model=model, stack_frames=stack_frames, lstm_size=lstm_size, scale_legs=1.2)
    done, graph = cli("export", path, "--onnx", "m.onnx"), onnx.load("m.onnx")
    assert (done.status, done.err, done.out.count("\n"), "action [batch, 4]" in done.out) == (0, "", 1, True)
    assert ([each.version for each in graph.opset_import], graph.ir_version) == ([17], 8)
    onnx.checker.check_model("m.onnx", full_check=True)
    session = OnnxActor(Path("m.onnx")).session
    assert json.loads(session.get_modelmeta().custom_metadata_map["legs"]) == [1.2] * 8
    size = 24 * (stack_frames - 1) + 2 * lstm_size
    state = {"state": np.zeros((2, size), np.float32)} if size else {}

    # The second row is so far out that the normaliser clips it. It also shows that rows do not mix.
    policies, env = [walker.load_policy(path) for _ in range(2)], gym.make("walker/BipedalWalker-v0", scale_legs=1.2)
    (observation, _), over, taken = env.reset(seed=0), False, []
    while not over:
        batch = np.stack([observation, 40 * observation])
        actions, *carried = session.run(None, {"observation": batch, **state})
        state = dict(zip(state, carried, strict=True))
        np.testing.assert_allclose(actions, [p.act(row) for p, row in zip(policies, batch, strict=True)], atol=1e-4)
        observation, _, terminated, truncated, _ = env.step(actions[0])
        over, taken = terminated or truncated, [*taken, actions[0]]
    assert len(taken) > 20
    assert np.ptp(taken, axis=0).min() > 0.003


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "needs --onnx"),
        (["--onnx", "m.bin"], "the model itself"),
        (["--onnx", "link.onnx"], "the model itself"),
        (["--onnx", "last.pt"], ".onnx"),
        (["--onnx", "absent/m.onnx"], "No such file"),
        (["--onnx", "."], "not a file"),
    ],
)
def test_a_bad_target_is_refused_and_nothing_changes(cli, make_model, tmp_path, arguments, cause):
    model = make_model("m.bin")
    (tmp_path / "link.onnx").symlink_to(model)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    answer = cli("export", model, *arguments)
    assert answer.status == 2
    assert cause in answer.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_extra_is_answered_with_its_install_command(cli, make_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    answer = cli("export", make_model("m.pt"), "--onnx", "m.onnx")
    assert answer.status == 2
    assert "pip install onnx" in answer.err


@needs_onnxruntime
def test_the_example_walks_an_exported_policy(cli, make_model, monkeypatch, capsys):
    cli("export", make_model("m.pt", stack_frames=2, lstm_size=4), "--onnx", "m.onnx")
    monkeypatch.setattr(sys, "argv", ["run_onnx.py", "m.onnx"])
    runpy.run_path(str(ROOT / "examples" / "run_onnx.py"))
    assert capsys.readouterr().out.startswith("Return -")
