"""All that the workers of a training have in common. They read and write it without locks."""

import multiprocessing
from typing import Any

import numpy as np
import torch

from walker.learning.constants import MEASURES
from walker.learning.network import ActorCritic
from walker.learning.optimisers import OptimiserState
from walker.physics.body import BODY_WIDTH
from walker.physics.rules import ENDINGS
from walker.training.callbacks import POOL_SIZE

# The running sums that each rank keeps.
PER_ITERATION = ("steps", "iterations", "dropped_updates", *MEASURES)
PER_EPISODE = ("episode_return", "episode_length", "energy", *ENDINGS.values())
COUNTERS = (*PER_ITERATION, "episodes", *PER_EPISODE, "distance")
SINGLE_NUMBERS = 3


class SharedState:
    """Memory that stays the same when it is passed to a child process as that starts.

    `weights` are the network's, with its normalisers, and `optimiser` holds their moments. `counters` has a row of
    COUNTERS for each rank, which alone adds to it. For a shared policy, a row of `pool` holds a body and its context.
    `stopping` and `pool_version`, which counts the pool's changes, are arrays of one number.
    """

    def __init__(self, network: ActorCritic, ranks: int) -> None:
        weights = network.flatten()
        self.shape = network.shape
        self.trainable = len(network.trainable_weights())
        sizes = {"f": len(weights) + 2 * self.trainable, "d": SINGLE_NUMBERS + self._pool_size + ranks * len(COUNTERS)}
        # Unlike torch's shared memory, this moves to the temporary folder if /dev/shm is too small.
        shared_array = multiprocessing.get_context("spawn").RawArray
        self._memory = [shared_array(code, size) if ranks > 1 else np.zeros(size, code) for code, size in sizes.items()]
        self._lay_out()
        self.weights.copy_(weights)

    @property
    def _pool_size(self) -> int:
        return POOL_SIZE * (BODY_WIDTH + self.shape.context_size)

    def _lay_out(self) -> None:
        floats = torch.frombuffer(self._memory[0], dtype=torch.float32)
        self.weights, moments = floats.tensor_split([-2 * self.trainable])
        doubles = np.frombuffer(self._memory[1], np.float64)
        singles, pool, counters = np.split(doubles, [SINGLE_NUMBERS, SINGLE_NUMBERS + self._pool_size])
        updates, self.stopping, self.pool_version = np.split(singles, SINGLE_NUMBERS)
        self.optimiser = OptimiserState(self.weights[: self.trainable], moments.view(2, -1), updates)
        self.pool = pool.reshape(POOL_SIZE, -1)
        self.counters = counters.reshape(-1, len(COUNTERS))
        self._steps = self.counters[:, COUNTERS.index("steps")]

    def __getstate__(self) -> tuple[Any, ...]:
        return self.shape, self.trainable, self._memory

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.shape, self.trainable, self._memory = state
        self._lay_out()

    @property
    def steps(self) -> int:
        """The steps of all ranks so far."""
        return int(sum(self._steps.tolist()))

    def totals(self) -> dict[str, float]:
        """Return the counters, summed over the ranks."""
        return dict(zip(COUNTERS, self.counters.sum(axis=0).tolist(), strict=True))

    def of_rank(self, rank: int) -> dict[str, float]:
        """Return one rank's counters."""
        return dict(zip(COUNTERS, self.counters[rank].tolist(), strict=True))

    def snapshot(self) -> dict[str, Any]:
        """Return all but the weights, which are saved as a model."""
        counters = [self.of_rank(rank) for rank in range(len(self.counters))]
        saved = {"moments": self.optimiser.moments, "updates": self.optimiser.updates, "counters": counters}
        if self.pool_version[0]:
            saved |= {"pool": self.pool, "pool_version": self.pool_version}
        return saved

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.optimiser.moments.copy_(torch.as_tensor(snapshot["moments"]))
        self.optimiser.updates[:] = snapshot["updates"]
        self.pool[:] = snapshot.get("pool", 0)
        self.pool_version[:] = snapshot.get("pool_version", 0)
        for rank, counters in enumerate(snapshot["counters"]):
            self.counters[rank] = [counters[name] for name in COUNTERS]
