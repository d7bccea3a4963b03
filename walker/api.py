"""The public functions. Each imports what it needs when called, so that `import walker` is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from walker.observer import Observer

if TYPE_CHECKING:
    from walker.agent.policy import Policy


class Result(dict[str, Any]):
    """What the run's result.json holds. `result.score` and `result["score"]` are the same."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def train(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Train, test and save one walker. The keywords are the command line's options."""
    from walker.config.toml import with_config_file
    from walker.config.training import TrainConfig
    from walker.reporting.report import report_training
    from walker.training.train import train

    result = train(with_config_file(TrainConfig, options), Observer(), None if resume is None else str(resume))
    report_training(result, Observer())
    return Result(result)


def evolve(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Search over legs and settings. The keywords are the options of the `evolve` command."""
    from walker.config.evolution import EvolveConfig
    from walker.config.toml import with_config_file
    from walker.evolution.evolve import evolve

    return Result(evolve(with_config_file(EvolveConfig, options), Observer(), None if resume is None else str(resume)))


def load_policy(model: str | Path) -> "Policy":
    """From a `.pt` file, a run's name or folder, or the name of a shipped model."""
    from walker.agent.policy import Policy
    from walker.runs.models import load_model

    return Policy(load_model(model))
