import runpy
import sys
from functools import partial

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import vector

import walker
from tests.conftest import ROOT


def test_the_stable_baselines3_example_trains(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(walker, "imitate", partial(walker.imitate, total_steps=10, tester_episodes=1))
    monkeypatch.setattr(sys, "argv", ["example", "--total_steps", "1", "--episodes", "1"])
    example = runpy.run_path(str(ROOT / "examples" / "stable_baselines3_ppo.py"))
    assert example["agent"].num_timesteps == 4096
    assert example["envs"].get_attr("leg_scales")[0] == (1.2,) * 8
    assert "Mean return" in capsys.readouterr().out
    assert walker.load_policy(example["copy"].name).legs == [1.2] * 8


def test_gymnasiums_vector_wrappers_work_on_the_fast_env():
    envs = gym.make_vec("walker/BipedalWalker-v0", num_envs=3, max_episode_steps=10)
    envs = vector.RecordEpisodeStatistics(vector.NormalizeReward(vector.NormalizeObservation(vector.ClipAction(envs))))
    envs.reset(seed=0)
    rewards = []
    for _ in range(10):
        _, reward, _, truncated, info = envs.step(np.full((3, 4), 5.0))
        rewards.append(reward)
    assert truncated.all()
    assert info["episode"]["l"].tolist() == [10] * 3
    np.testing.assert_allclose(info["episode"]["r"], np.sum(rewards, axis=0))
