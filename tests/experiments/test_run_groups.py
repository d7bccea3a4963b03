"""`sweep` and `batch`."""

import json
import signal

import pytest

from tests.conftest import TINY, flags, start, wait_until
from tests.experiments.kit import LEAST, InlineExecutor, write_plan
from walker.experiments.batch import batch
from walker.runs.models import load_model
from walker.runs.tables import read_rows
from walker.support.observer import Observer

PLAN = """\ufeffTest-Episodes = 0\r
tester_episodes = 1\r
num_envs = 4\r
max_episode_length = 20\r
workers = 1\r
[[run]]\r
name = "=grid"\r
total_steps = 64\r
grid = { Scale-Legs = [1, 1.2] }\r
[[run]]\r
name = "search"\r
command = "Evolve"\r
population = 2\r
generations = 1\r
steps_per_candidate = 64\r
"""


def test_a_sweep_is_found_again_and_only_what_is_new_is_trained(cli, tmp_path, inline, made_up_scores):
    arguments = ["sweep", *flags(**LEAST | {"test_episodes": 1}, scale_legs=[0.8, 1.2])]
    first = cli(*arguments, "--seeds", 1)
    (logs,) = (tmp_path / "logs").iterdir()
    earlier = (logs / "runs/legs0.8-seed1/rank_0.log").read_text()
    second = cli(*arguments, "--seeds", 2)
    assert (first.status, second.status) == (0, 0)
    assert "2 of 4 runs to do" in second.err
    assert (logs / "runs/legs0.8-seed1/rank_0.log").read_text() == earlier

    result, rows = json.loads((logs / "result.json").read_text()), read_rows(logs / "summary.csv")
    assert [(row["scale_legs"], row["seed"], row["steps"]) for row in rows] == [
        (scale, seed, "64") for seed in "12" for scale in ("0.8", "1.2")
    ]
    assert [(len(row["scores"]), row["verdict"]) for row in result["scales"]] == [(2, "undertrained"), (2, "best")]
    assert result["best_run"] == max(rows, key=lambda row: float(row["fitness"]))["name"]
    assert "0 of 4 runs to do" in cli("sweep", "--resume", logs.name).err
    assert "other options" in cli(*arguments, "--name", logs.name, "--lr", 0.1).err
    assert "twice" in cli("sweep", "--scale_legs", 1, 1).err


def test_a_batch_goes_on_past_a_failure_and_later_tries_it_again(cli, tmp_path, inline):
    plan, logs, models = tmp_path / "my plån.toml", tmp_path / "logs/my plån", tmp_path / "models/my plån"
    plan.write_bytes(PLAN.encode())
    assert cli("batch", plan).status == 0
    assert load_model(models / "runs/=grid-scale_legs1.2/best.pt").settings["scale_legs"] == 1.2
    assert len(read_rows(logs / "runs/search/candidates.csv")) == 2

    for name in ("=grid-scale_legs1", "search"):
        (logs / "runs" / name / "result.json").unlink()
    checkpoint = models / "runs/=grid-scale_legs1/last.pt"
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:100])
    done = cli("batch", plan)
    rows = read_rows(logs / "summary.csv")
    assert done.status == 1
    assert [row["state"] for row in rows] == ["failed", "finished", "finished"]
    assert rows[0]["name"] == "'=grid-scale_legs1"
    assert "truncated" in rows[0]["error"]

    checkpoint.write_bytes(whole)
    plan.unlink()
    done = cli("batch", "--resume", "my plån")
    assert done.status == 0
    assert "1 of 3 runs to do" in done.err


def test_progress_never_falls_and_the_summary_says_who_is_running(cli, tmp_path, inline):
    search = {"command": "evolve", "population": 2, "generations": 1, "steps_per_candidate": 64, "final_steps": 0}
    plan = write_plan("plan.toml", {"name": "one"}, search | {"name": "two"}, search | {"name": "three"})
    shares, states = [], []

    def summary():
        return " ".join(row["state"] for row in read_rows(tmp_path / "logs/plan/summary.csv"))

    class Watcher(Observer):
        def progress(self, progress):
            shares.append(progress.done)
            states.append(summary())

    batch(plan, {}, Watcher())
    assert shares == sorted(shares)
    assert shares[-1] >= 2 / 3
    assert list(dict.fromkeys(states)) == [
        "running waiting waiting",
        "finished running waiting",
        "finished finished running",
    ]


def test_an_interrupt_leaves_no_member_running(cli, tmp_path, inline, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(InlineExecutor, "submit", interrupt)
    assert cli("batch", write_plan("plan.toml", {"name": "one"}, {"name": "two"})).status == 130
    assert [row["state"] for row in read_rows(tmp_path / "logs/plan/summary.csv")] == ["stopped", "waiting"]


@pytest.mark.slow
def test_a_resume_writes_the_pages_that_are_missing(cli, tmp_path):
    assert cli("sweep", *flags(**LEAST, scale_legs=1, seeds=1, name="s")).status == 0
    pages = [tmp_path / "logs/s" / name for name in ("report.html", "sweep.png", "runs/legs1-seed1/report.html")]
    for page in pages:
        page.unlink()
    assert "0 of 1 runs to do" in cli("sweep", "--resume", "s").err
    assert all(page.is_file() for page in pages)


@pytest.mark.slow
def test_an_interrupted_sweep_resumes_its_training(cli, tmp_path):
    arguments = ["sweep", *flags(**TINY | {"total_steps": 10**9}, max_seconds=1, scale_legs=1, seeds=1, name="run")]
    log = tmp_path / "logs/run/runs/legs1-seed1/rank_0.log"
    with start(tmp_path, *arguments) as process:
        try:
            wait_until((tmp_path / "models/run/runs/legs1-seed1/last.pt").exists)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "sweep --resume run" in err
    assert "Estimated time" in err
    assert cli(*arguments).status == 0
    assert log.read_text().count("Rank 0 starts") == 2
    assert (tmp_path / "logs/run/sweep.png").read_bytes().startswith(b"\x89PNG")
