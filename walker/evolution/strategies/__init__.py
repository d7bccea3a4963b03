"""The ways of breeding. To add one, write a subclass of `Strategy`, and name it in `config.evolution.STRATEGIES`."""

import pkgutil

from walker.config.evolution import STRATEGIES, EvolveConfig
from walker.config.user_code import UserCode
from walker.errors import RunError
from walker.evolution.space import Space
from walker.evolution.strategies.base import Candidate, Child, Generation, Showcase, Strategy
from walker.evolution.strategies.user import UserStrategy

__all__ = ["Candidate", "Child", "Generation", "Showcase", "Strategy", "make_strategy"]


def make_strategy(space: Space, config: EvolveConfig, error: type[Exception] = RunError) -> Strategy:
    """Return the strategy that `config` names. `error` is what a fault in the user's own class is raised as."""
    if isinstance(config.strategy, UserCode):
        return UserStrategy(space, config, error)
    built_in: type[Strategy] = pkgutil.resolve_name(f"{__name__}.{STRATEGIES[config.strategy]}")
    return built_in(space, config)
