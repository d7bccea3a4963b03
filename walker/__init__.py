"""Trains BipedalWalker agents and evolves their legs. Whatever `__all__` and `walker.extend` do not list is private."""

from walker.api.envs import make_sb3_env
from walker.api.evaluation import evaluate, load_policy
from walker.api.runs import batch, compare, evolve, imitate, load_runs, sweep, train
from walker.envs.courses import register_envs
from walker.errors import InputError, RunError

__all__ = [
    "InputError", "RunError", "batch", "compare", "evaluate", "evolve", "imitate", "load_policy", "load_runs",
    "make_sb3_env", "sweep", "train",
]  # fmt: skip

register_envs()
