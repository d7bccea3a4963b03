"""Adam, RMSprop and SGD over one flat tensor, with all of their state where workers can share it.

torch.optim keeps its state to itself, and its first use costs seconds of imports.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from walker.compiled.constants import OPTIMISERS, PARTIAL_SUMS
from walker.compiled.interface import OPTIMISE, pack, run
from walker.errors import RunError

MOST_DROPPED_IN_A_ROW = 20


class NotFinite(RunError):
    """Updates have stopped being finite."""


def check_dropped(in_a_row: int) -> None:
    if in_a_row >= MOST_DROPPED_IN_A_ROW:
        raise NotFinite(f"{MOST_DROPPED_IN_A_ROW} updates in a row were not finite: try a lower --lr")


class Optimiser(Protocol):
    gradient: Tensor

    def step(self, lr: float) -> None:
        """Clip `gradient`, and step by it. One that is not finite is dropped."""


class OptimiserState(NamedTuple):
    """`moments` is [2, weight]; `updates` holds the one number of steps taken by all workers."""

    weights: Tensor
    moments: Tensor
    updates: np.ndarray


class SharedOptimiser:
    """Steps the shared weights, and copies them to the worker's `own`. `dropped` counts the gradients passed over."""

    def __init__(self, kind: str, shared: OptimiserState, own: Tensor, max_norm: float) -> None:
        self.gradient, self._sums = own.new_zeros(len(shared.weights)), np.zeros(PARTIAL_SUMS, np.float32)
        self._memory = shared, own
        self._arguments = pack(shared, own, self.gradient, self._sums, OPTIMISERS.index(kind), float(max_norm))
        self.dropped = self._dropped_in_a_row = 0

    def step(self, lr: float) -> None:
        run(OPTIMISE, self._arguments + pack(float(lr)))
        if math.isfinite(self._sums[0]):
            self._dropped_in_a_row = 0
        else:
            self.dropped, self._dropped_in_a_row = self.dropped + 1, self._dropped_in_a_row + 1
            check_dropped(self._dropped_in_a_row)
