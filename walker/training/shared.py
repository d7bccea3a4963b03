"""All that the workers of a training have in common. They read and write it without locks."""

from typing import Any

import numpy as np
import torch

from walker.agent.network import ActorCritic
from walker.algorithms.optimiser import OptimiserState
from walker.execution.processes import SPAWN
from walker.physics.body import BODY_WIDTH
from walker.training.callbacks import POOL_SIZE
from walker.training.counters import COUNTERS


class SharedState:
    """Passed to a child process as it starts, it stays the same memory.

    A row of `pool` holds a body and its context, for a shared policy. `pool_version` counts its changes.
    """

    def __init__(self, network: ActorCritic, ranks: int) -> None:
        weights, self.shape = network.flatten(), network.shape
        self.trainable = sum(parameter.numel() for parameter in network.parameters())
        pool = POOL_SIZE * (BODY_WIDTH + self.shape.context_size)
        sizes = {"f": len(weights) + 2 * self.trainable, "d": 3 + pool + ranks * len(COUNTERS)}
        # Unlike torch's shared memory, this moves to the temporary folder if /dev/shm is too small.
        self._memory = [
            SPAWN.RawArray(code, size) if ranks > 1 else np.zeros(size, code) for code, size in sizes.items()
        ]
        self._lay_out()
        self.weights.copy_(weights)

    def _lay_out(self) -> None:
        floats = torch.frombuffer(self._memory[0], dtype=torch.float32)
        doubles, pool_size = (
            np.frombuffer(self._memory[1], np.float64),
            POOL_SIZE * (BODY_WIDTH + self.shape.context_size),
        )
        self.weights, moments = floats.tensor_split([-2 * self.trainable])
        updates, self.stopping, self.pool_version, pool, counters = np.split(doubles, [1, 2, 3, 3 + pool_size])
        self.optimiser = OptimiserState(self.weights[: self.trainable], moments.view(2, -1), updates)
        self.pool = pool.reshape(POOL_SIZE, -1)
        self.counters = counters.reshape(-1, len(COUNTERS))  # a row for each rank, which alone adds to it
        self._steps = self.counters[:, COUNTERS.index("steps")]

    def __getstate__(self) -> tuple[Any, ...]:
        return self.shape, self.trainable, self._memory

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.shape, self.trainable, self._memory = state
        self._lay_out()

    @property
    def steps(self) -> int:
        return int(sum(self._steps.tolist()))

    def totals(self) -> dict[str, float]:
        return dict(zip(COUNTERS, self.counters.sum(axis=0).tolist(), strict=True))

    def of_rank(self, rank: int) -> dict[str, float]:
        return dict(zip(COUNTERS, self.counters[rank].tolist(), strict=True))

    def snapshot(self) -> dict[str, Any]:
        """All but the weights, which are saved as a model."""
        counters = [self.of_rank(rank) for rank in range(len(self.counters))]
        saved = {"moments": self.optimiser.moments, "updates": self.optimiser.updates, "counters": counters}
        return saved | {"pool": self.pool, "pool_version": self.pool_version} if self.pool_version[0] else saved

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.optimiser.moments.copy_(torch.as_tensor(snapshot["moments"]))
        self.optimiser.updates[:] = snapshot["updates"]
        self.pool[:], self.pool_version[:] = snapshot.get("pool", 0), snapshot.get("pool_version", 0)
        for rank, counters in enumerate(snapshot["counters"]):
            self.counters[rank] = [counters[name] for name in COUNTERS]
