"""All that the workers of a training have in common. They read and write it without locks."""

import multiprocessing
from typing import Any

import numpy as np
import torch

from walker.learning.constants import MEASURES
from walker.learning.network import ActorCritic
from walker.learning.optimisers import OptimiserState
from walker.physics.body import BODY_WIDTH, MEASUREMENTS
from walker.physics.rules import ENDINGS
from walker.training.callbacks import POOL_SIZE

# The running sums that each rank keeps.
PER_ITERATION = ("steps", "iterations", "dropped_updates", "metres", "effort", "grass_failures", *MEASURES)
PER_EPISODE = ("episode_return", "episode_length", "energy", *ENDINGS.values())
COUNTERS = (*PER_ITERATION, "episodes", *PER_EPISODE, "distance")
SINGLE_NUMBERS = 3
PACE_NUMBERS = 5 + MEASUREMENTS


class SharedPace:
    """The decisions of `pace.Pace`, kept in an array of PACE_NUMBERS that all ranks share.

    `origin` holds the measurements of the body that growth starts from. It is all zeros in a training that has none.
    """

    def __init__(self, numbers: np.ndarray) -> None:
        self.numbers = numbers
        self.origin = numbers[5:]

    @property
    def growth(self) -> float:
        """How far the body has grown: 0 is `origin`, and 1 the one that was asked for."""
        return float(self.numbers[0])

    @growth.setter
    def growth(self, share: float) -> None:
        self.numbers[0] = share

    @property
    def walking_since(self) -> int | None:
        """The step at which the walkers first walked with the full-grown body, if they have."""
        return None if self.numbers[1] < 0 else int(self.numbers[1])

    @walking_since.setter
    def walking_since(self, steps: int | None) -> None:
        self.numbers[1] = -1 if steps is None else steps

    @property
    def last_walked(self) -> int:
        """The latest step at which they walked with any body, or 0."""
        return int(self.numbers[2])

    @last_walked.setter
    def last_walked(self, steps: int) -> None:
        self.numbers[2] = steps

    @property
    def is_fine_tuning(self) -> bool:
        return bool(self.numbers[3])

    @is_fine_tuning.setter
    def is_fine_tuning(self, value: bool) -> None:
        self.numbers[3] = value

    @property
    def effort_limit(self) -> float:
        """The largest effort_weight at which the walkers' present gait still earns more than it costs."""
        return float(self.numbers[4])

    @effort_limit.setter
    def effort_limit(self, weight: float) -> None:
        self.numbers[4] = weight


class SharedState:
    """The weights, optimiser state and counters of all ranks, in memory that child processes share.

    `weights` are the network's, with its normalisers, and `optimiser` holds their moments. `counters` has a row of
    COUNTERS for each rank, and each rank adds only to its own row.

    For a shared policy, each row of `pool` holds a body and its context, and `pool_version` counts the pool's changes.
    `pool_version` and `stopping` are arrays of one number.
    """

    def __init__(self, network: ActorCritic, ranks: int) -> None:
        weights = network.flatten()
        self.shape = network.shape
        self.trainable = len(network.trainable_weights())
        doubles = SINGLE_NUMBERS + PACE_NUMBERS + self._pool_size + ranks * len(COUNTERS)
        sizes = {"f": len(weights) + 2 * self.trainable, "d": doubles}
        # Unlike torch's shared memory, this moves to the temporary folder if /dev/shm is too small.
        shared_array = multiprocessing.get_context("spawn").RawArray
        self._memory = [shared_array(code, size) if ranks > 1 else np.zeros(size, code) for code, size in sizes.items()]
        self._lay_out()
        self.weights.copy_(weights)
        self.pace.growth = 1.0
        self.pace.walking_since = None

    @property
    def _pool_size(self) -> int:
        return POOL_SIZE * (BODY_WIDTH + self.shape.context_size)

    def _lay_out(self) -> None:
        floats = torch.frombuffer(self._memory[0], dtype=torch.float32)
        self.weights, moments = floats.tensor_split([-2 * self.trainable])
        doubles = np.frombuffer(self._memory[1], np.float64)
        singles, pace, pool, counters = np.split(doubles, np.cumsum([SINGLE_NUMBERS, PACE_NUMBERS, self._pool_size]))
        self.pace = SharedPace(pace)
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
        saved["pace"] = self.pace.numbers
        if self.pool_version[0]:
            saved |= {"pool": self.pool, "pool_version": self.pool_version}
        return saved

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.optimiser.moments.copy_(torch.as_tensor(snapshot["moments"]))
        self.optimiser.updates[:] = snapshot["updates"]
        self.pace.numbers[:] = snapshot["pace"]
        self.pool[:] = snapshot.get("pool", 0)
        self.pool_version[:] = snapshot.get("pool_version", 0)
        for rank, counters in enumerate(snapshot["counters"]):
            self.counters[rank] = [counters[name] for name in COUNTERS]
