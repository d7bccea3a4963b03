"""A learner with its collector, outside any training."""

from types import SimpleNamespace

import torch

from walker.learning.algorithms import make_algorithm
from walker.learning.backends import make_learner
from walker.learning.learner import Learner
from walker.physics.batch import WalkerBatch
from walker.physics.rules import Rules
from walker.training.shared import SharedState


def rig(config, network, compiled=True, shared=None, simulator=None):
    shared, generator = shared or SharedState(network, 1), torch.Generator().manual_seed(0)
    simulator = simulator or WalkerBatch(range(config.num_envs), config.walker_body, config.terrain, Rules(9, 5, 0.01))
    learner = make_learner(config, network, simulator, shared.optimiser, generator)
    optimiser = learner.optimiser
    if not compiled:
        learner = Learner(config, network, learner.collector, optimiser, generator)

    def collect():
        learner.collector.draw_noise()
        learner.collect_rollout()
        return learner.rollout

    def experience():
        collect()
        rewards = learner.compute_rewards()
        learner.update_normalisers(rewards)
        return learner.estimate_advantages(rewards)

    algorithm = make_algorithm(config)
    return SimpleNamespace(**locals())
