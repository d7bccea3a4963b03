"""A learner with its collector, outside any training."""

from types import SimpleNamespace

import torch

from walker.agent.rollout import make_collector
from walker.algorithms.compiled_learner import CompiledLearner
from walker.algorithms.learner import Learner
from walker.algorithms.optimiser import SharedOptimiser
from walker.algorithms.protocol import make_algorithm
from walker.physics.batch import WalkerBatch
from walker.physics.rules import Rules
from walker.training.shared import SharedState


def rig(config, network, compiled=True, shared=None, simulator=None):
    shared, generator = shared or SharedState(network, 1), torch.Generator().manual_seed(0)
    simulator = simulator or WalkerBatch(range(config.num_envs), config.walker_body, config.terrain, Rules(9, 5, 0.01))
    collector = make_collector(network, simulator, config.num_steps, generator)
    optimiser = SharedOptimiser(config.optimizer, shared.optimiser, network.flatten(), config.max_grad_norm)
    common = network, optimiser, config, generator
    learner = CompiledLearner(*common, collector.rollout) if compiled else Learner(*common)

    def experience():
        rollout = collector.collect(learner.schedule.std_floor)
        rewards = learner.rewards(rollout)
        learner.update_normalisers(rollout, rewards)
        return learner.compute_advantages(rollout, rewards)

    algorithm = make_algorithm(config)
    return SimpleNamespace(**locals())
