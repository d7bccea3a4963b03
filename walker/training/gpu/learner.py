"""The learner on a GPU, where a rollout and all of its updates are one graph.

The shared weights stay on the host. A rank fetches them before an iteration, and adds its change after it.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from walker.agent.network import ActorCritic
from walker.algorithms.experience import Experience
from walker.algorithms.learner import Learner
from walker.algorithms.optimiser import check_dropped
from walker.algorithms.schedule import Schedule
from walker.config.training import TrainConfig
from walker.execution.cuda_graph import CudaGraph
from walker.training.gpu.optimiser import GpuOptimiser
from walker.training.shared import SharedState

SETTLED_UPDATES = 1e6  # Adam has long forgotten its start, and a float32 still counts in ones


class GpuLearner(Learner):
    """`dropped` counts the gradients that were not finite."""

    def __init__(
        self, network: ActorCritic, shared: SharedState, config: TrainConfig, generator: torch.Generator
    ) -> None:
        self._shared, self._trained = shared.optimiser, network.flatten()[: shared.trainable]
        self._own = GpuOptimiser(config.optimizer, self._trained, config.max_grad_norm)
        super().__init__(network, self._own, config, generator)
        self._schedule = torch.zeros(len(Schedule._fields), device=generator.device)
        self._graph = CudaGraph[Experience](generator.device)
        self._orders: list[Tensor] = []
        self._orders_used = self.dropped = self._dropped_in_a_row = 0

    def _permutation(self, count: int) -> Tensor:
        """The first iteration, which is not recorded, shows which ones the algorithm asks for."""
        if self._orders_used == len(self._orders):
            self._orders.append(super()._permutation(count))
        self._orders_used += 1
        return self._orders[self._orders_used - 1]

    def in_graph(self, iteration: Callable[[], Experience], schedule: Schedule) -> Experience:
        """`iteration` finds tensors in `self.schedule`, and must be fit for `CudaGraph`."""
        own, (weights, moments, updates), self._orders_used = self._own, self._shared, 0
        # Chance is drawn outside the graph, so that a resumed run draws as an unbroken one does.
        for order in self._orders:
            torch.randperm(len(order), generator=self.generator, device=order.device, out=order)
        self.schedule = Schedule._make(self._schedule.copy_(torch.tensor(schedule)).unbind())
        own.moments.copy_(moments)
        start = min(updates[0], SETTLED_UPDATES)
        own.counts.copy_(torch.tensor([start, 0, self._dropped_in_a_row, 0], dtype=torch.float32))
        before = self._trained.clone()

        experience = self._graph(iteration)

        taken, dropped, self._dropped_in_a_row, longest = map(int, own.counts.tolist())
        self.dropped += dropped
        check_dropped(longest)
        self._trained.copy_(weights.add_((self._trained - before).cpu()))
        moments.copy_(own.moments)
        updates += taken - start
        return experience
