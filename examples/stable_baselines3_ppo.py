"""Trains Stable-Baselines3's PPO on walker's Box2D environment, with longer legs.

pip install stable-baselines3
python examples/stable_baselines3_ppo.py --total_steps 1000000
"""

import argparse

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import walker  # noqa: F401  (it registers the environments)

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--total_steps", type=int, default=1_000_000)
parser.add_argument("--scale_legs", type=float, default=1.2)
parser.add_argument("--episodes", type=int, default=10, help="in the closing test")
options = parser.parse_args()


def make_env():
    return gym.make("walker/BipedalWalker-v0", scale_legs=options.scale_legs)


envs = VecNormalize(make_vec_env(make_env, n_envs=8, seed=1000))
agent = PPO("MlpPolicy", envs, n_steps=256, batch_size=256, seed=1000, device="cpu", verbose=1)
agent.learn(options.total_steps)

# The test needs training's normaliser, frozen, and a seed of its own.
test_env = VecNormalize(make_vec_env(make_env, seed=0), training=False, norm_reward=False)
test_env.obs_rms = envs.obs_rms
mean, spread = evaluate_policy(agent, test_env, options.episodes)
print(f"Mean return {mean:.1f} ± {spread:.1f} over {options.episodes} episodes")
