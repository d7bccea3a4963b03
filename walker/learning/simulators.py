"""The three simulators that a learner can step: the fast one on the CPU or on a GPU, and Box2D."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from walker.config.training import TrainConfig
from walker.physics.batch import WalkerBatch, fresh_blocks, over_lanes, terrain_rows
from walker.physics.cuda.binary import kernel_code
from walker.physics.cuda.launch import Kernel
from walker.physics.rules import Rules
from walker.physics.snapshot import restore_snapshot, take_snapshot
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH
from walker.physics.trail import Trail


class Simulator(Protocol):
    """A batch of `count` walkers. `physics.batch.WalkerBatch` documents these methods."""

    count: int

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None: ...
    def start_surveying(self) -> None: ...
    def step(self, actions: Any, reports: Any) -> None: ...
    def snapshot(self) -> dict[str, Any]: ...
    def restore(self, snapshot: dict[str, Any]) -> bool: ...


def as_buffer(tensor: Tensor) -> Any:
    """Return the same memory, in the form that a simulator on its device takes."""
    return tensor if tensor.is_cuda else tensor.numpy()


def device_of(config: TrainConfig, rank: int = 0) -> torch.device:
    """Return the device that a rank trains on. Ranks take the GPUs in turn."""
    return torch.device(f"cuda:{config.gpu_ids[rank % len(config.gpu_ids)]}" if config.on_gpu else "cpu")


def make_simulator(
    config: TrainConfig,
    seeds: Sequence[int],
    bodies: ArrayLike,
    terrain: ArrayLike,
    max_steps: int,
    gpu: torch.device | None = None,
) -> Simulator:
    """Return the simulator that `config` asks for, with a walker for each seed. It is on the CPU, or on this `gpu`.

    `bodies` and `terrain` hold one row, or one for each walker. Episodes are cut after `max_steps`.
    """
    rules = Rules(max_steps, config.stagnation_window, config.stagnation_distance)
    if config.sim == "box2d":
        from walker.envs.box2d_batch import Box2DBatch

        return Box2DBatch(seeds, bodies, terrain, rules, config.trail)
    if gpu is not None:
        return GpuBatch(seeds, bodies, terrain, rules, gpu, config.trail)
    return WalkerBatch(seeds, bodies, terrain, rules, trail=config.trail)


@cache
def step_on(device: torch.device) -> Callable[[Tensor, Tensor, Tensor], None]:
    """Return a function of blocks, actions and reports, which queues a step on torch's current stream."""
    kernel = Kernel(kernel_code(torch.cuda.get_device_capability(device)).read(), device.index)

    def step(blocks: Tensor, actions: Tensor, reports: Tensor) -> None:
        stream = torch.cuda.current_stream(device).cuda_stream
        kernel.launch(stream, blocks.data_ptr(), actions.data_ptr(), reports.data_ptr(), len(actions))

    return step


class GpuBatch:
    """A `WalkerBatch` in a GPU's memory, byte for byte. That memory never moves, so a graph can hold its steps."""

    def __init__(
        self,
        seeds: Sequence[int],
        bodies: ArrayLike,
        terrain: ArrayLike,
        rules: Rules,
        device: torch.device,
        trail: Trail | None = None,
    ) -> None:
        self.count = len(seeds)
        self._step = step_on(device)
        raw = fresh_blocks(seeds, bodies, terrain, rules, trail).view(np.ndarray).view(np.uint8)
        self._blocks = torch.from_numpy(raw).view(-1, BLOCK.itemsize).to(device)

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None:
        assert BLOCK.fields is not None
        for name, rows in {"body": bodies, "terrain": terrain_rows(terrain)}.items():
            values = torch.from_numpy(over_lanes(rows, self.count).astype(np.float32)).flatten(1).view(torch.uint8)
            self._blocks.narrow(1, BLOCK.fields[name][1], values.shape[1]).copy_(values)

    def start_surveying(self) -> None:
        assert BLOCK.fields is not None
        self._blocks.narrow(1, BLOCK.fields["surveys"][1], BLOCK["surveys"].itemsize).view(torch.float32).fill_(1)

    def step(self, actions: Tensor, reports: Tensor) -> None:
        self._step(self._blocks, self._rows(actions, ACTION_SIZE), self._rows(reports, REPORT_WIDTH))

    def _rows(self, rows: Tensor, width: int) -> Tensor:
        shape = (self.count, width)
        device = self._blocks.device
        if rows.shape != shape or rows.dtype != torch.float32 or rows.device != device or not rows.is_contiguous():
            raise ValueError(f"expected a contiguous float32 tensor of shape {shape} on {device}")
        return rows

    def _on_host(self) -> np.ndarray:
        return self._blocks.flatten().to("cpu", copy=True).numpy().view(BLOCK)

    def snapshot(self) -> dict[str, Any]:
        return take_snapshot(self._on_host(), self.count)

    def restore(self, snapshot: dict[str, Any]) -> bool:
        blocks = self._on_host()
        fits = restore_snapshot(blocks, self.count, snapshot)
        if fits:
            self._blocks.view(-1).copy_(torch.from_numpy(blocks.view(np.uint8)))
        return fits
