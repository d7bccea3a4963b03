"""The teachers choose among the tasks of any space."""

from pathlib import Path

import numpy as np
import pytest

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, metrics_of, remains, stopped_after
from walker.config.tasks import TEACHERS
from walker.curricula.assigner import BUILT_IN
from walker.curricula.protocol import Episode
from walker.runs.tables import read_rows

SPACE = {"vary": ["track_height=0:9", "push=0:1", "action_delay=0:1"]}


def outcome(task, limit, rng):
    """This walker masters heights under its limit, cannot start on those above, and near it gets any distance."""
    beyond = task.terrain.height - limit
    covered = rng.random() if abs(beyond) < 0.75 else float(beyond < 0)
    return Episode(400 * covered - 100, 100, covered, "fell", "stump", {}, float(abs(beyond) < 0.75))


def teacher_of(name, workers=1):
    config = config_of(vary="track_height=0:9").model_copy(update={"workers": workers})
    return BUILT_IN[name](config, np.random.default_rng(0))


def last_heights(teacher, limit, episodes):
    rng, heights = np.random.default_rng(1), []
    for _ in range(episodes):
        task = teacher.sample(0.0)
        teacher.update(task, outcome(task, limit, rng))
        heights.append(task.terrain.height)
    return np.array(heights[-250:])


@pytest.mark.parametrize("workers", [1, 8])
@pytest.mark.parametrize("name", ["learnable", "replay", "evolve"])
def test_a_teacher_finds_the_edge_of_what_the_walker_can_do_and_follows_it(name, workers):
    teacher = teacher_of(name, workers)
    for limit in (2, 6):
        heights = last_heights(teacher, limit, 2000 if workers == 1 else 500)
        assert np.mean(np.abs(heights - limit) < 0.75) > 1 / 3  # uniform draws have a sixth there


def test_alp_gmm_draws_where_the_returns_change():
    teacher = teacher_of("alp_gmm")
    assert np.mean(np.abs(last_heights(teacher, 2, 750) - 2) < 0.75) > 0.6
    # Once the walker improves, the returns change all the way from its old limit to its new one.
    assert np.mean(np.abs(last_heights(teacher, 5, 500) - 3.5) < 2.25) > 0.75  # uniform draws have half there


@pytest.mark.parametrize("name", ["none", *TEACHERS])
def test_a_teacher_records_its_tasks_and_survives_a_resume(cli, name):
    options = QUICK | SPACE | {"curriculum": name, "total_steps": 12 * 256, "max_episode_length": 5, "test_episodes": 0}
    walker.train(**options, name="unbroken")
    with stopped_after(9):
        assert cli(*flags(**options, name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    tasks = read_rows(Path("logs/run/tasks.csv"))
    assert tasks == read_rows(Path("logs/unbroken/tasks.csv"))
    assert len(tasks) > 400
    assert list(tasks[0]) == [
        "steps", "track_height", "track_spacing", "push", "action_delay", "return", "covered", "ending", "mastered",
    ]  # fmt: skip
    assert {float(row["action_delay"]) for row in tasks} == {0, 1}
    assert all(0 <= float(row["track_height"]) <= 9 for row in tasks)


def test_the_body_grows_under_a_teacher_of_the_users_which_asks_for_the_space(cli):
    Path("mine.py").write_text(
        "class Lowest:\n"
        "    def __init__(self, config, rng): self.space = config.space\n"
        "    def sample(self, progress): return self.space.task(self.space.low)\n"
    )
    walker.train(**QUICK, vary="push=1:2", scale_legs=2, max_episode_length=5, curriculum="mine.py:Lowest", name="run")
    assert {float(row["push"]) for row in read_rows(Path("logs/run/tasks.csv"))} == {1}
    assert float(metrics_of("run")[0]["legs_level"]) < 1
