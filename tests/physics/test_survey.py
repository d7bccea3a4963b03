"""The survey tells the critic the ground, on both simulators, and changes nothing else."""

import numpy as np
import pytest

from tests.physics.rig import flailing, idle, new_batch, play
from walker.envs.box2d_batch import Box2DBatch
from walker.physics.body import STOCK_BODY
from walker.physics.levels import Track
from walker.physics.rules import Rules
from walker.physics.state import POSITION, SURVEY
from walker.physics.terrain import BASE_HEIGHT, CELL, HARDCORE_COURSE, add_box


def surveying(batch):
    batch.start_surveying()
    return batch


def test_surveying_changes_no_other_column():
    actions = flailing(60, 35)
    plain = play(new_batch(range(35), dials=HARDCORE_COURSE), actions)
    surveyed = play(surveying(new_batch(range(35), dials=HARDCORE_COURSE)), actions)
    np.testing.assert_array_equal(surveyed[..., :SURVEY], plain[..., :SURVEY])
    assert not plain[..., SURVEY:].any()
    assert surveyed[..., SURVEY:-1].any(axis=0).all()


def test_a_stump_shows_at_its_distance_and_height():
    batch = surveying(new_batch([0]))
    idle(batch)
    add_box(batch.blocks[0].ground, 0, np.float32(15), 16, BASE_HEIGHT, BASE_HEIGHT + 1)
    report = idle(batch)[0, 0]
    heights = report[SURVEY : SURVEY + 13]
    # The points run from 3 cells behind the hull, and the stump's middle is at cell 15.5.
    places = report[POSITION] / CELL + np.arange(-3, 10)
    np.testing.assert_allclose(heights - heights[0], 1.5 * np.maximum(1 - abs(places - 15.5), 0), atol=1e-4)


def test_the_last_number_counts_up_to_a_stagnation():
    reports = idle(surveying(new_batch([0], rules=Rules(1000, 10, 5.0))), 8)
    assert reports[:, 0, -1] == pytest.approx(0.3 * np.arange(8))


def test_box2d_finds_the_same_survey():
    arguments = [0], np.asarray(STOCK_BODY), np.asarray(Track(1, 1)), Rules(1000, 50, 5.0)
    on_box2d = idle(surveying(Box2DBatch(*arguments)), 5)
    fast = idle(surveying(new_batch([0], dials=Track(1, 1), rules=arguments[-1])), 5)
    np.testing.assert_allclose(on_box2d[..., SURVEY:], fast[..., SURVEY:], atol=0.05)  # each has its own first shove
