"""Shoves, sensor noise and late actions: each against its definition, on both simulators."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

import walker
from tests.learning.rig import rig
from tests.physics.rig import flailing, play
from tests.physics.test_single_steps import assert_agreement, at_random
from tests.physics.twin import Twin, errors_of
from walker.config.training import TrainConfig
from walker.envs.box2d_batch import Box2DBatch
from walker.envs.box2d_walker import Box2DWalker
from walker.learning.network import ActorCritic
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.body import Body, Disturbances
from walker.physics.disturbances import push_hull
from walker.physics.rules import RESTARTED, Rules
from walker.physics.terrain import HARDCORE_COURSE

ENV_ID = "walker/BipedalWalker-v0"
FLAGS = [8, 13]
ALL_THREE = {"push": 3.0, "sensor_noise": 0.05, "action_delay": 2}
on_both = pytest.mark.parametrize("simulator", [WalkerBatch, Box2DBatch], ids=["fast", "box2d"])


def batch_of(simulator, count, max_steps=1000, **disturbances):
    return simulator(range(count), Body(disturbances=Disturbances(**disturbances)), HARDCORE_COURSE, Rules(max_steps))


def noise_in(reports):
    return reports[..., : state.OBSERVATION_SIZE] - reports[..., state.TRUE_OBSERVATION : state.SURVEY]


@on_both
@pytest.mark.parametrize("delay", [1, 2, 3, 4])
def test_a_late_action_is_the_same_action_given_later(simulator, delay):
    actions, late = flailing(42, 3), np.zeros((42, 3, 4))
    for start in (1, 22):  # the first steps of two episodes, which are too short for a fall
        late[start + delay : start + 20] = actions[start : start + 20 - delay]
    expected = play(batch_of(simulator, 3, max_steps=20), late)
    assert (expected[[0, 21], :, state.STATUS] == RESTARTED).all()
    np.testing.assert_array_equal(play(batch_of(simulator, 3, max_steps=20, action_delay=delay), actions), expected)


@on_both
def test_noise_is_gaussian_on_all_but_the_foot_flags_and_changes_nothing_else(simulator):
    actions = flailing(250, 8)
    clean, noisy = (play(batch_of(simulator, 8, 60, sensor_noise=noise), actions) for noise in (0, 0.05))
    np.testing.assert_array_equal(noisy[..., state.OBSERVATION_SIZE :], clean[..., state.OBSERVATION_SIZE :])
    assert not noise_in(clean).any()
    assert not noise_in(noisy)[..., FLAGS].any()

    noise = np.delete(noise_in(noisy), FLAGS, axis=-1) / 0.05  # [step, walker, 22]
    assert noise[0].std() > 0.8  # an episode's first observation has it too
    np.testing.assert_allclose(noise.mean(axis=(0, 1)), 0, atol=0.09)
    np.testing.assert_allclose(noise.std(axis=(0, 1)), 1, atol=0.07)
    assert np.mean(np.abs(noise) > 2) == pytest.approx(0.0455, abs=0.004)
    assert len(np.unique(noise.round(3).reshape(-1, 22), axis=0)) == 250 * 8  # no episode repeats another's
    np.testing.assert_allclose(np.corrcoef(noise.reshape(-1, 22).T), np.eye(22), atol=0.1)
    assert abs(np.mean(noise[1:] * noise[:-1])) < 0.02


def assert_shoves(shoves, strongest):
    """One step in 100 has a shove, which is uniform within the strongest."""
    given = shoves[np.abs(shoves) > 1e-3] / strongest
    assert len(given) == pytest.approx(shoves.size / 100, rel=0.15)
    np.testing.assert_allclose(np.quantile(given, [0, 0.25, 0.5, 0.75, 1]), [-1, -0.5, 0, 0.5, 1], atol=0.15)
    assert np.abs(given).max() < 1.001


def test_a_shove_on_the_fast_simulator_changes_the_hulls_speed_once_in_100_steps():
    """In free fall, only a shove changes the walker's forward momentum."""
    batch = batch_of(WalkerBatch, 1000, push=2)
    play(batch, np.zeros((10, 1000, 4)))
    batch.blocks.bodies.y += 50
    momenta = []
    for _ in range(42):
        play(batch, np.zeros((1, 1000, 4)))
        walkers = batch.snapshot()["walkers"]
        masses = 1 / walkers["bodies.inv_mass"]
        momenta.append((masses * walkers["bodies.vx"]).sum(axis=1) / masses[:, state.HULL])
    assert_shoves(np.diff(momenta, axis=0), 2)


def test_a_shove_on_box2d_changes_the_hulls_speed_once_in_100_steps():
    env, speeds = Box2DWalker(push=2), []
    env.reset(seed=0)

    def note_the_speed(env, action):
        speeds.append(tuple(env.hull.linearVelocity))
        env.hull.linearVelocity = (1, 0.5)
        return None, 0, False, False, {}

    env._stock_step = note_the_speed
    for _ in range(40_000):
        env.step(np.zeros(4))
    forward, upward = np.transpose(speeds[1:])
    assert_shoves(forward - 1, 2)
    assert (upward == 0.5).all()


def test_late_steps_agree_with_box2d():
    env, pairs = Box2DWalker(action_delay=3), []
    for seed in range(8):
        observation = env.reset(seed=seed)[0]
        pairs += Twin(env).follow(at_random(seed), observation, 200)
    assert_agreement(pairs)


