"""Trains BipedalWalker agents and evolves their legs. Whatever `__all__` does not list is private."""

from walker.api.evaluation import load_policy
from walker.api.training import evolve, train
from walker.envs.courses import register_envs
from walker.errors import InputError, RunError

__all__ = ["InputError", "RunError", "evolve", "load_policy", "train"]

register_envs()


def __getattr__(name: str) -> object:
    from walker.api import envs, evaluation, experiments

    for module in (envs, evaluation, experiments):
        if name in vars(module):
            return vars(module)[name]
    raise AttributeError(name)
