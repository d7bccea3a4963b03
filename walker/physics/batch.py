"""Any number of walkers on the fast simulator, each with its own body and ground."""

import itertools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from walker.physics.body import STOCK_BODY
from walker.physics.cpu import compiled_step
from walker.physics.lanes import LANES
from walker.physics.levels import ROW_KIND, TRAIL_ROW
from walker.physics.rng import rng_key
from walker.physics.rules import TIMED_OUT, Rules
from walker.physics.snapshot import lane_words, restore_snapshot, take_snapshot
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH, TERRAIN_WIDTH, allocate
from walker.physics.terrain import GRASS_COURSE
from walker.physics.trail import Trail


def over_lanes(rows: ArrayLike, count: int) -> np.ndarray:
    """Spread one row, or one for each walker, over [block, lane, column]. Spare lanes repeat the first."""
    rows = np.asarray(rows)
    lanes = np.empty((-(-count // LANES) * LANES, rows.shape[-1]), rows.dtype)
    lanes[:count] = rows
    lanes[count:] = lanes[0]
    return lanes.reshape(-1, LANES, rows.shape[-1])


def terrain_rows(terrain: ArrayLike) -> np.ndarray:
    """Return terrain as whole rows. A `Terrain` lacks the last column, which gives a row's kind."""
    rows = np.asarray(terrain, float)
    if rows.shape[-1] == TERRAIN_WIDTH:
        return rows
    return np.concatenate([rows, np.zeros((*rows.shape[:-1], TERRAIN_WIDTH - rows.shape[-1]))], axis=-1)


def fresh_blocks(
    seeds: Sequence[int], bodies: ArrayLike, terrain: ArrayLike, rules: Rules, trail: Trail | None = None
) -> Any:
    """Return blocks whose next step starts an episode in every lane. The arguments are those of `WalkerBatch`."""
    count = len(seeds)
    blocks = allocate(BLOCK, -(-count // LANES))
    blocks.body = over_lanes(bodies, count)
    blocks.terrain = over_lanes(terrain_rows(terrain), count)
    if trail is not None:
        blocks.trail = trail.tables
    elif (blocks.terrain[..., ROW_KIND] == TRAIL_ROW).any():
        raise ValueError("a terrain row asks for a trail, but the simulator was given none")
    blocks.rng.key = over_lanes([rng_key(seed) for seed in seeds], count)
    blocks.episode.status = TIMED_OUT
    for name, value in rules._asdict().items():
        blocks.rules[name] = value
    return blocks


def _words_of(blocks: np.ndarray) -> np.ndarray:
    return blocks.view(np.int32, np.ndarray)


class WalkerBatch:
    """Walkers that step together. The first step starts their episodes, whatever the actions.

    Args:
        seeds: one for each walker.
        bodies: a `Body`, or one for each walker.
        terrain: a `TerrainSpec`, or a row for each walker.
        rules: when an episode is cut short.
        threads: how many share the blocks. It changes no result.
        trail: the ground of the walkers whose terrain is `OnTrail`.
    """

    def __init__(
        self,
        seeds: Sequence[int],
        bodies: ArrayLike,
        terrain: ArrayLike,
        rules: Rules,
        threads: int = 1,
        trail: Trail | None = None,
    ) -> None:
        self._adopt(fresh_blocks(seeds, bodies, terrain, rules, trail), len(seeds), threads)

    def _adopt(self, blocks: Any, count: int, threads: int) -> None:
        self.blocks = blocks
        self.count = count
        self._threads = threads
        self._address = blocks.ctypes.data
        self._step = compiled_step()
        self._bodies = blocks["body"]
        self._terrain = blocks["terrain"]
        self._words = _words_of(blocks)
        shares = min(threads, len(blocks))
        edges = [len(blocks) * share // shares for share in range(shares + 1)]
        self._shares = list(itertools.pairwise(edges))
        self._make_pool()

    def _make_pool(self) -> None:
        """Make the thread pool, which starts no thread until it is used."""
        self._pool = ThreadPoolExecutor(max(1, len(self._shares) - 1))
        self._pid = os.getpid()

    def __getstate__(self) -> tuple[dict[str, Any], int, int]:
        return self.snapshot() | {"trail": self.blocks.view(np.ndarray)["trail"][:1]}, self.count, self._threads

    def __setstate__(self, state: tuple[dict[str, Any], int, int]) -> None:
        snapshot, count, threads = state
        self._adopt(allocate(BLOCK, -(-count // LANES)), count, threads)
        self.blocks["trail"] = snapshot.get("trail", 0)
        if not self.restore(snapshot):
            raise ValueError("these walkers were pickled by another version of the simulator")

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None:
        """Set the body and terrain that each walker takes up when its next episode starts."""
        self._bodies[...] = over_lanes(bodies, self.count)
        self._terrain[...] = over_lanes(terrain_rows(terrain), self.count)

    def start_surveying(self) -> None:
        """Have each step from now on fill the survey's columns of its reports."""
        self.blocks["surveys"] = 1

    def step(self, actions: np.ndarray, reports: np.ndarray) -> None:
        """Step every walker. `actions` is [count, 4] and `reports` [count, REPORT_WIDTH], float32 and contiguous."""
        where = (self._address, self._rows(actions, ACTION_SIZE), self._rows(reports, REPORT_WIDTH))
        own, *others = self._shares
        if others and self._pid != os.getpid():  # a fork keeps no threads
            self._make_pool()
        pending = [self._pool.submit(self._step, *where, self.count, *share) for share in others]
        self._step(*where, self.count, *own)
        for job in pending:
            job.result()

    def restart(self, mask: ArrayLike, reports: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        """Start a new episode for each chosen walker, and write its first report. The others stay as they are.

        `seeds` has one for each chosen walker, in order. Without them, each draws on from its own numbers.
        """
        if np.shape(mask) != (self.count,):
            raise ValueError(f"expected a mask of shape {(self.count,)}")
        chosen = np.flatnonzero(mask)
        if seeds is not None and len(seeds) != len(chosen):
            raise ValueError(f"expected a seed for each of the {len(chosen)} chosen walkers")
        for start in range(0, len(chosen), LANES):
            group = slice(start, start + LANES)
            reports[chosen[group]] = self._restart_group(chosen[group], None if seeds is None else seeds[group])

    def _restart_group(self, walkers: np.ndarray, seeds: Sequence[int] | None) -> np.ndarray:
        """Take up to a block of walkers through their first step in a spare block."""
        spare = self._spare
        count = len(walkers)
        words = lane_words()
        here = words[walkers % LANES] + (walkers // LANES * (BLOCK.itemsize // 4))[:, None]
        there = words[:count]
        _words_of(spare)[there] = self._words[here]
        spare["episode"]["status"][0, :count] = TIMED_OUT
        if seeds is not None:
            spare["rng"]["key"][0, :count] = [rng_key(seed) for seed in seeds]
            spare["rng"]["counter"] = 0
        actions = np.zeros((count, ACTION_SIZE), np.float32)
        reports = np.zeros((count, REPORT_WIDTH), np.float32)  # a step may leave the survey's columns unwritten
        self._step(spare.ctypes.data, actions.ctypes.data, reports.ctypes.data, count, 0, 1)
        self._words[here] = _words_of(spare)[there]
        return reports

    @cached_property
    def _spare(self) -> np.ndarray:
        spare: np.ndarray = fresh_blocks([0], STOCK_BODY, GRASS_COURSE, Rules(1000)).view(np.ndarray)
        spare["trail"] = self.blocks["trail"][:1]
        return spare

    def _rows(self, array: np.ndarray, width: int) -> int:
        if array.shape != (self.count, width) or array.dtype != np.float32 or not array.flags.c_contiguous:
            raise ValueError(f"expected a contiguous float32 array of shape {(self.count, width)}")
        return array.ctypes.data

    def snapshot(self) -> dict[str, Any]:
        return take_snapshot(self.blocks, self.count)

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Load a snapshot. Return False, and change nothing, if it is of another simulator or size."""
        return restore_snapshot(self.blocks, self.count, snapshot)

    def close(self) -> None:
        self._pool.shutdown()
