import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.conftest import flags
from tests.training.kit import QUICK, metrics_of, stopped_after
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.runs.folder import RunFolder
from walker.training.dashboards import open_dashboard

HISTOGRAMS = {"returns", "lengths", "advantages", "observations"}


def test_tensorboard_gets_scalars_histograms_and_a_frame_across_a_resume(cli):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    with stopped_after(5):
        assert cli(*flags(**QUICK, logger="tensorboard", name="run")).status == 130
    assert cli("--resume", "run").status == 0
    board = events.EventAccumulator("logs/run/tensorboard").Reload()
    rows = metrics_of("run")
    assert [event.step for event in board.Scalars("entropy")] == [int(row["steps"]) for row in rows]
    assert [event.value for event in board.Scalars("entropy")] == pytest.approx([float(row["entropy"]) for row in rows])
    assert set(board.Tags()["histograms"]) == HISTOGRAMS
    assert [(image.step, image.width, image.height) for image in board.Images("walker")] == [
        (1024, 600, 400),
        (2048, 600, 400),
    ]


def test_wandb_gets_the_same_offline(cli, tmp_path, monkeypatch):
    wandb = pytest.importorskip("wandb")
    for folder in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{folder}_DIR", str(tmp_path / folder))
    monkeypatch.setenv("WANDB_SILENT", "true")
    try:
        assert cli(*flags(**QUICK, logger="wandb", name="run")).status == 0
    finally:
        wandb.teardown()
    (folder,) = Path("logs/run/wandb").glob("offline-run-*")
    record = next(folder.glob("*.wandb")).read_bytes()
    for name in (*HISTOGRAMS, "histogram", "fitness", "value_loss"):
        assert name.encode() in record
    assert len(list(folder.glob("files/media/images/walker_*.png"))) == 2


def test_wandb_hears_of_a_failure_in_the_users_project_and_keeps_one_run_across_resumes(tmp_path, monkeypatch):
    wandb = pytest.importorskip("wandb")
    started, ended = [], []

    def init(**options):
        started.append(options)
        (options["dir"] / f"wandb/offline-run-20300101_00000{len(started)}-{options['id']}").mkdir(parents=True)
        return SimpleNamespace(finish=lambda exit_code: ended.append(exit_code))

    monkeypatch.setattr(wandb, "init", init)
    monkeypatch.setenv("WANDB_PROJECT", "thesis")
    config, run = TrainConfig.build({"logger": "wandb"}), RunFolder(tmp_path / "run", tmp_path, "train")
    with pytest.raises(RunError), open_dashboard(config, run, 0):
        raise RunError
    shutil.copytree(run.logs, tmp_path / "copy")
    for folder in (run, RunFolder(tmp_path / "copy", tmp_path, "train")):
        with open_dashboard(config, folder, 100):
            pass
    assert ended == [1, 0, 0]
    assert {options["project"] for options in started} == {"thesis"}
    assert started[0]["id"] == started[1]["id"] != started[2]["id"]


@pytest.mark.parametrize("logger", ["tensorboard", "wandb"])
def test_a_dashboard_that_is_not_installed_is_named_before_any_work(cli, monkeypatch, logger):
    monkeypatch.setitem(sys.modules, logger, None)
    done = cli(*flags(**QUICK, logger=logger))
    assert (done.status, f"pip install {logger}" in done.err) == (2, True)
    assert not Path("logs").exists()
