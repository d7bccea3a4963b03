"""A worker with very many walkers shows only some of them to a built-in teacher."""

import numpy as np
import pytest

from tests.training.kit import config_of
from walker.curricula import assigner
from walker.curricula.assigner import TaskAssigner
from walker.physics.rules import RESTARTED
from walker.physics.state import REPORT_WIDTH, STATUS

TEN_WALKERS = {"num_envs": 10, "vary": "scale_legs=0.5:2", "curriculum": "learnable"}


@pytest.fixture
def four_followed(monkeypatch):
    monkeypatch.setattr(assigner, "MOST_FOLLOWED", 4)


def test_the_other_walkers_repeat_the_tasks_of_those_that_are_followed(four_followed):
    tasks = TaskAssigner(config_of(**TEN_WALKERS), 0, 0.0)
    before = tasks.bodies[:, 0].copy()
    assert len(set(before)) == 4
    assert before.tolist() == before[[0, 1, 2, 3, 0, 1, 2, 3, 0, 1]].tolist()

    reports = np.zeros((1, 4, REPORT_WIDTH), np.float32)
    reports[0, 1, STATUS] = RESTARTED
    assert tasks.follow(reports, np.zeros((1, 4)), 0.0)
    after = tasks.bodies[:, 0]
    assert np.flatnonzero(after != before).tolist() == [1, 5, 9]
    assert after[1] == after[5] == after[9]


def test_a_checkpoint_that_followed_every_walker_is_restored(request):
    saved = TaskAssigner(config_of(**TEN_WALKERS), 0, 0.0)
    request.getfixturevalue("four_followed")
    restored = TaskAssigner(config_of(**TEN_WALKERS), 1, 0.0)
    restored.restore(saved.snapshot())
    np.testing.assert_array_equal(restored.bodies, saved.bodies[[0, 1, 2, 3, 0, 1, 2, 3, 0, 1]])


def test_your_own_curriculum_follows_every_walker(four_followed, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("from walker.curricula.protocol import Uniform\n\nclass Mine(Uniform): ...\n")
    tasks = TaskAssigner(config_of(**TEN_WALKERS | {"curriculum": f"{path}:Mine"}), 0, 0.0)
    assert (tasks.followed, len(set(tasks.bodies[:, 0]))) == (10, 10)
