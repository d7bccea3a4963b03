"""The learner on a CPU. Kernels do the work, but for a network that only autograd can train."""

import numpy as np
import torch
from torch import Tensor

from walker.agent.network import ActorCritic
from walker.agent.rollout import Rollout
from walker.agent.stacks import is_compilable, stacks_of
from walker.algorithms.experience import Experience
from walker.algorithms.learner import BuiltInLoss, Learner, PolicyLoss, experience_of
from walker.algorithms.optimiser import Optimiser
from walker.compiled import interface
from walker.compiled.interface import pack, run
from walker.config.training import TrainConfig
from walker.config.user_code import UserCode
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE


class CompiledLearner(Learner):
    """It is bound to the tensors of one collector's `rollout`, so that its calls need hardly any preparing."""

    def __init__(
        self,
        network: ActorCritic,
        optimiser: Optimiser,
        config: TrainConfig,
        generator: torch.Generator,
        rollout: Rollout,
    ) -> None:
        super().__init__(network, optimiser, config, generator)
        self._rewards, advantages, returns, weights = (torch.zeros_like(rollout.log_probs) for _ in range(4))
        self._values = torch.zeros(rollout.frames.shape[:2])
        self._experience = experience_of(rollout, advantages, returns, self._values, weights)
        self._sums, self._terms = np.zeros(2 * OBSERVATION_SIZE), np.zeros(3 * ACTION_SIZE, np.float32)
        reports, rewards = rollout.reports.flatten(0, 1), self._rewards.flatten()
        self._for_rewards = pack(reports, rewards, config.speed_limit, config.upright_bonus)
        self._for_normalisers = [
            pack(network.observations.statistics(), reports, self._sums),
            pack(network.rewards.statistics(), rewards[:, None], self._sums),
        ]
        self._for_advantages = pack(
            rollout.reports, self._rewards, self._values, advantages, returns, weights, self.measures,
            network.rewards.statistics(), self._typical_reward, config.gamma, config.tau,
        )  # fmt: skip
        self._stacks = stacks_of(network) if is_compilable(network) else None
        if self._stacks:
            policy, critic = self._stacks
            last_step = rollout.frames[-2], rollout.actions[-1], rollout.log_probs[-1]
            self._for_values = pack(critic, rollout.frames.flatten(0, 1), self._values.flatten())
            self._for_divergence = pack(policy, self._terms, self.measures, *last_step)
            self._for_gradient = pack(
                *self._stacks, self._terms, self.measures, optimiser.gradient, config.value_loss_coef
            )

    def descend(self, batch: Experience, policy_loss: PolicyLoss) -> None:
        # The kernel checks no types or shapes, and a user's subclass of a built-in algorithm may change a batch.
        if not self._stacks or not isinstance(policy_loss, BuiltInLoss) or isinstance(self.config.algo, UserCode):
            return super().descend(batch, policy_loss)
        used = [batch.frames, batch.actions, batch.log_probs, batch.advantages, batch.returns, batch.weights]
        samples = [tensor.contiguous().flatten(0, 1) for tensor in used]
        settings = pack(policy_loss.clip_range, self.schedule.std_floor, self.schedule.entropy_coef)
        run(interface.GRADIENT, self._for_gradient + pack(*samples) + settings)
        return self._apply_gradient()

    def _shaped_rewards(self, rollout: Rollout) -> Tensor:
        run(interface.SHAPE_REWARDS, self._for_rewards + pack(self.schedule.effort_weight, self.schedule.fall_penalty))
        return self._rewards

    def update_normalisers(self, rollout: Rollout, rewards: Tensor) -> None:
        for arguments in self._for_normalisers:
            run(interface.UPDATE_NORMALISER, arguments)

    def compute_advantages(self, rollout: Rollout, rewards: Tensor) -> Experience:
        if self._stacks:
            run(interface.VALUES, self._for_values)
        else:
            with torch.no_grad():
                self._values.copy_(self.network.value(rollout.frames, rollout.memories))
        run(interface.ADVANTAGES, self._for_advantages)
        return self._experience

    def measure_divergence(self, rollout: Rollout) -> None:
        if not self._stacks:
            return super().measure_divergence(rollout)
        return run(interface.DIVERGENCE, self._for_divergence + pack(self.schedule.std_floor))
