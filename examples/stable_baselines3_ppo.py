"""Trains Stable-Baselines3's PPO on the fast simulator, with longer legs, scores it on Box2D, and imitates it.

pip install stable-baselines3
python examples/stable_baselines3_ppo.py
"""

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import walker

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--total_steps", type=int, default=6_000_000)
parser.add_argument("--scale_legs", type=float, default=1.2)
parser.add_argument("--episodes", type=int, default=100, help="in the closing test")
parser.add_argument("--seed", type=int, default=1000, help="the test uses seeds from 0")
options = parser.parse_args()

torch.set_num_threads(1)  # more only slow so small a network
envs = VecNormalize(VecMonitor(walker.make_sb3_env(num_envs=128, scale_legs=options.scale_legs)), gamma=0.985)
agent = PPO(
    "MlpPolicy",
    envs,
    n_steps=32,
    batch_size=1024,
    n_epochs=2,
    gamma=0.985,
    gae_lambda=0.9,
    learning_rate=lambda remaining: 2e-3 * max(remaining, 0),
    policy_kwargs={"activation_fn": torch.nn.ReLU, "log_std_init": -0.7},
    seed=options.seed,
    device="cpu",
    verbose=1,
)
agent.learn(options.total_steps, log_interval=50)


def act(observation):
    return agent.predict(envs.normalize_obs(observation), deterministic=True)[0]


result = walker.evaluate(act, episodes=options.episodes, scale_legs=options.scale_legs)
print(f"Mean return {result.score:.1f} over {options.episodes} episodes on Box2D, after {agent.num_timesteps:,} steps")

copy = walker.imitate(act, scale_legs=options.scale_legs, test_episodes=options.episodes)
print(f"Its imitation scores {copy.score:.1f}. To watch it: python main.py play {copy.name}")
