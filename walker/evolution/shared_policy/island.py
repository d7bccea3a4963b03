"""One search with its shared policy: in this process, or as a job, in its own folders or on a copy of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.evolution.shared_policy.population import BodyPopulation
from walker.evolution.space import Space
from walker.execution.supervisor import JobContext
from walker.runs.folder import RunFolder
from walker.runs.models import Model, load_model, unpack_model
from walker.support.files import write_atomically
from walker.support.observer import Observer
from walker.training.train import train_in

Files = list[dict[str, bytes]]  # those of the log folder, and of the model folder


class IslandFolder(RunFolder):
    def finish(self, result: dict[str, Any]) -> dict[str, Any]:
        """The end of the training is not the end of the evolution, so it writes no result.json."""
        return result


class Island(NamedTuple):
    """`settings` are an evolution's, and `training` holds the options that its one training has besides."""

    settings: dict[str, Any]
    training: dict[str, Any]
    loaded: bytes | None

    def population(self, run: RunFolder) -> BodyPopulation:
        config = EvolveConfig.build(self.settings)
        return BodyPopulation(Space(config, self.start.settings if self.start else None), config, run.logs)

    @property
    def start(self) -> Model | None:
        return unpack_model(self.loaded) if self.loaded else None


def train_island(observer: Observer, run: IslandFolder, island: Island) -> dict[str, Any]:
    """It goes on from the folder's checkpoint. One that has had all its steps trains no more."""
    config = EvolveConfig.build(island.settings)
    training = config.training(
        **island.training, total_steps=config.total_steps, stop_when_solved=config.stop_when_solved
    )
    start = load_model(run.checkpoint) if run.checkpoint.exists() else island.start
    return train_in(run, training, start, observer, island.population(run))


def files_of(run: RunFolder) -> Files:
    return [
        {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        for folder in (run.logs, run.models)
    ]


def _write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content)


def write_files(run: RunFolder, files: Files) -> None:
    """The logs go first, so they are never shorter than the checkpoint says."""
    for folder, held in zip((run.logs, run.models), files, strict=True):
        _write_folder(folder, held)


def train_island_away(context: JobContext, files: Files, island: Island) -> dict[str, Any]:
    run = IslandFolder(context.folder / "logs", context.folder / "models", "train")
    write_files(run, files)
    return train_island(context, run, island) | {"files": files_of(run)}
