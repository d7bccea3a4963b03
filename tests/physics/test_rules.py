"""How episodes end, on paths worked by hand."""

import numpy as np
import pytest

from walker.physics import state
from walker.physics.batch import fresh_blocks
from walker.physics.body import STOCK_BODY
from walker.physics.rules import FELL, FINISHED, RESTARTED, RUNNING, STAGNATED, TIMED_OUT, Rules, record_step
from walker.physics.terrain import FINISH_X, GRASS_COURSE

RULES = Rules(max_steps=200, stagnation_window=50, stagnation_distance=0.5)
STEPS = np.arange(201)


def booked(path, rules=RULES, falls_at=None):
    """The reports of a walker that is at each x in turn and earns 1 a step. The first is its spawn."""
    block, reports = fresh_blocks([0], STOCK_BODY, GRASS_COURSE, rules)[0], []
    episode, rules, report = block.episode, block.rules, block.report
    for step, x in enumerate(np.float32(path)):
        record_step(episode, rules, report, (x, 1.0, 0.25, step == falls_at), 0)
        reports.append(report[:, 0].copy())
    return np.array(reports)


def first_ending(reports):
    last = reports[np.argmax(reports[:, state.STATUS] > RUNNING)]
    return tuple(last[[state.STATUS, state.EPISODE_STEPS, state.EPISODE_RETURN]])


@pytest.mark.parametrize(
    "path",
    [5 + 0 * STEPS, 5 + 0.4 * (STEPS % 2), 5 - 0.02 * STEPS, 5 + 0.009 * STEPS],
    ids=["still", "jittering", "retreating", "creeping"],
)
def test_a_walker_that_gets_nowhere_is_cut_after_one_window(path):
    assert first_ending(booked(path)) == (STAGNATED, 50, 49 - 100)


def test_pacing_over_old_ground_is_no_progress():
    path = 5 + np.abs((STEPS + 10) % 20 - 10) * 0.125  # its last new milestone, 6 m, comes at step 8
    assert first_ending(booked(path))[:2] == (STAGNATED, 58)


def test_a_slow_walker_is_not_cut():
    assert first_ending(booked(5 + 0.011 * STEPS)) == (TIMED_OUT, 200, 200)


def test_a_new_episode_gets_a_whole_window_from_its_own_start():
    far_then_stuck, again = np.minimum(5 + STEPS[:71], 25), 5 + 0.011 * STEPS
    reports = booked([*far_then_stuck, *again])
    assert list(reports[70:72, state.STATUS]) == [STAGNATED, RESTARTED]
    assert first_ending(reports[71:]) == (TIMED_OUT, 200, 200)


def test_without_a_window_nothing_stagnates():
    assert first_ending(booked(5 + 0 * STEPS, Rules(200))) == (TIMED_OUT, 200, 200)


def test_a_fall_outranks_the_finish_and_the_finish_outranks_the_time_limit():
    path = [5, 6, FINISH_X + 1]
    assert first_ending(booked(path, Rules(2), falls_at=2)) == (FELL, 2, 1 - 100)
    assert first_ending(booked(path, Rules(2))) == (FINISHED, 2, 2)
