"""The functions that make runs and groups of runs, and read them back."""

# torch and joblib need these two, which a thread can no longer import once the main thread has ended.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
from pathlib import Path
from typing import TYPE_CHECKING, Any

from walker.api.notes import WarnCaller
from walker.errors import InputError

if TYPE_CHECKING:
    from walker.runs.run_tables import Runs


class Result(dict[str, Any]):
    """What the run's result.json holds. `result.score` and `result["score"]` are the same."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def train(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Train, test and save one walker. The keywords are the command line's options."""
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():  # this covers the imports too, because a module may make tensors
        from walker.config.settings import with_config_file
        from walker.config.training import TrainConfig
        from walker.reporting.report import report_training
        from walker.support.toml import read_toml
        from walker.training.train import train

        given = with_config_file(TrainConfig, options)
        result = train(given, WarnCaller(), None if resume is None else str(resume))
        network = given.get("network") or read_toml(Path(result["logs"], "config.toml")).get("network")
        report_training(result, WarnCaller(), *filter(None, [network]))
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
        from walker.config.settings import with_config_file
        from walker.config.training import TrainConfig
        from walker.reporting.report import report_training
        from walker.training.imitate import imitate

        given = with_config_file(TrainConfig, options)
        result = imitate(policy, given, WarnCaller())
        report_training(result, WarnCaller(), *filter(None, [given.get("network")]))
        return Result(result)


def evolve(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Search over legs and settings. The keywords are the options of the `evolve` command."""
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        from walker.config.evolution import EvolveConfig
        from walker.config.settings import with_config_file
        from walker.evolution.evolve import evolve

        given = with_config_file(EvolveConfig, options)
        return Result(evolve(given, WarnCaller(), None if resume is None else str(resume)))


def _text(path: str | Path | None) -> str | None:
    return None if path is None else str(path)


def sweep(*, resume: str | Path | None = None, **options: Any) -> Result:
    """Train each of `scale_legs` on several seeds. Runs that fail do not raise: the result's `failed` lists them.

    Args:
        resume: a sweep to go on with.
        options: those of the command `sweep`.
    """
    from walker.config.experiments import SweepConfig
    from walker.config.settings import with_config_file
    from walker.experiments.sweep import sweep
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        return Result(sweep(with_config_file(SweepConfig, options), WarnCaller(), _text(resume)))


def batch(plan: str | Path | None = None, *, resume: str | Path | None = None, **options: Any) -> Result:
    """Work through a plan. Runs that fail do not raise: the result's `failed` lists them.

    Args:
        plan: the plan's TOML file.
        resume: a batch to go on with, by its own copy of the plan unless `plan` is given too.
        options: those of the command `batch`.
    """
    from walker.config.experiments import BatchConfig
    from walker.config.settings import with_config_file
    from walker.experiments.batch import batch
    from walker.support.torch_state import standard_torch_state

    with standard_torch_state():
        return Result(batch(_text(plan), with_config_file(BatchConfig, options), WarnCaller(), _text(resume)))


def compare(*sides: str | Path | Result, resume: str | Path | None = None, **options: Any) -> Result:
    """Train each side afresh on the same seeds and budget, and say which differ.

    Args:
        sides: config files, runs, models or results. With `cross=True`, one batch: each of its bodies, and the
            stock one, is then trained in each of its worlds, and the result's `cross` has the table.
        resume: a comparison to go on with, in place of `sides`.
        options: those of the command `compare`. A training option holds for every side.
    """
    from walker.config.experiments import CompareConfig
    from walker.config.settings import with_config_file
    from walker.experiments.compare import compare
    from walker.support.torch_state import standard_torch_state

    given = with_config_file(CompareConfig, options)
    with standard_torch_state():
        return Result(compare(_paths(sides), given, WarnCaller(), _text(resume)))


def load_runs(*paths: str | Path, log_dir: str | Path = "logs") -> "Runs":
    """Return a row for each run, with its settings, as `pandas.DataFrame` takes them.

    The attributes `metrics`, `ranks`, `candidates` and `generations` are tables of the same kind.

    Args:
        paths: runs, groups, or folders of them. With none, all of `log_dir`.
        log_dir: where a run's name is looked up.
    """
    from walker.runs.run_tables import load_runs

    return load_runs(_paths(paths) or [log_dir], log_dir)


def _paths(arguments: tuple[Any, ...]) -> list[str]:
    """Return the arguments as text. They may also come as one list, and a result stands for its run."""
    items = arguments[0] if len(arguments) == 1 and isinstance(arguments[0], list | tuple) else arguments
    for item in items:
        if not isinstance(item, str | Path | Result):
            raise InputError(f"expected a path or a run's name, not {type(item).__name__}")
    return [item["logs"] if isinstance(item, Result) else str(item) for item in items]
