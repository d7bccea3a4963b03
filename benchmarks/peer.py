"""Stable-Baselines3's PPO on Gymnasium's BipedalWalker-v3, with the settings that RL Zoo gives for it."""

import time
from statistics import fmean
from typing import NamedTuple

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.simulator import one_core

ZOO_ENVS, ZOO_STEPS = 32, 5_000_000
ZOO = {"n_steps": 2048, "batch_size": 64, "gae_lambda": 0.95, "gamma": 0.999, "clip_range": 0.18}


class PeerRun(NamedTuple):
    """`recent_return` is the mean of its last 100 training episodes."""

    cpu_seconds: float
    steps: int
    recent_return: float


class _Stop(BaseCallback):
    def __init__(self, deadline: float) -> None:
        super().__init__()
        self._deadline = deadline

    def recent_return(self) -> float:
        return fmean([episode["r"] for episode in self.model.ep_info_buffer or ()] or [float("nan")])

    def _on_step(self) -> bool:
        return time.process_time() < self._deadline and not self.recent_return() >= 300


def train_peer(cpu_seconds: float) -> PeerRun:
    """Until it is solved, or the time is spent."""
    with one_core():
        started = time.process_time()
        envs = VecNormalize(make_vec_env("BipedalWalker-v3", ZOO_ENVS, seed=0), gamma=ZOO["gamma"])
        stop = _Stop(started + cpu_seconds)
        model = PPO("MlpPolicy", envs, seed=0, device="cpu", **ZOO).learn(ZOO_STEPS, callback=stop)
        return PeerRun(time.process_time() - started, model.num_timesteps, stop.recent_return())
