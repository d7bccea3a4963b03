"""A training of a run group, as a worker does it: in its own folders, or on another machine on a copy of them."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from walker.config.training import TrainConfig
from walker.execution.supervisor import JobContext
from walker.runs.folder import REOPENED, RunFolder
from walker.runs.identity import MODELS_FILE, RUN_FILE
from walker.runs.models import unpack_model
from walker.support.files import write_atomically
from walker.support.observer import Progress
from walker.training.resume import checkpoint_of
from walker.training.train import train_in

PROBE_SECONDS = 2.0
NOT_SENT = {RUN_FILE, MODELS_FILE, "config.toml", "options.json", "result.json", ".lock", REOPENED}
FOLDER_KEYS = ("kind", "name", "logs", "model", "format_version")  # in a result


class RunArchive(NamedTuple):
    """A run's files by their relative paths, and its result if it has finished."""

    logs: dict[str, bytes]
    models: dict[str, bytes]
    result: dict[str, Any] | None


def pack_run(run: RunFolder) -> RunArchive:
    def files(folder: Path) -> dict[str, bytes]:
        paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in NOT_SENT)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    return RunArchive(files(run.logs), files(run.models), run.result())


def unpack_run(run_archive: RunArchive, run: RunFolder) -> None:
    for pending in run.logs.glob("*.pending"):  # it was sent, and comes back as a part of its table
        pending.unlink()
    for folder, files in ((run.logs, run_archive.logs), (run.models, run_archive.models)):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            is_model = folder == run.models and name == "best.pt"
            write_atomically(run.draft(name) if is_model else folder / name, content)
    if run_archive.result is not None:
        run.finish({name: value for name, value in run_archive.result.items() if name not in FOLDER_KEYS})


def train_in_place(context: JobContext, run: RunFolder, settings: dict[str, Any], model: bytes | None) -> bool:
    """It goes on from the run's checkpoint, so a retry loses only the last few seconds."""
    config = TrainConfig.build(settings)
    with run.held():
        start = checkpoint_of(run, config) or (unpack_model(model, config.network) if model else None)
        run.reopen(settings)
        train_in(run, config, start, context)
    return True


def train_on_copy(
    context: JobContext, name: str, run_archive: RunArchive, settings: dict[str, Any], model: bytes | None
) -> RunArchive:
    run = RunFolder(context.folder / "logs" / name, context.folder / "models" / name, "train")
    unpack_run(run_archive, run)
    train_in_place(context, run, settings, model)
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


def probe_seconds(context: JobContext, settings: dict[str, Any]) -> float:
    """How long this training would take on this worker, going by its first moments."""
    config = TrainConfig.build(settings | {"test_episodes": 0, "logger": "console"})
    try:
        result = train_in(RunFolder(context.folder, context.folder, "train"), config, None, _Probe(context.folder))
    except _Estimated as estimate:
        return float(estimate.args[0])
    return float(result["seconds"])
