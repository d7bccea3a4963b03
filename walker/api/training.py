from pathlib import Path
from typing import Any

from walker.api.result import Result
from walker.support.observer import Observer


def train(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Train, test and save one walker. The keywords are the command line's options."""
    from walker.config.toml import with_config_file
    from walker.config.training import TrainConfig
    from walker.reporting.report import report_training
    from walker.support.torch_state import standard_torch_state
    from walker.training.train import train

    with standard_torch_state():
        result = train(with_config_file(TrainConfig, options), Observer(), None if resume is None else str(resume))
        report_training(result, Observer())
    return Result(result)


def evolve(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Search over legs and settings. The keywords are the options of the `evolve` command."""
    from walker.config.evolution import EvolveConfig
    from walker.config.toml import with_config_file
    from walker.evolution.evolve import evolve
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        result = evolve(with_config_file(EvolveConfig, options), Observer(), None if resume is None else str(resume))
    return Result(result)
