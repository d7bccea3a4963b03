"""Picks a training's device and simulator, and the seeds of its episodes."""

from collections.abc import Sequence

import torch
from numpy.typing import ArrayLike

from walker.agent.rollout import Simulator
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.physics.batch import WalkerBatch
from walker.physics.cuda.binary import check_toolkit
from walker.physics.rules import Rules
from walker.support.extras import check_installed
from walker.training.gpu.batch import GpuBatch

# Purposes, which keep streams of seeds apart.
TRAINING, NOISE, CHECKS, CONFIRMATION, TASKS, BODIES = range(6)


def device_of(config: TrainConfig, rank: int = 0) -> torch.device:
    return torch.device(f"cuda:{config.gpu_ids[rank % len(config.gpu_ids)]}" if config.on_gpu else "cpu")


def check_devices(config: TrainConfig) -> None:
    if config.on_gpu and max(config.gpu_ids) >= (found := torch.cuda.device_count()):
        raise InputError(
            f"gpu_ids names GPU {max(config.gpu_ids)}, but torch finds {found}; use --gpu_ids -1 for the CPU"
        )
    if config.on_gpu:
        check_installed("numba_cuda", "cuda")
        check_toolkit()


def make_simulator(
    config: TrainConfig,
    device: torch.device,
    seeds: Sequence[int],
    bodies: ArrayLike,
    terrain: ArrayLike,
    max_steps: int,
) -> Simulator:
    rules = Rules(max_steps, config.stagnation_window, config.stagnation_distance)
    if config.sim == "box2d":
        from walker.envs.box2d_batch import Box2DBatch

        return Box2DBatch(seeds, bodies, terrain, rules)
    if config.on_gpu:
        return GpuBatch(seeds, bodies, terrain, rules, device)
    return WalkerBatch(seeds, bodies, terrain, rules)
