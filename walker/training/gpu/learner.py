"""Both learners on a GPU, where a rollout and all of its updates are one graph.

The shared weights stay on the host. A rank fetches them before an iteration, and adds its change after it.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from walker.agent.network import ActorCritic
from walker.algorithms.experience import Experience, RolloutResult, minibatches_in
from walker.algorithms.gradient import MEASURES, write_gradient
from walker.algorithms.schedule import Schedule
from walker.config.training import TrainConfig
from walker.execution.cuda_graph import CudaGraph
from walker.training.gpu.optimiser import GpuOptimiser
from walker.training.learner import Learner, check_dropped
from walker.training.shared import SharedState

SETTLED_UPDATES = 1e6  # Adam has long forgotten its start, and a float32 still counts in ones


class GpuLearner(Learner):
    def __init__(
        self, network: ActorCritic, shared: SharedState, config: TrainConfig, generator: torch.Generator
    ) -> None:
        super().__init__(network, shared, config, generator)
        device, self._trained = generator.device, self.weights[: len(self._gradient)]
        self._own = GpuOptimiser(config.optimizer, self._trained, config.max_grad_norm)
        self._schedule = torch.zeros(len(Schedule._fields), device=device)
        shuffled = config.num_envs * (1 if config.lstm_size else config.num_steps)
        self._orders = torch.zeros(config.epochs * (config.algo == "ppo"), shuffled, dtype=torch.int64, device=device)
        self._replay = CudaGraph[tuple[RolloutResult, Tensor]](device)

    def walk_and_learn(
        self, walk: Callable[[Schedule], RolloutResult], schedule: Schedule
    ) -> tuple[RolloutResult, dict[str, float]]:
        """`walk` is given a schedule of tensors, and must be fit for `CudaGraph`."""
        own, (moments, updates) = self._own, self._shared.optimiser_state()
        # Chance is drawn outside the graph, so that a resumed run draws as an unbroken one does.
        for order in self._orders:
            torch.randperm(len(order), generator=self._generator, device=order.device, out=order)
        self._schedule.copy_(torch.tensor(schedule))
        own.moments.copy_(moments)
        start = min(updates[0], SETTLED_UPDATES)
        own.counts.copy_(torch.tensor([start, 0, self._dropped_in_a_row, 0], dtype=torch.float32))
        before = self._trained.clone()

        lesson, figures = self._replay(lambda: self._iterate(walk))

        *measures, taken, dropped, in_a_row, longest = figures.tolist()
        self._dropped_in_a_row = int(in_a_row)
        check_dropped(int(longest))
        self._shared.weights[: len(before)].add_((self._trained - before).cpu())
        moments.copy_(own.moments)
        updates += taken - start
        return lesson, dict(zip(MEASURES, measures, strict=True)) | {"dropped_updates": int(dropped)}

    def _iterate(self, walk: Callable[[Schedule], RolloutResult]) -> tuple[RolloutResult, Tensor]:
        config, schedule = self._config, Schedule._make(self._schedule.unbind())
        lesson = walk(schedule)
        for batch in self._batches(lesson.experience):
            terms = write_gradient(self._network, batch, config, schedule)
            self._own.step(self._gradient, torch.as_tensor(schedule.lr))
        return lesson, torch.cat((terms.measure(config.clip_range), self._own.counts))

    def _batches(self, experience: Experience) -> Iterator[Experience]:
        if self._config.algo == "a3c":
            yield experience
        for order in self._orders:
            yield from minibatches_in(order, experience, self._config.minibatch_size, self._config.lstm_size > 0)
