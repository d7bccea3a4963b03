"""Adam, Muon, RMSprop and SGD over one flat tensor, with all of their state where workers can share it.

torch.optim keeps its state to itself, and its first use costs seconds of imports. The CPU's arithmetic is in
`kernels/optimiser.py`, and the GPU's is here.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from walker.errors import RunError
from walker.learning.constants import (
    EPSILON,
    MOMENTUM,
    MUON_STEP_SIZE,
    NEWTON_SCHULZ,
    NEWTON_SCHULZ_STEPS,
    OPTIMISERS,
    PARTIAL_SUMS,
    SMALLEST_MUON_SIDE,
    SQUARE_DECAY,
)
from walker.learning.kernels.binding import BoundKernel
from walker.learning.kernels.optimiser import MuonPlan, optimiser_step, padded
from walker.learning.network import ActorCritic

MOST_DROPPED_IN_A_ROW = 20
UPDATING_SHARE = 0.5  # a worker spends about this share of its time on updates, and the rest on rollouts
SETTLED_UPDATES = 1e6  # Adam has long forgotten its start, and a float32 still counts in ones


class NotFinite(RunError):
    """Updates have stopped being finite."""


def _check_dropped(in_a_row: int) -> None:
    if in_a_row >= MOST_DROPPED_IN_A_ROW:
        raise NotFinite(f"{MOST_DROPPED_IN_A_ROW} updates in a row were not finite: try a lower --lr")


class Optimiser(Protocol):
    """A learner writes `gradient`, and calls `step`. `dropped` counts the gradients that were not finite."""

    gradient: Tensor
    dropped: int

    def catch_up(self) -> None:
        """Take up the steps that other workers have made since this one's last."""

    def step(self, lr: float) -> None:
        """Clip `gradient`, and step by it. One that is not finite is dropped."""


class OptimiserState(NamedTuple):
    """What all workers share: the `weights`, their [2, weight] `moments`, and the one count of `updates`."""

    weights: Tensor
    moments: Tensor
    updates: np.ndarray


def muon_matrices(kind: str, network: ActorCritic) -> list[tuple[int, int, int]]:
    """Return the offset in the flat weights, the rows and the columns of each matrix that takes Muon's step."""
    matrices = []
    offset = 0
    for parameter in network.parameters():
        if kind == "Muon" and parameter.ndim == 2 and min(parameter.shape) >= SMALLEST_MUON_SIDE:
            matrices.append((offset, parameter.shape[0], parameter.shape[1]))
        offset += parameter.numel()
    return matrices


def orthogonalised(matrices: Tensor) -> Tensor:
    """Return a stack of matrices with the singular values of each taken to about 1. Those that are 0 stay 0."""
    x: Tensor = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + EPSILON)
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        x = torch.baddbmm(x, polynomial, x, beta=linear)
    return x


class CpuOptimiser:
    """Steps the `shared` weights without a lock, and copies them to the worker's own `network`.

    While one of several `workers` computes its next gradient, the others step the weights on. A gradient from where the
    weights used to be makes Muon overshoot, because its steps never shrink by themselves. So with Muon the copy looks
    ahead: it goes on in the direction of this step, as far as the others are expected to take the weights.
    """

    def __init__(
        self, kind: str, shared: OptimiserState, network: ActorCritic, max_norm: float, workers: int = 1
    ) -> None:
        own = self._weights = network.trainable_weights()
        self._shared = shared
        self.gradient = torch.zeros_like(own)
        self.dropped = self._dropped_in_a_row = 0
        self._sums = np.zeros(PARTIAL_SUMS, np.float32)
        matrices = muon_matrices(kind, network)
        largest = max((padded(rows) * padded(columns) for _, rows, columns in matrices), default=0)
        muon = MuonPlan(np.array(matrices, np.int64).reshape(-1, 3), torch.zeros(5, largest))
        self._step = BoundKernel(
            optimiser_step, shared=shared.weights, moments=shared.moments, updates=shared.updates, own=own,
            gradient=self.gradient, sums=self._sums, muon=muon, kind=OPTIMISERS.index(kind), max_norm=max_norm, lr=0,
            look_ahead=UPDATING_SHARE * (workers - 1) if kind == "Muon" else 0,
        )  # fmt: skip

    def catch_up(self) -> None:
        self._weights.copy_(self._shared.weights)

    def step(self, lr: float) -> None:
        """Run the kernel `optimiser_step`, and count the gradient as dropped if it was not finite."""
        self._step(lr=lr)
        norm = self._sums[0]
        if math.isfinite(norm):
            self._dropped_in_a_row = 0
        else:
            self.dropped += 1
            self._dropped_in_a_row += 1
            _check_dropped(self._dropped_in_a_row)


