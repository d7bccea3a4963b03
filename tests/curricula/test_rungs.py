"""One hard course is reached by rungs, which any teacher can choose among."""

from pathlib import Path

import numpy as np
import pytest

import walker
from tests.conftest import flags
from tests.training.kit import QUICK, config_of, remains, stopped_after
from walker.config.tasks import TEACHERS
from walker.config.training import TrainConfig
from walker.curricula.ladder import Ladder
from walker.curricula.learnable import Learnable
from walker.curricula.protocol import Episode
from walker.physics.levels import Level, OnTrail, Track
from walker.physics.terrain import Terrain
from walker.runs.migrations.checkpoints import _current_tasks_state
from walker.runs.tables import read_rows

HIGH_STUMP = {"level": [0, 0, 0, 5, 5, 0, 0, 1]}
TRAIL = {"terrain": [(0, 0), (10, 2), (20, 0)]}


@pytest.mark.parametrize(
    ("course", "halfway"),
    [
        ({"level": [2, 4, 6, 5, 5, 1, 3, 7]}, Level(1, 2, 3, 2.5, 2.5, 0.5, 1.5, 7)),
        ({"level": [9, 0, 0, 0, 0, 0, 0, 1]}, Level(4.5, 0, 0, 0, 0, 0, 0, 1)),
        ({"difficulty": 2, "pit_rate": 0.5}, Terrain(0.5, 1, 1, 1, 2, 1, 0.5, 1)),
        ({"track_height": 3, "track_spacing": 4}, Track(1.5, 4)),
        (TRAIL, OnTrail(0.35, 0.575, 0.2, 0.5, 0.5)),
    ],
)
def test_every_kind_of_hard_course_has_rungs_by_default(course, halfway):
    config = TrainConfig.build(course)
    space = config.space
    assert (config.curriculum, space.names) == ("terrain", ("rung",))
    assert space.task([0.5]).terrain == halfway
    assert space.point(space.task([0.5])) == pytest.approx([0.5])
    assert space.task([1]).terrain == config.training_terrain
    assert not config.test_tasks


@pytest.mark.parametrize(
    "course", [{}, {"env": "BipedalWalkerHardcore-v3"}, {"difficulty": 0.5}, {"env": "BipedalWalkerLevel-v0"}]
)
def test_other_ground_is_learned_directly(course):
    assert "rung" not in TrainConfig.build(course).space.names


def rungs_drawn(limit, episodes, progress=0.0, **options):
    """The last rungs of a walker that finishes those under its limit, fails those above, and near it may do either."""
    config, rng = config_of(**HIGH_STUMP, curriculum="terrain", **options), np.random.default_rng(0)
    ladder, rungs = Ladder(config, rng, Learnable(config, rng)), []
    for _ in range(episodes):
        task = ladder.sample(progress)
        rungs.append(task.terrain.stump_to / 5)
        covered = rng.random() if abs(rungs[-1] - limit) < 0.1 else float(rungs[-1] < limit)
        ladder.update(task, Episode(0.0, 100, covered, "fell", "stump", {}, 0.0))
    return np.array(rungs[-200:])


@pytest.mark.parametrize("limit", [0.3, 0.7])
def test_most_episodes_are_on_the_rung_that_the_walker_has_reached(limit):
    assert np.mean(abs(rungs_drawn(limit, 800) - limit) < 0.15) > 0.7


def test_an_easy_course_soon_gets_nearly_every_episode():
    assert np.mean(rungs_drawn(2.0, 500) == 1) > 0.95


def test_a_ramp_forces_the_rungs_up():
    assert rungs_drawn(0.2, 200, progress=0.3, curriculum_ramp=0.5).min() == pytest.approx(0.6)
    assert rungs_drawn(0.2, 200, progress=0.5, curriculum_ramp=0.5).min() == 1


@pytest.mark.parametrize("teacher", TEACHERS)
def test_any_teacher_climbs_and_survives_a_resume(cli, teacher):
    options = QUICK | HIGH_STUMP | {"curriculum": teacher, "total_steps": 8 * 256, "max_episode_length": 5}
    walker.train(**options, name="unbroken")
    with stopped_after(5):
        assert cli(*flags(**options, name="run")).status == 130
    assert cli("--resume", "run").status == 0
    assert remains("run") == remains("unbroken")
    rungs = [float(row["rung"]) for row in read_rows(Path("logs/run/tasks.csv"))]
    assert 0.1 <= min(rungs) < 0.2
    assert max(rungs) == 1
    assert cli("report", "run").status == 0
    assert "rung (share of full size)" in Path("logs/run/report.html").read_text()


@pytest.mark.parametrize(("pit", "share_on_the_course"), [(0.4, 0.05), (1.0, 1.0)])
def test_the_sizes_that_an_older_release_saved_go_on_as_rungs(pit, share_on_the_course):
    config, rng = config_of(difficulty=1, curriculum="terrain"), np.random.default_rng(0)
    saved = _current_tasks_state({"curriculum": {"stump": 1.0, "stairs": 1.0, "pit": pit}}, config.plain())
    ladder = Ladder(config, rng, Learnable(config, rng))
    ladder.restore(saved["curriculum"])
    assert ladder.metrics()["pit_level"] == pit
    on_the_course = [ladder.sample(0.0).terrain == config.training_terrain for _ in range(300)]
    assert np.mean(on_the_course) == pytest.approx(share_on_the_course, abs=0.04)
