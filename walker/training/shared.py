"""All that the workers of a training have in common. They read and write it without locks."""

from typing import Any

import numpy as np
import torch

from walker.agent.network import ActorCritic
from walker.algorithms.optimiser import SharedOptimiser
from walker.curricula.levels import LEVELS
from walker.execution.processes import SPAWN
from walker.training.counters import COUNTERS


class SharedState:
    """Passed to a child process as it starts, it stays the same memory."""

    def __init__(self, network: ActorCritic, ranks: int) -> None:
        weights = network.flatten()
        self._trainable = sum(parameter.numel() for parameter in network.parameters())
        sizes = {"f": len(weights) + 2 * self._trainable, "d": 2 + len(LEVELS) + ranks * len(COUNTERS)}
        # Unlike torch's shared memory, this moves to the temporary folder if /dev/shm is too small.
        self._memory = [
            SPAWN.RawArray(code, size) if ranks > 1 else np.zeros(size, code) for code, size in sizes.items()
        ]
        self._lay_out()
        self.weights.copy_(weights)

    def _lay_out(self) -> None:
        floats = torch.frombuffer(self._memory[0], dtype=torch.float32)
        doubles = np.frombuffer(self._memory[1], np.float64)
        self.weights, moments = floats.tensor_split([-2 * self._trainable])
        self._moments = moments.view(2, -1)
        self._updates, self.stopping, self.levels, tallies = np.split(doubles, [1, 2, 2 + len(LEVELS)])
        self.tallies = tallies.reshape(-1, len(COUNTERS))  # a row for each rank, which alone adds to it

    def __getstate__(self) -> tuple[Any, ...]:
        return self._trainable, self._memory

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._trainable, self._memory = state
        self._lay_out()

    def optimiser(self, kind: str) -> SharedOptimiser:
        return SharedOptimiser(kind, self.weights[: self._trainable], self._moments, torch.from_numpy(self._updates))

    def optimiser_state(self) -> tuple[torch.Tensor, np.ndarray]:
        """The moments, and the count of updates."""
        return self._moments, self._updates

    def publish_normalisers(self, weights: torch.Tensor) -> None:
        self.weights[self._trainable :] = weights[self._trainable :]

    @property
    def steps(self) -> int:
        return int(self.tallies[:, COUNTERS.index("steps")].sum())

    def totals(self) -> dict[str, float]:
        return dict(zip(COUNTERS, self.tallies.sum(axis=0).tolist(), strict=True))

    def snapshot(self) -> dict[str, Any]:
        """All but the weights, which are saved as a model."""
        tallies = [dict(zip(COUNTERS, row, strict=True)) for row in self.tallies.tolist()]
        return {"moments": self._moments, "updates": self._updates, "levels": self.levels, "tallies": tallies}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._moments.copy_(torch.as_tensor(snapshot["moments"]))
        self._updates[:], self.levels[:] = snapshot["updates"], snapshot["levels"]
        for rank, tally in enumerate(snapshot["tallies"]):
            self.tallies[rank] = [tally.get(name, 0.0) for name in COUNTERS]
