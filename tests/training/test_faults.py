"""A full disk, a folder that cannot be written, and updates that are not finite."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, after_iteration, metrics_of, remains, stopped_after
from walker.learning.algorithms import A3C
from walker.runs import tables
from walker.runs.models import load_model
from walker.support.files import append_bytes


@contextmanager
def files_limited_to(size):
    """The system itself cuts the write short. Python ignores the signal that comes with that."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_checkpoint_that_does_not_fit_leaves_the_last_good_one(cli):
    walker.train(**QUICK, name="unbroken")
    with stopped_after(5):
        cli(*flags(**QUICK, name="run"))
    before = {path: path.read_bytes() for path in Path("models/run").iterdir()}
    with files_limited_to(len(before[Path("models/run/last.pt")]) // 2):
        done = cli("--resume", "run")
    assert (done.status, f"last.pt: {os.strerror(errno.EFBIG)}" in done.err) == (1, True)
    assert {path: path.read_bytes() for path in Path("models/run").iterdir()} == before
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs the device that is always full")
def test_a_disk_that_fills_under_the_metrics_ends_the_run_clearly(cli, monkeypatch):
    def append(path, content):
        append_bytes(Path("/dev/full") if path.name == "metrics.csv" else path, content)

    walker.train(**QUICK, name="unbroken")
    with monkeypatch.context() as patch, after_iteration(6, lambda: patch.setattr(tables, "append_bytes", append)):
        done = cli(*flags(**QUICK, name="run"))
    assert (done.status, os.strerror(errno.ENOSPC) in done.err) == (1, True)
    assert load_model("run").steps == 4 * 256
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")


@pytest.mark.parametrize("root", ["log_dir", "model_dir"])
def test_a_folder_that_cannot_be_made_is_refused_and_takes_no_name(cli, root):
    Path("taken").write_text("A file stops root too, which permissions do not.")
    done = cli(*flags(**QUICK, name="run"), f"--{root}", "taken/runs")
    assert (done.status, done.err.startswith("error: cannot write to taken")) == (2, True)
    assert list(Path().glob("*/run")) == []


def test_updates_that_stay_not_finite_fail_the_run_and_best_pt_stands(cli, monkeypatch):
    write, best = A3C.update, []

    def poisoned(algorithm, learner, batch):
        return write(algorithm, learner, batch._replace(returns=batch.returns * torch.inf))

    def poison():
        best.append(Path("models/run/best.pt").read_bytes())
        monkeypatch.setattr(A3C, "update", poisoned)

    with after_iteration(51, poison):
        done = cli(*flags(**QUICK | {"total_steps": 10**6, "step_test": 50}, algo="a3c", name="run"))
    assert (done.status, "not finite" in done.err) == (1, True)
    assert "WARNING | Iteration 52, dropped 1 updates" in Path("logs/run/rank_0.log").read_text()
    assert int(metrics_of("run")[-1]["dropped_updates"]) > 0
    assert [Path("models/run/best.pt").read_bytes()] == best
    assert load_model("models/run/last.pt").steps == 50 * 256


def test_a_gpu_that_runs_out_of_memory_fails_the_run_clearly(cli):
    def run_out():
        raise torch.OutOfMemoryError

    with after_iteration(2, run_out):
        done = cli(*flags(**QUICK, name="run"))
    assert (done.status, "lower --num_envs" in done.err) == (1, True)
    assert cli("--resume", "run").status == 0
