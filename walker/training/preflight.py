"""Tries the user's own code on made-up input, so that a fault in it is found before a run is made."""

from walker.agent.network import ActorCritic
from walker.algorithms.protocol import make_algorithm, snapshot_of
from walker.algorithms.rewards import check_reward
from walker.config.training import TrainConfig
from walker.config.user_code import UserCode
from walker.curricula.assigner import TaskAssigner
from walker.errors import InputError
from walker.evaluation.fitness import check_fitness
from walker.support.torch_state import standard_torch_state


def check_user_code(config: TrainConfig) -> None:
    with standard_torch_state():
        if config.network is not None:
            ActorCritic(config.shape)
        if config.reward is not None:
            check_reward(config.reward, config.num_steps, config.num_envs)
        if isinstance(config.fitness, UserCode):
            check_fitness(config.fitness)
        if isinstance(config.algo, UserCode):
            snapshot_of(make_algorithm(config), config, InputError)
        if isinstance(config.curriculum, UserCode):
            TaskAssigner(config, config.seed, 0.0).snapshot(InputError)
