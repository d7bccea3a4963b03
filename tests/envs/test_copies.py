"""Envs can be copied in mid-episode, and keep out of the global random generators."""

import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest

from tests.envs.test_vector import GRASS, HARDCORE, LEVEL
from tests.physics.rig import flailing
from tests.physics.twin import carry

both_envs = pytest.mark.parametrize("make", [gym.make, gym.make_vec])
both_ways = pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])


def go_on(env, steps=12):
    """Some steps, a reset with no seed, and a sampled action."""
    seen = [env.step(action.reshape(env.action_space.shape)) for action in flailing(steps, 1, seed=1)]
    return str([*seen, env.reset(), env.step(env.action_space.sample())]), [step[0].tobytes() for step in seen]


@both_envs
@both_ways
@pytest.mark.parametrize("env_id", [HARDCORE, LEVEL])
def test_a_copy_goes_on_as_the_original_does(make, clone, env_id):
    env = make(env_id, scale_legs=1.1, torque=0.8, max_episode_steps=28)
    env.reset(seed=3), env.reset(), env.action_space.seed(0)
    action = np.zeros(env.action_space.shape, np.float32)
    for values in flailing(20, 1):
        action[:] = values  # a caller may reuse its array
        env.step(action)
    twin = clone(clone(env))
    assert go_on(twin) == go_on(env)


@both_envs
@both_ways
def test_a_copy_made_before_the_first_reset_needs_one(make, clone):
    env = make(GRASS, scale_legs=1.3).unwrapped
    twin = clone(env)
    with pytest.raises(gym.error.ResetNeeded):
        twin.step(np.zeros(env.action_space.shape))
    np.testing.assert_array_equal(twin.reset(seed=0)[0], env.reset(seed=0)[0])


def test_a_box2d_copy_keeps_a_body_that_waits_for_the_next_reset():
    env = gym.make(GRASS).unwrapped
    env.reset(seed=0), env.action_space.seed(0)
    env.leg_scales = (1.5,) * 8
    assert go_on(copy.deepcopy(env)) == go_on(env)


def test_a_copy_of_a_world_that_was_changed_by_hand_asks_for_a_reset():
    env = gym.make(GRASS).unwrapped
    env.reset(seed=0)
    carry(env, 1, 1)
    twin = copy.deepcopy(env)
    with pytest.raises(gym.error.ResetNeeded, match="by hand"):
        twin.step(np.zeros(4))
    np.testing.assert_array_equal(twin.reset()[0], env.reset()[0])


@both_envs
@pytest.mark.parametrize("env_id", [HARDCORE, LEVEL])
def test_global_generators_are_neither_read_nor_changed(make, env_id):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state()))

    def first_observation(seed):
        random.seed(0), np.random.seed(0)
        before, env = states(), make(env_id)
        observation = env.reset(seed=seed)[0]
        go_on(env, 2)
        assert states() == before
        return observation.tobytes()

    assert first_observation(None) != first_observation(None)