def test_a_shoved_step_agrees_with_box2d_given_the_same_shove(monkeypatch):
    """Box2D is handed the fast simulator's shove, which the kernel's plain Python form gives."""
    env, shoved = Box2DWalker(push=3), []
    for seed in range(4):
        env.reset(seed=seed)
        twin, pair = Twin(env), None
        twin._block.rng.key[0] += seed
        while pair is None or (pair.goes_on and len(env.actions) < 150):
            block = twin._batch.blocks.copy()[0]
            block.bodies[state.HULL].vx[0] = 0
            push_hull(block, 0)
            shove = float(block.bodies[state.HULL].vx[0])

            def push(hull, shove=shove):
                hull.linearVelocity += (shove, 0)

            monkeypatch.setattr(env._disturbances, "push", push)
            pair = twin.step(np.float32([0.3, 0.3, -0.3, 0.3]))
            shoved += [pair] if abs(shove) > 0.3 else []
    assert len(shoved) >= 2
    assert np.median(errors_of(shoved).motion) < 1e-4


def test_disturbances_leave_the_ground_of_every_episode_as_it_was():
    calm, disturbed = (batch_of(WalkerBatch, 4, max_steps=20, **given) for given in ({}, ALL_THREE))
    envs = [Box2DWalker(hardcore=True, **given) for given in ({}, ALL_THREE)]
    for seed in (5, None, None):
        for batch in (calm, disturbed):
            play(batch, np.zeros((21, 4, 4)))
        np.testing.assert_array_equal(*(batch.snapshot()["walkers"]["ground.height"] for batch in (calm, disturbed)))
        for env in envs:
            env.reset(seed=seed)
            env.step(np.zeros(4))
        assert envs[0].terrain_y == envs[1].terrain_y


@on_both
def test_disturbed_walkers_go_on_from_a_snapshot(simulator):
    before, after = np.split(flailing(300, 4), [101])
    batch, other = batch_of(simulator, 4, **ALL_THREE), batch_of(simulator, 4)
    play(batch, before)
    assert other.restore(batch.snapshot())
    np.testing.assert_array_equal(play(other, after), play(batch, after))


def test_each_lane_takes_up_its_own_with_its_next_episode():
    bodies = [Body(), Body(disturbances=Disturbances(**ALL_THREE))] * 20
    mixed, calm = (batch_of(WalkerBatch, 40, max_steps=20) for _ in range(2))
    actions = flailing(42, 40)
    for batch in (mixed, calm):
        play(batch, actions[:1])
    mixed.assign(bodies, HARDCORE_COURSE)
    differs = (play(mixed, actions[1:]) != play(calm, actions[1:])).any(axis=-1)
    assert not differs[:20].any()
    assert (differs[20:] == [False, True] * 20).all()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_disturbed_env_repeats_from_its_seed_and_in_a_copy(duplicate):
    def walk(env, actions):
        return [env.step(action)[0] for action in actions]

    env, (before, after) = Box2DWalker(**ALL_THREE), np.split(flailing(60, 1)[:, 0], 2)
    env.reset(seed=1)
    first = walk(env, before)
    env.reset(seed=1)
    np.testing.assert_array_equal(walk(env, before), first)
    twin = duplicate(env)
    np.testing.assert_array_equal(walk(twin, after), walk(env, after))


def test_envs_take_them_as_keywords_attributes_and_options():
    env = gym.make(ENV_ID, push=1).unwrapped
    env.sensor_noise = 0.5
    observation, _ = env.reset(seed=0, options={"action_delay": 2.0})
    assert env.disturbances == Disturbances(1, 0.5, 2)
    assert observation in env.observation_space
    assert observation not in gym.make(ENV_ID).observation_space

    envs = gym.make_vec(ENV_ID, 2, sensor_noise=[0, 0.5])
    envs.action_delay = [4, 0]
    assert envs.disturbances == (Disturbances(0, 0, 4), Disturbances(0, 0.5, 0))
    envs.disturbances = envs.disturbances[::-1]
    observations, _ = envs.reset(seed=0)
    assert observations in envs.observation_space
    assert (np.abs(observations[:, 0]) > 0.01).tolist() == [True, False]  # the hull starts level


@pytest.mark.parametrize(
    "given", [{"push": -1}, {"sensor_noise": np.nan}, {"action_delay": 5}, {"action_delay": 1.5}, {"push": "2"}]
)
def test_a_disturbance_that_cannot_be_is_refused(given):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(walker.InputError, match=next(iter(given))):
            make(ENV_ID, **given)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_learners_rewards_never_see_the_noise(compiled):
    def observation(step):
        return step.reward + step.observation.sum(dim=-1)

    shaping = {"speed_limit": 0.1, "upright_bonus": 0.1, "num_envs": 32, "num_steps": 8, "workers": 1}
    config = TrainConfig.build(shaping | {"reward": observation})
    learner = rig(config, ActorCritic(config.shape), compiled).learner
    rewards = []
    for noise in (0, 0.5):
        reports = play(batch_of(WalkerBatch, 32, sensor_noise=noise), flailing(30, 32))
        learner.rollout.reports.copy_(torch.from_numpy(reports[-8:]))
        rewards.append(learner.compute_rewards().clone())
    assert rewards[0].std() > 0.1
    assert torch.equal(*rewards)


def test_a_score_under_disturbances_says_so(cli):
    calm, disturbed = (
        cli("eval", "stock-grass", "--episodes", 1, "--workers", 1, *given).out
        for given in ([], ["--sensor_noise", 0.3, "--action_delay", 1])
    )
    assert "disturbances" not in calm
    assert "with disturbances (sensor_noise 0.3, action_delay 1)" in disturbed
    assert "Score 3" in calm
    assert "Score -" in disturbed
