"""A walker's results depend on its seed, body, ground and actions, and on nothing else."""

import numpy as np
import pytest

from tests.physics.rig import BODIES, flailing, idle, new_batch, play
from tests.physics.wild import any_legs, any_terrain
from walker.physics import state
from walker.physics.batch import fresh_blocks
from walker.physics.body import Body
from walker.physics.rules import FELL, RESTARTED, Rules
from walker.physics.step import step
from walker.physics.terrain import HARDCORE_COURSE

COUNT, STEPS = 100, 250
LEGS, DIALS = any_legs(np.random.default_rng(0), COUNT), any_terrain(np.random.default_rng(1), COUNT)
ACTIONS = flailing(STEPS, COUNT)


def reports_of(walkers, **options):
    return play(new_batch(walkers, LEGS[walkers], DIALS[walkers], **options), ACTIONS[:, walkers])


@pytest.fixture(scope="module")
def together():
    reports = reports_of(list(range(COUNT)))
    assert (reports[..., state.STATUS] == FELL).sum() > 20  # so restarts are compared too
    return reports


@pytest.mark.parametrize("threads", [2, 3, 64])
def test_results_do_not_depend_on_threads(together, threads):
    np.testing.assert_array_equal(reports_of(list(range(COUNT)), threads=threads), together)


@pytest.mark.parametrize("walkers", [[0], [57], [99, 3], list(range(1, COUNT, 3)), list(range(COUNT))[::-1]], ids=len)
def test_a_lane_does_not_depend_on_its_neighbours_or_on_their_number(together, walkers):
    np.testing.assert_array_equal(reports_of(walkers), together[:, walkers])


@pytest.mark.filterwarnings("ignore:divide by zero")  # `where` works out the side that it drops, too
def test_the_stages_give_the_same_steps_in_plain_python():
    compiled = play(new_batch([3], dials=HARDCORE_COURSE), ACTIONS[:3, :1])
    block = fresh_blocks([3], Body(), HARDCORE_COURSE, Rules(1600))[0]
    plain = np.zeros_like(compiled)
    for actions, reports in zip(ACTIONS[:3, :1], plain, strict=True):
        step(block, 0, actions, reports, 0)
    np.testing.assert_allclose(plain, compiled, atol=2e-3)


def test_a_new_body_waits_for_the_next_episode():
    changed, kept = (new_batch([0], rules=Rules(5)) for _ in range(2))
    idle(changed), idle(kept)
    changed.assign(Body(BODIES["large"]), HARDCORE_COURSE)
    np.testing.assert_array_equal(idle(changed, 5), idle(kept, 5))
    first, large = idle(changed)[0, 0], idle(new_batch([0], BODIES["large"]))[0, 0]
    assert first[state.STATUS] == RESTARTED
    np.testing.assert_allclose(first, large, atol=0.01)
    assert changed.blocks[0].ground.has_boxes[0]


@pytest.mark.parametrize(
    "actions",
    [np.zeros((3, 4), np.float32), np.zeros((2, 4)), np.zeros((4, 2), np.float32).T],
    ids=["shape", "type", "order"],
)
def test_memory_that_the_compiled_code_would_misread_is_refused(actions):
    with pytest.raises(ValueError, match="contiguous float32"):
        new_batch([0, 1]).step(actions, np.zeros((2, state.REPORT_WIDTH), np.float32))
