"""Copies, renames and moves of a run's folders, of this format and of format 1."""

import json
import os
import shutil
from pathlib import Path

import pytest

import walker
from tests.conftest import ROOT, flags
from tests.experiments.kit import LEAST, files_under, refused, write_plan
from walker.runs.folder import open_run
from walker.runs.models import load_model

RELEASED = ROOT / "tests/fixtures/0.1.0"
MORE = ["--total_steps", 320, "--test_episodes", 0]
pytestmark = pytest.mark.usefixtures("inline")


def copy(old, new, roots=("logs", "models")):
    for root in roots:
        shutil.copytree(f"{root}/{old}", f"{root}/{new}")


@pytest.fixture(params=["this format", "format 1"])
def run(request, cli):
    if request.param == "format 1":
        for root in ("logs", "models"):
            shutil.copytree(RELEASED / root / "training", f"{root}/training")
    else:
        walker.train(**LEAST, name="training")


def steps_in(models):
    return load_model(f"{models}/last.pt").steps


def test_a_copy_of_both_folders_is_a_run_of_its_own(cli, run):
    copy("training", "b")
    original = files_under("logs/training", "models/training")
    assert cli("--resume", "b", *MORE).status == 0
    assert steps_in("models/b") == 320
    assert files_under("logs/training", "models/training") == original
    assert cli("--resume", "training", *MORE).status == 0
    assert len({json.loads(Path(f"logs/{name}/run.json").read_text())["id"] for name in ("training", "b")}) == 2


def test_a_copy_of_the_logs_alone_is_read_but_not_resumed(cli, run):
    copy("training", "b", ["logs"])
    assert "models/training belongs to" in refused(cli, "--resume", "b", *MORE)
    assert open_run("b").models == Path("models/training")
    assert cli("--resume", "training", *MORE).status == 0
    refused(cli, "--resume", "b", *MORE)


def test_copied_roots_are_resumed_with_their_own_models(cli, run):
    for root in ("logs", "models"):
        shutil.copytree(root, f"{root}2")
    original = files_under("logs", "models")
    assert "--model_dir" in refused(cli, "--resume", "logs2/training", *MORE)
    assert cli("--resume", "logs2/training", "--model_dir", "models2", *MORE).status == 0
    assert cli("--resume", "logs2/training", "--total_steps", 352).status == 0
    assert steps_in("models2/training") == 352
    assert files_under("logs", "models") == original


@pytest.mark.parametrize(
    ("moves", "logs", "models"),
    [
        ({"logs/training": "logs/b"}, "logs/b", "models/training"),
        ({"logs/training": "logs/b", "models/training": "models/b"}, "logs/b", "models/b"),
        ({"logs": "far/logs", "models": "far/models"}, "far/logs/training", "far/models/training"),
        ({"logs": "old logs"}, "old logs/training", "models/training"),
    ],
)
def test_a_run_that_has_moved_goes_on(cli, run, moves, logs, models):
    for old, new in moves.items():
        os.renames(old, new)
    started = Path(logs, "run.json").stat().st_mtime_ns
    assert cli("--resume", logs, *MORE).status == 0
    assert steps_in(models) == 320
    assert Path(logs, "run.json").stat().st_mtime_ns == started


def test_models_that_another_run_has_put_in_their_place_are_not_taken(cli, run):
    os.rename("logs/training", "logs/b")
    shutil.rmtree("models/training")
    walker.train(**LEAST, name="training", seed=2)
    refused(cli, "--resume", "b", *MORE)
    assert not open_run("b").best_model.exists()


@pytest.mark.parametrize("format_1", [False, True])
def test_a_copied_batch_and_its_members_leave_the_original_alone(cli, format_1):
    if format_1:
        for root in ("logs", "models"):
            shutil.copytree(RELEASED / root / "batch", f"{root}/batch")
    else:
        walker.batch(write_plan("batch.toml", {"name": "only"}))
    original = files_under("logs/batch", "models/batch")
    copy("batch", "b", ["logs"])
    refused(cli, "batch", "--resume", "b")
    refused(cli, "--resume", "logs/b/runs/only", *MORE)
    copy("batch", "b", ["models"])
    assert cli("batch", "--resume", "b").status == 0
    for name in ("logs/b/runs/only/result.json", "logs/b/runs/only/metrics.csv", "models/b/runs/only/best.pt"):
        os.remove(name)
    Path("models/b/runs/only/last.pt").unlink(missing_ok=True)
    assert cli("batch", "--resume", "b").status == 0
    assert files_under("logs/batch", "models/batch") == original
    assert open_run("logs/b/runs/only").models == Path("models/b/runs/only")


def test_one_folder_may_hold_both_logs_and_models(cli):
    assert cli(*flags(**LEAST, name="a", log_dir="all", model_dir="all")).status == 0
    shutil.copytree("all/a", "all/b")
    original = files_under("all/a")
    assert cli("--resume", "all/b", *MORE).status == 0
    assert files_under("all/a") == original


def test_folders_on_two_windows_drives_find_each_other(cli, monkeypatch):
    def across_drives(*_):
        raise ValueError("path is on mount 'C:', start on mount 'D:'")

    with monkeypatch.context() as patch:
        patch.setattr("os.path.relpath", across_drives)
        walker.train(**LEAST, name="a")
        assert walker.train(resume="a", total_steps=96).steps == 96
    assert Path(json.loads(Path("logs/a/run.json").read_text())["models"]).is_absolute()
