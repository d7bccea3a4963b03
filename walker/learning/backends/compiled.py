"""The CPU's back end. Kernels do each stage that they can, and torch the rest: an LSTM, Box2D, or the user's code."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from walker.config.training import TrainConfig
from walker.learning.advantages import Experience, split
from walker.learning.kernels import acting, advantages, gradient
from walker.learning.kernels.binding import BoundKernel
from walker.learning.kernels.gaussian import DERIVATIVES
from walker.learning.kernels.views import is_compilable, simulation_of, stacks_of, statistics_of
from walker.learning.layers import Normaliser
from walker.learning.learner import BuiltInLoss, Learner, PolicyLoss
from walker.learning.network import ActorCritic
from walker.learning.optimisers import CpuOptimiser, OptimiserState
from walker.learning.rollout import PATIENCE, Collector
from walker.learning.simulators import Simulator
from walker.support.interrupts import stop_if_interrupted
from walker.support.user_code import UserCode


class CompiledCollector(Collector):
    """Collects rollouts in machine code, for a built-in network on the fast simulator."""

    def __init__(
        self, network: ActorCritic, simulator: Simulator, steps: int, generator: torch.Generator, repeat: int = 1
    ) -> None:
        super().__init__(network, simulator, steps, generator, repeat)
        rollout = self.rollout
        policy, _ = stacks_of(network)
        stride = max(acting.STEPS_PER_CALL // (simulator.count * repeat), 1)
        self._frames = rollout.frames.numpy()
        self._parts = []
        for first in range(0, steps, stride):
            part = slice(first, first + stride)
            reports = rollout.reports[part.start * repeat : part.stop * repeat]
            self._parts.append(BoundKernel(
                acting.collect_rollout, policy=policy, observations=statistics_of(network.observations),
                contexts=self.contexts, frames=rollout.frames[first : first + stride + 1], noise=self._noise[part],
                actions=rollout.actions[part], log_probs=rollout.log_probs[part], reports=reports,
                simulation=simulation_of(network, simulator), commands=torch.zeros_like(rollout.actions[0]),
                dead_zone=network.shape.dead_zone, std_floor=0,
            ))  # fmt: skip

    def collect_rollout(self, std_floor: float) -> None:
        self._frames[0] = self._frames[-1]
        for collect_part in self._parts:
            collect_part(std_floor=std_floor)
            stop_if_interrupted(PATIENCE)
        self._take_surveys()


def _bind_statistics(normaliser: Normaliser, samples: Tensor) -> BoundKernel:
    shifts, squares = np.zeros((2, len(normaliser.mean)))
    statistics = statistics_of(normaliser)
    return BoundKernel(
        advantages.update_statistics, statistics=statistics, samples=samples, shifts=shifts, squares=squares
    )


class CompiledLearner(Learner):
    """The learner on a CPU. Its kernels are bound once, to tensors that every iteration overwrites."""

    def __init__(
        self,
        config: TrainConfig,
        network: ActorCritic,
        simulator: Simulator,
        shared: OptimiserState,
        generator: torch.Generator,
    ) -> None:
        collector_class = CompiledCollector if simulation_of(network, simulator) else Collector
        collector = collector_class(network, simulator, config.num_steps, generator, config.action_repeat)
        optimiser = CpuOptimiser(config.optimizer, shared, network, config.max_grad_norm, config.workers)
        super().__init__(config, network, collector, optimiser, generator)
        self._bind_rewards_and_advantages()
        self._runs_network = is_compilable(network)
        # The user's algorithm may keep or change its batches, so it gets new tensors, and autograd.
        self._computes_gradient = self._runs_network and not isinstance(config.algo, UserCode)
        if self._runs_network:
            self._bind_network()
        if self._computes_gradient:
            self._bind_batches()

    def _bind_rewards_and_advantages(self) -> None:
        config = self.config
        reports = self.rollout.reports
        self._rewards = torch.zeros(reports.shape[:2])
        estimates, returns, valid = torch.zeros(3, *self.rollout.log_probs.shape)
        self._values = torch.zeros(self.rollout.frames.shape[:2])
        self._experience = Experience.of(self.rollout, estimates, returns, self._values, valid)
        self._shape_rewards = BoundKernel(
            advantages.shape_rewards, reports=reports.flatten(0, 1), rewards=self._rewards.flatten(),
            speed_limit=config.speed_limit, upright_bonus=config.upright_bonus, effort_weight=0, fall_penalty=0,
            raised_leg_penalty=0,
        )  # fmt: skip
        self._update_observations = _bind_statistics(self.network.observations, reports.flatten(0, 1))
        self._update_rewards = _bind_statistics(self.network.rewards, self._rewards.view(-1, 1))
        self._estimate_advantages = BoundKernel(
            advantages.estimate_advantages, reports=reports, rewards=self._rewards, values=self._values,
            advantages=estimates, returns=returns, valid=valid, measures=self.measures,
            reward_statistics=statistics_of(self.network.rewards), typical_reward=self._typical_reward,
            gamma=config.gamma, tau=config.tau,
        )  # fmt: skip

    def _bind_network(self) -> None:
        frames, _, actions, log_probs, _, surveys = self.rollout
        self._policy, self._critic = stacks_of(self.network)
        self._derivatives = np.zeros(DERIVATIVES, np.float32)
        self._estimate_values = BoundKernel(
            advantages.estimate_values, critic=self._critic, frames=frames.flatten(0, 1),
            surveys=surveys.flatten(0, 1), values=self._values.flatten(),
        )  # fmt: skip
        self._approx_kl = BoundKernel(
            gradient.approx_kl, policy=self._policy, frames=frames[-2], actions=actions[-1],
            old_log_probs=log_probs[-1], derivatives=self._derivatives, measures=self.measures, std_floor=0,
        )  # fmt: skip

    def _bind_batches(self) -> None:
        """Bind the gradient to the whole experience, and to each minibatch of a shuffled copy of it."""
        self._samples = [tensor.flatten(0, 1) for tensor in self._experience]
        self._shuffled = [torch.zeros_like(tensor) for tensor in self._samples]
        in_one_row = Experience._make(tensor[None] for tensor in self._shuffled)
        self._minibatches = list(split(in_one_row, self.config.minibatch_size))
        self._gradients = {id(batch): self._bind_gradient(batch) for batch in (self._experience, *self._minibatches)}

    def _bind_gradient(self, batch: Experience) -> BoundKernel:
        samples = Experience._make(tensor.flatten(0, 1) for tensor in batch)
        return BoundKernel(
            gradient.loss_gradient, policy=self._policy, critic=self._critic, frames=samples.frames,
            surveys=samples.surveys, actions=samples.actions, old_log_probs=samples.log_probs,
            advantages=samples.advantages, returns=samples.returns, valid=samples.weights,
            derivatives=self._derivatives, measures=self.measures, gradient=self.optimiser.gradient,
            value_loss_coef=self.config.value_loss_coef, clip_range=0, std_floor=0, entropy_coef=0,
        )  # fmt: skip

    def _shaped_rewards(self) -> Tensor:
        schedule = self.schedule
        self._shape_rewards(
            effort_weight=schedule.effort_weight,
            fall_penalty=schedule.fall_penalty,
            raised_leg_penalty=schedule.raised_leg_penalty,
        )
        return self._rewards

    def _take_rewards(self, rewards: Tensor) -> None:
        if rewards is not self._rewards:
            self._rewards.copy_(rewards)

    def update_normalisers(self, rewards: Tensor, with_observations: bool = True) -> None:
        self._take_rewards(rewards)
        if with_observations:
            self._update_observations()
        self._update_rewards()

    def estimate_advantages(self, rewards: Tensor) -> Experience:
        self._take_rewards(rewards)
        if self._runs_network:
            self._estimate_values()
        else:
            rollout = self.rollout
            with torch.no_grad():
                self._values.copy_(self.network.value(rollout.frames, rollout.memories, rollout.surveys))
        self._estimate_advantages()
        return self._experience

    def measure_kl(self) -> None:
        if self._runs_network:
            self._approx_kl(std_floor=self.schedule.std_floor)
        else:
            super().measure_kl()

    def minibatches(self, experience: Experience, size: int) -> Iterator[Experience]:
        if not self._computes_gradient or experience is not self._experience or size != self.config.minibatch_size:
            return super().minibatches(experience, size)
        order = self._permutation(experience.weights.numel())
        for source, target in zip(self._samples, self._shuffled, strict=True):
            torch.index_select(source, 0, order, out=target)
        return iter(self._minibatches)

    def descend(self, batch: Experience, policy_loss: PolicyLoss) -> None:
        """Take one gradient step, by the kernel `gradient.loss_gradient` where it applies, and else by autograd."""
        if not self._computes_gradient or not isinstance(policy_loss, BuiltInLoss):
            super().descend(batch, policy_loss)
            return
        write_gradient = self._gradients.get(id(batch)) or self._bind_gradient(batch)
        write_gradient(
            clip_range=policy_loss.clip_range,
            std_floor=self.schedule.std_floor,
            entropy_coef=self.schedule.entropy_coef,
        )
        self._apply_gradient()
