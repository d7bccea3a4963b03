"""A training of a sweep or a batch, as a worker does it: in its own folders, or far away on a copy of them."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from walker.config.training import TrainConfig
from walker.execution.supervisor import JobContext
from walker.runs.folder import RunFolder
from walker.runs.models import unpack_model
from walker.support.files import write_atomically
from walker.support.observer import Progress
from walker.training.train import resume_point, train_in

PROBE_SECONDS = 2.0
STAYS_HOME = {"run.json", "config.toml", "options.json", "result.json", ".lock"}
OF_THE_FOLDER = ("kind", "name", "logs", "model", "format_version")  # in a result


class RunArchive(NamedTuple):
    """A run's files by their relative paths, and its result if it has finished."""

    logs: dict[str, bytes]
    models: dict[str, bytes]
    result: dict[str, Any] | None


def pack_run(run: RunFolder) -> RunArchive:
    def files(folder: Path) -> dict[str, bytes]:
        paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in STAYS_HOME)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    return RunArchive(files(run.logs), files(run.models), run.result())


def unpack_run(run_archive: RunArchive, run: RunFolder) -> None:
    for folder, files in ((run.logs, run_archive.logs), (run.models, run_archive.models)):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, content)
    if run_archive.result is not None:
        run.finish({name: value for name, value in run_archive.result.items() if name not in OF_THE_FOLDER})


def train_here(context: JobContext, run: RunFolder, settings: dict[str, Any], model: bytes | None) -> bool:
    """It goes on from the run's checkpoint, so a retry loses only the last few seconds."""
    config = TrainConfig.build(settings)
    with run.held():
        start = resume_point(run, config) if run.checkpoint.exists() else unpack_model(model) if model else None
        train_in(run, config, start, context)
    return True


def train_away(
    context: JobContext, name: str, run_archive: RunArchive, settings: dict[str, Any], model: bytes | None
) -> RunArchive:
    run = RunFolder(context.folder / "logs" / name, context.folder / "models" / name, "train")
    unpack_run(run_archive, run)
    train_here(context, run, settings, model)
    return pack_run(run)


class _Estimated(Exception):
    """Ends a probe, with the seconds that its whole training would take."""


class _Probe(JobContext):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._first: tuple[float, float] | None = None

    def progress(self, progress: Progress) -> None:
        super().progress(progress)
        now = time.monotonic()
        began, done_then = self._first = self._first or (now, progress.done)  # past the cost of warming up
        if progress.done > done_then and (now - began > PROBE_SECONDS or progress.done >= 1):
            raise _Estimated((now - began) / (progress.done - done_then))


def estimate_seconds(context: JobContext, settings: dict[str, Any]) -> float:
    """How long this training would take on this worker, going by its first moments."""
    config = TrainConfig.build(settings | {"test_episodes": 0, "logger": "console"})
    try:
        result = train_in(RunFolder(context.folder, context.folder, "train"), config, None, _Probe(context.folder))
    except _Estimated as estimate:
        return float(estimate.args[0])
    return float(result["seconds"])
