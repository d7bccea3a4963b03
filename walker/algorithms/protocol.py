"""What a class named by `--algo` must have."""

from typing import Any, Protocol

from walker.algorithms.experience import Experience
from walker.algorithms.learner import Learner
from walker.config.training import ALGORITHMS, TrainConfig
from walker.config.user_code import UserCode, blamed, instantiate, plain_state
from walker.errors import RunError


class Algorithm(Protocol):
    """Each worker makes one, as `Class(config)`. It may also have `snapshot() -> dict` and `restore(snapshot)`."""

    def update(self, learner: Learner, experience: Experience) -> None:
        """Learn from one rollout, by any number of calls of `learner.step` or `learner.descend`."""


def make_algorithm(config: TrainConfig) -> Algorithm:
    code = config.algo if isinstance(config.algo, UserCode) else ALGORITHMS[config.algo]
    algorithm: Algorithm = instantiate(code, ["update"], config)
    return algorithm


def snapshot_of(algorithm: Algorithm, config: TrainConfig, error: type[Exception] = RunError) -> Any:
    with blamed(config.algo, error):
        return plain_state(getattr(algorithm, "snapshot", lambda: None)())
