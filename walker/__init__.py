"""Trains BipedalWalker agents and evolves their legs. Whatever `__all__` does not list is private."""

from walker.api import evolve, load_policy, train
from walker.envs.courses import register_envs
from walker.errors import InputError, RunError

__all__ = ["InputError", "RunError", "evolve", "load_policy", "train"]

register_envs()
