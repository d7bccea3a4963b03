"""Ways of running the program, each in a folder of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import walker
from tests.evolution.conftest import SMALL
from walker.cli.main import main
from walker.config.shape import Shape
from walker.config.training import TrainConfig
from walker.learning.network import ActorCritic
from walker.runs.models import Model, pack_model
from walker.support.children import ONE_THREAD

ROOT = Path(__file__).parents[1]
os.environ.update(ONE_THREAD | {"SDL_VIDEODRIVER": "dummy", "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"})
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
TINY = {"total_steps": 2048, "num_envs": 32, "num_steps": 8, "test_episodes": 0, "tester_episodes": 1, "workers": 1}
needs_onnxruntime = pytest.mark.skipif(sys.version_info >= (3, 15), reason="onnxruntime has no wheel for this Python")
NOISE = 0.08  # much more gives an LSTM whose memory blows up rounding errors


def flags(**options):
    """Keywords as command-line arguments."""
    return [str(part) for name, value in options.items() for part in (f"--{name}", *_listed(value))]


def _listed(value):
    return value if isinstance(value, list | tuple) else [value]


def start(folder, *arguments, **popen):
    """The real program, in a process of its own."""
    command = [sys.executable, str(ROOT / "main.py"), *map(str, arguments)]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen)


def run(folder, *arguments, **popen):
    with start(folder, *arguments, **popen) as process:
        try:
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    return SimpleNamespace(status=process.returncode, out=out, err=err)


def wait_until(condition, patience=120):
    """The patience only keeps a broken program from hanging the suite."""
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """The command line in this process, which saves importing torch again. It works in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The result of a tiny training. Tests may read its files, but not change them."""
    root = tmp_path_factory.mktemp("trained")
    return walker.train(**TINY | {"test_episodes": 2}, step_test=4, log_dir=root / "logs", model_dir=root / "models")


@pytest.fixture(scope="session")
def evolved(tmp_path_factory):
    """An unbroken evolution on one worker. Tests may read its files, but not change them."""
    root = tmp_path_factory.mktemp("evolved")
    return walker.evolve(**SMALL, workers=1, log_dir=root / "logs", model_dir=root / "models")


@pytest.fixture
def make_model(tmp_path):
    """Saves a model whose every weight and normaliser is random, so that each bears on its actions."""

    def make(name, **options):
        settings = TrainConfig.build({"workers": 1, "hidden_size": 16} | options).plain()
        weights = ActorCritic(Shape.of(settings)).state_dict()
        generator = torch.Generator().manual_seed(1)
        weights = {key: value + NOISE * torch.randn(value.shape, generator=generator) for key, value in weights.items()}
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack_model(Model(weights, settings, 0)))
        return path

    return make
