"""The fast simulator against Box2D, one step at a time from a shared state."""

import math

import numpy as np
import pytest
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

from tests.physics.rig import BODIES, idle, new_batch, walker_among
from tests.physics.twin import Twin, carry, drop_on, errors_of
from walker.envs.box2d_walker import Box2DWalker
from walker.physics import state
from walker.physics.rules import FELL, FINISHED, RUNNING
from walker.physics.terrain import FINISH_X, START_X, ZONES


def at_random(seed):
    generator = np.random.default_rng(seed)
    return lambda observation: generator.uniform(-1.2, 1.2, state.ACTION_SIZE)


def assert_agreement(pairs):
    errors = errors_of(pairs)
    assert len(errors.motion) > 300
    assert np.median(errors.motion) < 1e-5
    assert np.mean(errors.motion < 1e-3) > 0.93
    assert np.mean(errors.lidar < 1e-4) > 0.95
    assert np.mean(errors.reward < 1e-3) > 0.95
    assert errors.flags.mean() < 0.02
    assert sum(not pair.ends_alike for pair in pairs) <= 1
    assert np.mean([pair.zone == pair.report[state.ZONE] for pair in pairs]) > 0.995


@pytest.mark.parametrize("body", BODIES)
def test_steps_agree_on_grass(body):
    env, pairs = Box2DWalker(legs=BODIES[body]), []
    for seed in range(8):
        observation = env.reset(seed=seed)[0]
        act = BipedalWalkerHeuristics().step_heuristic if seed % 2 else at_random(seed)
        pairs += Twin(env).follow(act, observation, 200)
    assert_agreement(pairs)


@pytest.mark.parametrize("body", BODIES)
def test_first_observations_agree(body):
    theirs = Box2DWalker(legs=BODIES[body]).reset(seed=0)[0]
    ours = idle(new_batch([0], BODIES[body]))[0, 0, : state.OBSERVATION_SIZE]
    np.testing.assert_allclose(ours[:-1], theirs[:-1], atol=0.01)  # the last ray can reach the random ground


@pytest.mark.parametrize("scale", [0.9, 1.0, 1.1, 1.5])
def test_the_step_after_the_spawn_agrees(scale):
    """Its position passes do not converge, so it shows the order of contacts and of their points."""
    env = Box2DWalker(scale_legs=scale)
    observation = env.reset(seed=0)[0]
    pair = Twin(env).step(BipedalWalkerHeuristics().step_heuristic(observation))
    assert errors_of([pair]).motion[0] < 3e-3


@pytest.mark.parametrize(("body", "difficulty"), [("stock", 1), ("uneven", 1), ("small", 0.5), ("large", 2)])
@pytest.mark.parametrize("kind", ["stump", "stairs", "pit"])
def test_steps_agree_over_each_obstacle(kind, body, difficulty):
    env, pairs, on_boxes = Box2DWalker(legs=BODIES[body], difficulty=difficulty), [], 0
    for seed in range(12):
        observation, twin, act = env.reset(seed=seed)[0], Twin(env), at_random(seed)
        if not drop_on(env, ZONES.index(kind), seed / 3 - 1):
            continue
        for _ in range(100):
            pairs.append(twin.step(act(observation)))
            on_boxes += any(c.touching and len(c.fixtureA.shape.vertices) == 4 for c in env.world.contacts)
            if not pairs[-1].goes_on:
                break
    assert on_boxes > 50
    assert_agreement(pairs)


@pytest.mark.parametrize("speed", [0.5, 3, 12])
@pytest.mark.parametrize(
    ("x", "y", "direction"),
    [(12.75, 8.2, (1, 0)), (13.2, 8.6, (0, -1)), (15.55, 8.1, (-1, 0)), (15.2, 8.6, (0, -1))],
    ids=["nose", "chin", "back", "tail"],
)
def test_the_hull_strikes_a_corner_on_the_same_step(monkeypatch, x, y, direction, speed):
    env = walker_among(monkeypatch, (30, 31, 8.0))  # from 14 m to 14.47 m
    twin = Twin(env)
    carry(env, x - env.hull.position.x, y - env.hull.position.y, (speed * direction[0], speed * direction[1]))
    *before, last = twin.follow(lambda observation: np.zeros(4), None, 40)
    assert env.game_over
    assert env.hull.position.y > 7.5  # far above the ground
    assert all(pair.goes_on for pair in before)
    assert (last.report[state.STATUS], last.report[state.REWARD], last.reward) == (FELL, -100, -100)


@pytest.mark.parametrize(("posts", "nearest"), [((14, 17), 14), ((17,), 17), ((15, 16, 18), 15)])
def test_lidar_reports_the_nearer_obstacle(monkeypatch, posts, nearest):
    env = walker_among(monkeypatch, *[(cell, cell + 1, 8.0) for cell in posts])
    pair = Twin(env).step()
    expected = (nearest * 14 / 30 - env.hull.position.x) / (math.sin(1.35) * 160 / 30)
    assert pair.observation[-1] == pytest.approx(expected, abs=1e-5)
    assert pair.report[state.OBSERVATION_SIZE - 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("x", "up", "status"),
    [(-0.1, 1, FELL), (-500, 0, FELL), (FINISH_X + 0.1, 5, FINISHED), (500, 0, FINISHED), (20, -9, RUNNING)],
)
def test_off_the_map_both_simulators_do_the_same(x, up, status):
    env = Box2DWalker()
    env.reset(seed=0)
    twin = Twin(env)
    carry(env, float(x - START_X), up)
    pair = twin.step()
    assert pair.report[state.STATUS] == status
    assert pair.ends_alike
    assert pair.report[state.REWARD] == pytest.approx(pair.reward, abs=0.02)
    np.testing.assert_allclose(pair.report[: state.OBSERVATION_SIZE], pair.observation, atol=0.01)
