"""What a saved training can go on from. Nothing here changes a file."""

from collections.abc import Mapping
from typing import Any

from walker.config.training import NETWORK_SHAPE, TrainConfig
from walker.errors import InputError
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, check_sizes
from walker.runs.models import Model, load_model, with_network
from walker.support.files import grown_size

BUDGETS = {"total_steps", "max_seconds", "stop_when_solved"}


def checkpoint_of(run: RunFolder, config: TrainConfig) -> Model | None:
    """None for a run that ended before its first save, and so may start again."""
    if not run.checkpoint.exists():
        if any(map(grown_size, (run.best_model, run.logs / "result.json", run.logs / "metrics.csv"))):
            raise cannot_resume(run, f"{run.checkpoint} is missing")
        return None
    try:
        checkpoint = load_model(run.checkpoint)
    except InputError as error:
        raise cannot_resume(run, str(error)) from None
    if checkpoint.progress is None:
        raise cannot_resume(run, f"{run.checkpoint} holds a model, but nothing to resume from")
    for name in NETWORK_SHAPE:
        if name != "network" and checkpoint.settings[name] != getattr(config, name):
            raise cannot_resume(run, f"{run.logs / 'config.toml'} has another {name} than {run.checkpoint}")
    check_sizes(run, checkpoint.progress["sizes"])
    return with_network(checkpoint, config.network)


def finished_model(run: RunFolder, config: TrainConfig, given: Mapping[str, Any]) -> Model | None:
    """best.pt, if this resume has no training to do: the steps are spent, or it asks only for another test."""
    result, only_tests = run.result(), "test_episodes" in given and not given.keys() & BUDGETS
    if result is None or not (only_tests or result["steps"] >= config.total_steps):
        return None
    try:
        return load_model(run.best_model, network=config.network)
    except InputError:  # the checkpoint holds what is needed to write it again
        return None
