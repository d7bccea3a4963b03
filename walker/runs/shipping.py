"""Lets a job work on a run: in the run's own folders, or on another machine on a copy that is sent back.

future = executor.submit(*job_on(run, executor.shares_disk, train, settings))  # train(context, run, settings)
value = bring_back(run, future.result().value)
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from walker.runs.folder import CODE_FILE, REOPENED, RunFolder
from walker.runs.identity import MODELS_FILE, RUN_FILE
from walker.support.files import write_atomically

# These describe the folders where they stand. A result travels as a value, for `finish` to write.
NOT_SENT = {RUN_FILE, MODELS_FILE, CODE_FILE, "config.toml", "options.json", "result.json", ".lock", REOPENED}
FOLDER_KEYS = ("kind", "name", "logs", "model", "format_version")  # in a result


class PackedRun(NamedTuple):
    """A run's files by their relative paths, and its result if it has finished."""

    logs: dict[str, bytes]
    models: dict[str, bytes]
    result: dict[str, Any] | None


class _Returned(NamedTuple):
    value: Any
    packed: PackedRun


def _files_in(folder: Path) -> dict[str, bytes]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and path.name not in NOT_SENT)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def pack_run(run: RunFolder) -> PackedRun:
    return PackedRun(_files_in(run.logs), _files_in(run.models), run.result())


def unpack_run(packed: PackedRun, run: RunFolder) -> None:
    """Write the files into a run's folders. The logs go first, so they are never shorter than the checkpoint says."""
    for pending in run.logs.glob("*.pending"):  # it was sent, and comes back as a part of its table
        pending.unlink()
    for folder, files in ((run.logs, packed.logs), (run.models, packed.models)):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = run.draft(name) if name == "best.pt" else folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    if packed.result is not None:
        run.finish({name: value for name, value in packed.result.items() if name not in FOLDER_KEYS})


def _work_on_copy(
    context: Any, run: RunFolder, packed: PackedRun, function: Callable[..., Any], *arguments: Any
) -> _Returned:
    name = run.logs.name
    copy = replace(run, logs=context.folder / "logs" / name, models=context.folder / "models" / name)
    unpack_run(packed, copy)
    value = function(context, copy, *arguments)
    return _Returned(value, pack_run(copy))


def job_on(run: RunFolder, shares_disk: bool, function: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """Return what to submit to an executor, so that a worker calls `function(context, run, *arguments)`."""
    if shares_disk:
        return function, run, *arguments
    return _work_on_copy, run, pack_run(run), function, *arguments


def bring_back(run: RunFolder, value: Any) -> Any:
    """Return what the job's function returned. If it worked on a copy, its files are first written into `run`."""
    if not isinstance(value, _Returned):
        return value
    unpack_run(value.packed, run)
    return value.value
