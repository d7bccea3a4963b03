"""The kernel. Each warp steps one block of walkers, so each load of a field is one whole cache line."""

from typing import Any

from numba import cuda

from walker.physics.lanes import LANES
from walker.physics.step import step


def step_walkers(blocks: Any, actions: Any, reports: Any) -> None:
    """Step this thread's walker. A thread block is one warp, so that walkers spread over every multiprocessor."""
    first, lane = cuda.blockIdx.x * LANES, cuda.threadIdx.x
    if first + lane < len(actions):
        step(blocks[cuda.blockIdx.x], first, actions, reports, lane)
