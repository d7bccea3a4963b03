"""Training can use either batch, so both must keep the same rules."""

import numpy as np
import pytest

from tests.physics.rig import BODIES, flailing, idle, play
from walker.envs.box2d_batch import Box2DBatch
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.body import STOCK_BODY, Body, Physics
from walker.physics.levels import ANY_LEVEL, Level
from walker.physics.rules import FELL, RESTARTED, RUNNING, STAGNATED, TIMED_OUT, Rules
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE, Terrain
from walker.runs import archive

both_batches = pytest.mark.parametrize("kind", [WalkerBatch, Box2DBatch])


@pytest.mark.parametrize(
    ("rules", "ending", "length"), [(Rules(8), TIMED_OUT, 8), (Rules(100, 6, 1.0), STAGNATED, 6)], ids=["time", "stuck"]
)
def test_both_batches_give_the_same_reports(rules, ending, length):
    actions = np.full((2 * length + 2, 2, 4), 0.25)
    ours, theirs = (
        play(kind([1, 2], [STOCK_BODY, Body(BODIES["large"], Physics(torque=0.7))], GRASS_COURSE, rules), actions)
        for kind in (WalkerBatch, Box2DBatch)
    )
    assert list(theirs[:, 0, state.STATUS]) == [RESTARTED, *[RUNNING] * (length - 1), ending] * 2
    exact = [state.STATUS, state.EFFORT, state.ZONE, state.EPISODE_STEPS, state.EPISODE_EFFORT]
    np.testing.assert_allclose(ours[..., exact], theirs[..., exact], atol=1e-6)
    close = [state.REWARD, state.POSITION, state.EPISODE_RETURN]
    np.testing.assert_allclose(ours[..., close], theirs[..., close], atol=0.1)


@both_batches
def test_a_fall_costs_100_and_the_books_add_up(kind):
    reports = idle(kind([0], STOCK_BODY, GRASS_COURSE, Rules(1600)), 200)[:, 0]
    last = np.argmax(reports[:, state.STATUS] > RUNNING)
    assert list(reports[last, [state.STATUS, state.REWARD, state.EPISODE_STEPS]]) == [FELL, -100, last]
    assert reports[last, state.EPISODE_RETURN] == pytest.approx(reports[: last + 1, state.REWARD].sum(), abs=1e-3)
    assert list(reports[last + 1, [state.STATUS, state.REWARD, state.EPISODE_RETURN]]) == [RESTARTED, 0, 0]


@both_batches
@pytest.mark.parametrize(
    ("played", "first", "later"),
    [(0, HARDCORE_COURSE, Terrain.at(0.5)), (31, HARDCORE_COURSE, ANY_LEVEL), (45, ANY_LEVEL, Level(*[2] * 8))],
    ids=["unstarted", "just ended", "under way"],
)
def test_a_saved_snapshot_continues_exactly(kind, played, first, later):
    actions, rules = flailing(played + 40, 2), Rules(30)
    batch, other = (kind(seeds, Body(physics=Physics(gravity=0.8)), first, rules) for seeds in ([1, 2], [3, 4]))
    play(batch, actions[:played])
    batch.assign([Body(BODIES["uneven"]), Body(BODIES["large"], Physics(torque=2))], later)
    saved = archive.pack("snapshot", {"batch": batch.snapshot()})
    assert other.restore(archive.with_arrays(archive.unpack(saved, "snapshot", "it")["batch"]))
    np.testing.assert_array_equal(play(other, actions[played:]), play(batch, actions[played:]))


@both_batches
def test_a_snapshot_of_another_simulator_or_size_changes_nothing(kind):
    def new(kind, count):
        return kind(range(count), STOCK_BODY, GRASS_COURSE, Rules(30))

    batch, other_kind = new(kind, 2), Box2DBatch if kind is WalkerBatch else WalkerBatch
    assert not batch.restore(new(other_kind, 2).snapshot())
    assert not batch.restore(new(kind, 33).snapshot())
    np.testing.assert_array_equal(idle(batch, 3), idle(new(kind, 2), 3))


def test_a_box2d_snapshot_from_before_physics_continues_exactly():
    actions = flailing(50, 1)
    batch, other = (Box2DBatch([seed], Body(BODIES["uneven"]), Terrain.at(0.5), Rules(30)) for seed in (1, 2))
    play(batch, actions[:10])
    legs, dials = list(BODIES["uneven"]), list(Terrain.at(0.5))
    assert other.restore(batch.snapshot() | {"assigned": [[legs], [dials]], "setups": [[legs, dials]]})
    np.testing.assert_array_equal(play(other, actions[10:]), play(batch, actions[10:]))
