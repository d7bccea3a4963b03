"""Every command that a page prints is given to a shell as it stands, with no environment activated."""

import os
import shutil
import signal
import subprocess
from dataclasses import asdict

import pytest
import tomli_w

from tests.conftest import TINY, flags, run, start, wait_until
from tests.evolution.conftest import LEAST
from tests.reporting.reading import Page
from tests.reporting.synthetic import write_table
from tests.reporting.test_training_page import NETWORK
from walker.physics.levels import Level
from walker.reporting.records import steps_so_far
from walker.runs.folder import open_run

pytestmark = pytest.mark.slow
NAME = "it's a run"
SEARCH = LEAST | {"name": NAME, "confirm_episodes": 1, "load": "stock", "hidden_size": 64}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (tmp_path / "my work").mkdir()
    return tmp_path / "my work"


def succeeds(folder, *arguments):
    answer = run(folder, *arguments)
    assert answer.status == 0, answer.err


def run_all(folder, page=f"logs/{NAME}/report.html"):
    """Run the page's commands, and return them as one text."""
    page = Page(folder / page)
    assert f"run in the folder {folder}" in page.text
    for line in page.commands:
        done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, f"{line}\n{done.stderr}"
    return "\n".join(page.commands)


def test_a_training_on_levels_with_its_own_network(folder):
    (folder / "own.py").write_text(NETWORK)
    succeeds(folder, *flags(**TINY | {"test_episodes": 1}, name=NAME, network="own.py:make"))
    level = asdict(Level(1, 5.44, 3.85, 0, 1, 0, 0, 1))
    write_table(open_run(folder / "logs" / NAME), "levels.csv", [{"steps": 1, **level}])
    succeeds(folder, "report", NAME, "--network", "own.py:make")
    printed = run_all(folder)
    assert all(option in printed for option in ("--level", "--seed", "--trace"))
    assert "--page" not in printed  # the playground would refuse this network
    succeeds(folder, "report", NAME)
    assert " report " in run_all(folder)


def test_a_stopped_training_whose_models_have_moved(folder):
    with start(folder, *flags(**TINY | {"total_steps": 1_000_000}, name=NAME)) as process:
        wait_until((folder / "models" / NAME / "last.pt").exists)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    shutil.move(folder / "models", folder / "moved")
    succeeds(folder, "report", NAME, "--model_dir", "moved")
    assert int(Page(folder / "logs" / NAME / "report.html").facts["steps so far"].replace(",", "")) > 0
    assert "--resume" in run_all(folder)
    assert open_run(folder / "logs" / NAME).is_finished


def test_a_sweeps_member_that_max_seconds_cut_off(folder):
    succeeds(
        folder, "sweep", *flags(**TINY | {"total_steps": 10**8}, max_seconds=0.2, scale_legs=1, seeds=1, name=NAME)
    )
    (page,) = Page(folder / "logs" / NAME / "report.html").links.values()
    member = open_run(page.parent)
    before = member.result()["steps"]
    lines = Page(page).commands
    resume = subprocess.Popen(f"exec {lines[0]}", shell=True, cwd=folder, stderr=subprocess.PIPE, text=True)
    with resume:
        wait_until(lambda: resume.poll() is not None or steps_so_far(member) > before)
        resume.send_signal(signal.SIGTERM)
        errors = resume.communicate()[1]
    assert steps_so_far(member) > before, errors


@pytest.mark.parametrize("options", [{"strategy": "nsga2"}, {"strategy": "map_elites"}], ids=["front", "map"])
def test_an_evolution(folder, options):
    succeeds(folder, "evolve", *flags(**SEARCH | options))
    printed = run_all(folder)
    assert all(words in printed for words in ("--confirm_seeds", "--effect_seeds", "play", "baseline.pt' --page"))
    assert open_run(folder / "logs" / NAME).result()["confirmation"]["seeds"] == 5


def test_an_evolution_in_a_batch(folder):
    options = SEARCH | {"command": "evolve", "name": "member"}
    del options["workers"]
    (folder / "plan.toml").write_text(tomli_w.dumps({"run": [options]}))
    succeeds(folder, "batch", "plan.toml", "--workers", 1, "--name", NAME)
    (page,) = Page(folder / "logs" / NAME / "report.html").links.values()
    assert "--confirm_seeds" in run_all(folder, page)
