"""The GPU's back end: torch's stages, recorded once as a CUDA graph and then replayed."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from walker.config.training import TrainConfig
from walker.execution.cuda_graph import CudaGraph
from walker.learning.advantages import Experience
from walker.learning.learner import Learner
from walker.learning.network import ActorCritic
from walker.learning.optimisers import GpuOptimiser, OptimiserState
from walker.learning.rollout import Collector
from walker.learning.schedule import Schedule
from walker.learning.simulators import Simulator
from walker.physics.rules import RUNNING
from walker.physics.state import STATUS


class CudaLearner(Learner):
    """The learner on a GPU. A rollout and its updates are one graph, so no stage may read a tensor's values."""

    optimiser: GpuOptimiser

    def __init__(
        self,
        config: TrainConfig,
        network: ActorCritic,
        simulator: Simulator,
        shared: OptimiserState,
        generator: torch.Generator,
    ) -> None:
        collector = Collector(network, simulator, config.num_steps, generator, config.action_repeat)
        optimiser = GpuOptimiser(config.optimizer, shared, network, config.max_grad_norm)
        super().__init__(config, network, collector, optimiser, generator)
        self._schedule = torch.zeros(len(Schedule._fields), device=generator.device)
        self._graph = CudaGraph[Experience](generator.device)
        self._orders: list[Tensor] = []  # of the minibatches, for each epoch
        self._orders_used = 0

    def run_iteration(self, stages: Callable[[], Experience], schedule: Schedule) -> Experience:
        # Chance is drawn outside the graph, so that a resumed run draws as an unbroken one does.
        self.collector.draw_noise()
        for order in self._orders:
            torch.randperm(len(order), generator=self.generator, device=order.device, out=order)
        self._orders_used = 0
        # The graph would freeze plain numbers, so the schedule is held in a tensor that stays where it is.
        self.schedule = Schedule._make(self._schedule.copy_(torch.tensor(schedule)).unbind())
        self.optimiser.fetch()
        experience = self._graph(stages)
        self.optimiser.publish()
        return experience

    def host_reports(self) -> np.ndarray:
        reports = self.rollout.reports
        return reports[reports[..., STATUS] != RUNNING].cpu().numpy()

    def _permutation(self, count: int) -> Tensor:
        """Return the next order drawn ahead. The first iteration, which is not recorded, shows which are needed."""
        if self._orders_used == len(self._orders):
            self._orders.append(super()._permutation(count))
        self._orders_used += 1
        return self._orders[self._orders_used - 1]