class GpuOptimiser:
    """Steps a worker's own `network` in arithmetic that asks the host nothing, so a CUDA graph can hold it.

    The `shared` state stays on the host: call `fetch` before an iteration, and `publish` after it.
    """

    def __init__(self, kind: str, shared: OptimiserState, network: ActorCritic, max_norm: float) -> None:
        own = network.trainable_weights()
        self._kind = kind
        self._shared = shared
        self._weights = own
        self._matrices = muon_matrices(kind, network)
        self._max_norm = max_norm
        self._moments = own.new_zeros(2, len(own))
        self._counts = own.new_zeros(4)  # updates taken, those dropped, the latest run of dropped ones, the longest
        self.gradient = torch.zeros_like(own)
        self.dropped = self._dropped_in_a_row = 0

    def fetch(self) -> None:
        """Copy the shared moments and count to the GPU, and note the weights that the iteration starts from."""
        self._moments.copy_(self._shared.moments)
        self._first_update = min(self._shared.updates[0], SETTLED_UPDATES)
        self._counts.copy_(torch.tensor([self._first_update, 0, self._dropped_in_a_row, 0], dtype=torch.float32))
        self._first_weights = self._weights.clone()

    def publish(self) -> None:
        """Add the iteration's change to the shared weights, and take up the sum."""
        taken, dropped, self._dropped_in_a_row, longest = map(int, self._counts.tolist())
        self.dropped += dropped
        _check_dropped(longest)
        self._shared.weights.add_((self._weights - self._first_weights).cpu())
        self._weights.copy_(self._shared.weights)
        self._shared.moments.copy_(self._moments)
        self._shared.updates[0] += taken - self._first_update

    def catch_up(self) -> None:
        """Do nothing, because a graph cannot ask the host. GPUs merge their steps in `publish`."""

    def step(self, lr: float | Tensor) -> None:
        taken, dropped, in_a_row, longest = self._counts.unbind()
        norm = self.gradient.dot(self.gradient).sqrt_()
        finite = norm < torch.inf
        # A graph cannot branch, so a gradient that is not finite takes a step of size 0.
        kept = finite.float()
        lost = 1 - kept
        taken += kept
        dropped += lost
        torch.maximum(longest, in_a_row.add_(1).mul_(lost), out=longest)
        gradient = torch.where(finite, self.gradient * (self._max_norm / norm).clamp_(max=1), 0)
        self._weights.addcmul_(self._direction(gradient, kept, taken), lr * kept, value=-1)

    def _direction(self, gradient: Tensor, kept: Tensor, taken: Tensor) -> Tensor:
        """Update the moments, and return the step for a learning rate of 1."""
        if self._kind == "SGD":
            return gradient
        mean, square = self._moments.unbind()
        square.lerp_(gradient.square(), kept * (1 - SQUARE_DECAY))
        if self._kind == "RMSprop":
            return gradient / square.sqrt().add_(EPSILON)
        steps = taken.clamp(min=1)
        mean.lerp_(gradient, kept * (1 - MOMENTUM))
        size = (square / (1 - SQUARE_DECAY**steps)).sqrt_().add_(EPSILON)
        direction = mean / size.mul_(1 - MOMENTUM**steps)
        if self._matrices:
            self._write_muon_steps(mean, direction)
        return direction

    def _write_muon_steps(self, mean: Tensor, direction: Tensor) -> None:
        """Replace each matrix's part of `direction` by its orthogonalised part of `mean`.

        A GPU's time goes by the number of operations, and hardly by their size. So the matrices are padded with zeros
        to one shape, and orthogonalised together.
        """
        momenta = self._wide_matrices_in(mean)
        most_rows, most_columns = map(max, zip(*(momentum.shape for momentum in momenta), strict=True))
        stack = mean.new_zeros(len(momenta), most_rows, most_columns)
        for layer, momentum in zip(stack, momenta, strict=True):
            rows, columns = momentum.shape
            layer[:rows, :columns] = momentum
        for layer, step in zip(orthogonalised(stack), self._wide_matrices_in(direction), strict=True):
            rows, columns = step.shape
            step.copy_(layer[:rows, :columns] * (MUON_STEP_SIZE * math.sqrt(columns)))

    def _wide_matrices_in(self, flat: Tensor) -> list[Tensor]:
        """Return a view of each of Muon's matrices in a flat tensor, transposed if it has more rows than columns."""
        views = [flat[offset : offset + rows * columns].view(rows, columns) for offset, rows, columns in self._matrices]
        return [view.T if view.shape[0] > view.shape[1] else view for view in views]
