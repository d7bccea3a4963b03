"""Any number of walkers on the fast simulator, each with its own body and ground."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from walker.physics.cpu import compiled_step
from walker.physics.lanes import LANES
from walker.physics.rng import rng_key
from walker.physics.rules import TIMED_OUT, Rules
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH, TERRAIN_WIDTH, allocate


def over_lanes(rows: ArrayLike, count: int) -> np.ndarray:
    """One row, or one for each walker, as [block, lane, column]. Spare lanes repeat the first."""
    rows = np.broadcast_to(rows, (count, np.shape(rows)[-1]))
    return np.resize(rows, (-(-count // LANES), LANES, rows.shape[1]))


def terrain_rows(terrain: ArrayLike) -> np.ndarray:
    """A Terrain's dials lack the last column, which marks a Level."""
    rows = np.asarray(terrain, float)
    return np.concatenate([rows, np.zeros((*rows.shape[:-1], TERRAIN_WIDTH - rows.shape[-1]))], axis=-1)


def fresh_blocks(seeds: Sequence[int], bodies: ArrayLike, terrain: ArrayLike, rules: Rules) -> Any:
    """Blocks whose next step starts an episode in every lane."""
    count = len(seeds)
    blocks = allocate(BLOCK, -(-count // LANES))
    blocks.body, blocks.terrain = over_lanes(bodies, count), over_lanes(terrain_rows(terrain), count)
    blocks.rng.key = over_lanes([rng_key(seed) for seed in seeds], count)
    blocks.episode.status = TIMED_OUT
    for name, value in rules._asdict().items():
        blocks.rules[name] = value
    return blocks


class WalkerBatch:
    """A walker for each seed. The first step starts their episodes, whatever the actions."""

    def __init__(
        self, seeds: Sequence[int], bodies: ArrayLike, terrain: ArrayLike, rules: Rules, threads: int = 1
    ) -> None:
        self.count = len(seeds)
        self.blocks = fresh_blocks(seeds, bodies, terrain, rules)
        self._address, self._step = self.blocks.ctypes.data, compiled_step()
        shares = min(threads, len(self.blocks))
        edges = [len(self.blocks) * share // shares for share in range(shares + 1)]
        self._shares = list(itertools.pairwise(edges))
        self._helpers = ThreadPoolExecutor(max(1, shares - 1))  # it starts no thread until used

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None:
        """Each walker takes these up when its next episode starts."""
        self.blocks.body = over_lanes(bodies, self.count)
        self.blocks.terrain = over_lanes(terrain_rows(terrain), self.count)

    def step(self, actions: np.ndarray, reports: np.ndarray) -> None:
        """Read [count, 4] and write [count, REPORT_WIDTH]: both float32 and contiguous."""
        where = (self._address, self._rows(actions, ACTION_SIZE), self._rows(reports, REPORT_WIDTH))
        own, *others = self._shares
        pending = [self._helpers.submit(self._step, *where, self.count, *share) for share in others]
        self._step(*where, self.count, *own)
        for job in pending:
            job.result()

    def _rows(self, array: np.ndarray, width: int) -> int:
        if array.shape != (self.count, width) or array.dtype != np.float32 or not array.flags.c_contiguous:
            raise ValueError(f"expected a contiguous float32 array of shape {(self.count, width)}")
        return array.ctypes.data

    def snapshot(self) -> dict[str, Any]:
        return {"layout": str(BLOCK), "blocks": self.blocks.view(np.ndarray).view(np.uint8).copy()}

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """False, and nothing changes, if the snapshot is of another simulator or size."""
        raw = self.blocks.view(np.ndarray).view(np.uint8)
        fits = snapshot.get("layout") == str(BLOCK) and snapshot["blocks"].shape == raw.shape
        if fits:
            raw[:] = snapshot["blocks"]
        return bool(fits)

    def close(self) -> None:
        self._helpers.shutdown()
