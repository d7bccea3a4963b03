"""With one worker, a training that is stopped and resumed equals an unbroken one."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import walker
from tests.conftest import flags
from tests.training.kit import (
    QUICK,
    after_iteration,
    going,
    metrics_of,
    remains,
    result_in,
    stopped_after,
    wait_for_text,
)
from walker.runs.models import load_model

LONGER = QUICK | {"total_steps": 250 * 256, "step_test": 25}
VARIANTS = {
    "a3c": {"algo": "a3c"},
    "rmsprop conv": {"model": "CONV", "optimizer": "RMSprop"},
    "ppo lstm": {"algo": "ppo", "lstm_size": 3, "minibatch_size": 100, "epochs": 2},
    "held actions and a teacher": {"action_repeat": 4, "num_envs": 8, "num_steps": 8, "vary": "friction=0.5:1"},
    "disturbed on a track": {"push": 5, "sensor_noise": 0.05, "action_delay": 3, "track_height": 1, "scale_legs": 1.5},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_stopped_at_a_check_and_between_two(cli, variant):
    options = QUICK | VARIANTS[variant]
    walker.train(**options, name="unbroken")
    with stopped_after(4):
        assert cli(*flags(**options, name="run")).status == 130
    with stopped_after(6), pytest.raises(KeyboardInterrupt, match="--resume run"):
        walker.train(resume="run")
    assert load_model("models/run/last.pt").steps == 6 * 256
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")


def test_on_box2d_a_resumed_run_goes_on_with_its_counters(cli):
    with stopped_after(5):
        assert cli(*flags(**QUICK | {"num_envs": 2, "total_steps": 128}, sim="box2d", name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert [int(row["steps"]) for row in metrics_of("run")] == list(range(16, 129, 16))


def test_ctrl_c_then_sigterm_then_sigkill_of_the_real_program(cli, tmp_path):
    walker.train(**LONGER, name="unbroken")
    arguments, log, saved = flags(**LONGER, name="run"), tmp_path / "logs/run/rank_0.log", 0
    for number, iteration in ((signal.SIGINT, 10), (signal.SIGTERM, 80), (signal.SIGKILL, 150)):
        with going(tmp_path, *arguments) as process:
            wait_for_text(process, log, f"Iteration {iteration},")
            os.killpg(process.pid, number)
            _, err = process.communicate(timeout=60)
        assert "Traceback" not in err
        if number != signal.SIGKILL:
            saved = iteration * 256
            assert process.returncode == 130
            assert err.endswith("main.py --resume run\n")
        assert load_model("models/run/last.pt").steps >= saved
        arguments = ["--resume", "run"]
    load_model("run")
    for name in ("metrics.csv", "rank_0.log", "tester.log"):
        with (log.parent / name).open("a") as file:
            file.write("Iteration 1, a line that a kill cut sh")
    assert cli(*arguments).status == 0
    assert remains("run") == remains("unbroken")


def test_a_finished_run_is_only_shown_again_with_paths_that_hold_here(cli, tmp_path, monkeypatch):
    walker.train(**QUICK, name="run")
    written = Path("models/run/best.pt").stat().st_mtime_ns
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    result = walker.train(resume="../logs/run")
    assert Path(result.model).stat().st_mtime_ns == written
    assert Path(result.logs).samefile(tmp_path / "logs/run")


def test_a_finished_run_takes_more_steps_but_no_new_settings(cli):
    walker.train(**QUICK | {"total_steps": 6 * 256, "step_test": 20}, name="run")
    assert "keeps its lr" in cli("--resume", "run", "--lr", 0.123).err
    assert cli("--resume", "run", "--total_steps", 12 * 256).status == 0
    assert [row["iteration"] for row in metrics_of("run")] == ["4", "8", "12"]
    assert metrics_of("run")[-1]["fitness"]
    assert result_in("logs/run")["steps"] == 12 * 256


def test_a_run_whose_models_have_moved_is_not_started_over(cli):
    with stopped_after(5):
        cli(*flags(**QUICK, name="run"))
    rows = metrics_of("run")
    shutil.move("models", "moved")
    refused = cli("--resume", "run")
    assert (refused.status, "--model_dir" in refused.err) == (2, True)
    assert metrics_of("run") == rows
    assert cli("--resume", "run", "--model_dir", "moved").status == 0
    assert metrics_of("run")[: len(rows)] == rows


def test_last_pt_is_saved_by_the_clock_between_checks(cli, monkeypatch):
    monkeypatch.setattr("walker.training.session.SECONDS_BETWEEN_SAVES", 0)
    seen = []
    with after_iteration(7, lambda: seen.append(load_model("models/run/last.pt").steps)):
        walker.train(**QUICK, name="run")
    assert seen == [6 * 256]
