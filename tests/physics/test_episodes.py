"""Whole episodes under Gymnasium's hand-written controller, each simulator on its own ground."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

GRASS, HARDCORE = "walker/BipedalWalker-v0", "walker/BipedalWalkerHardcore-v0"


def box2d_episodes(env_id, count, **keywords):
    env, episodes = gym.wrappers.RecordEpisodeStatistics(gym.make(env_id, **keywords)), []
    for seed in range(count):
        (observation, info), controller = env.reset(seed=seed), BipedalWalkerHeuristics()
        while "episode" not in info:
            observation, *_, info = env.step(controller.step_heuristic(observation))
        episodes.append((info["episode"]["r"], info["episode"]["l"]))
    return np.transpose(episodes)


def fast_episodes(env_id, count, **keywords):
    envs, controllers = gym.make_vec(env_id, count, **keywords), [BipedalWalkerHeuristics() for _ in range(count)]
    observations, actions = envs.reset(seed=0)[0], np.zeros((count, 4))
    returns, steps, running = np.zeros(count), np.zeros(count), np.ones(count, bool)
    while running.any():
        for lane in np.flatnonzero(running):
            actions[lane] = controllers[lane].step_heuristic(observations[lane].tolist())
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        returns, steps = returns + rewards * running, steps + running
        running &= ~(terminated | truncated)
    return np.array([returns, steps])


def pace(returns, steps):
    """Reward a step, but for the fall's penalty, in the longer episodes."""
    fell = (steps < 1600) & (returns < 250)
    return np.median(((returns + 100 * fell) / steps)[steps > 500])


@pytest.mark.parametrize("legs", [(1,) * 8, (1.2, 1, 0.8, 1, 0.9, 1.05, 1.1, 0.95)], ids=["stock", "uneven"])
def test_walks_agree(legs):
    """It stumbles at random, so lengths spread widely; but what it earns a step until then does not."""
    theirs, ours = box2d_episodes(GRASS, 15, legs=legs), fast_episodes(GRASS, 96, legs=legs)
    assert pace(*ours) == pytest.approx(pace(*theirs), rel=0.03)
    shortish, longish = np.quantile(ours[1], [0.15, 0.85])
    assert shortish <= np.median(theirs[1]) <= longish
    assert 300 < ours[0].max() < 325


@pytest.mark.parametrize(
    ("env_id", "scale"), [(GRASS, 0.5), (GRASS, 0.9), (GRASS, 1.5), (HARDCORE, 0.7)], ids=lambda value: str(value)[-11:]
)
def test_falls_agree(env_id, scale):
    """The controller was made for the stock body: others fall, each in its own way."""
    theirs, ours = box2d_episodes(env_id, 9, scale_legs=scale), fast_episodes(env_id, 64, scale_legs=scale)
    assert np.median(ours[0]) == pytest.approx(np.median(theirs[0]), abs=2)
    assert np.median(ours[1]) == pytest.approx(np.median(theirs[1]), rel=0.1)
