# torch and joblib need these two, which a thread can no longer import once the main thread has ended.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
from pathlib import Path
from typing import Any

from walker.api.result import Result
from walker.support.observer import Observer


def train(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Train, test and save one walker. The keywords are the command line's options."""
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():  # the imports too, for a module may make tensors
        from walker.config.toml import read_toml, with_config_file
        from walker.config.training import TrainConfig
        from walker.reporting.report import report_training
        from walker.training.train import train

        given = with_config_file(TrainConfig, options)
        result = train(given, Observer(), None if resume is None else str(resume))
        network = given.get("network") or read_toml(Path(result["logs"], "config.toml")).get("network")
        report_training(result, Observer(), *filter(None, [network]))
        return Result(result)


def imitate(policy: Any, **options: Any) -> Result:
    """Teach a walker model to act like `policy`, on the fast simulator. Save and score it, as `train` does.

    Args:
        policy: anything that `evaluate` takes. It is shown one observation at a time, an episode after another,
            and its `reset()`, if it has one, is called at each episode's start.
        options: those of `train`, such as `name`, the body, the course and the network's shape. The body and course
            are by default the policy's own, or else the stock ones. `total_steps` is how often the policy is asked.
    """
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        from walker.config.toml import with_config_file
        from walker.config.training import TrainConfig
        from walker.reporting.report import report_training
        from walker.training.train import imitate

        given = with_config_file(TrainConfig, options)
        result = imitate(policy, given, Observer())
        report_training(result, Observer(), *filter(None, [given.get("network")]))
        return Result(result)


def evolve(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Search over legs and settings. The keywords are the options of the `evolve` command."""
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        from walker.config.evolution import EvolveConfig
        from walker.config.toml import with_config_file
        from walker.evolution.evolve import evolve

        given = with_config_file(EvolveConfig, options)
        return Result(evolve(given, Observer(), None if resume is None else str(resume)))
