"""Locks, interrupts and resumes a run, in the same way for every command."""

import json
import os
import shlex
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from walker.config.origins import ORIGINS
from walker.config.settings import Settings
from walker.errors import InputError, Interrupted, RunError
from walker.runs.folder import RunFolder, open_run
from walker.runs.identity import check_owner
from walker.runs.migrations import current_config
from walker.runs.tables import Mark, content_at
from walker.support.interrupts import deferred_interrupts
from walker.support.program import command
from walker.support.toml import read_toml
from walker.support.user_code import OBJECT, UserCode, code_in

Config = TypeVar("Config", bound=Settings)


def _plainly_a_path(path: str | Path) -> str:
    """Return the path in a form that cannot be taken for an option, or for the name of a run in another folder."""
    return os.path.join(".", path) if str(path).startswith("-") or len(Path(path).parts) == 1 else str(path)


def resume_arguments(run: RunFolder) -> str:
    """Return what to type after the program's name to resume the run."""
    where = run.name if os.path.normpath(run.logs) == os.path.join("logs", run.name) else _plainly_a_path(run.logs)
    resume = [f"--resume={where}"] if where.startswith("-") else ["--resume", where]
    return shlex.join([*([run.kind] if run.kind != "train" else []), *resume])


def as_argument(path: str | Path) -> str:
    """Return the path as it should stand in a printed command."""
    return shlex.quote(_plainly_a_path(path))


def cannot_resume(run: RunFolder, cause: str) -> InputError:
    """Return the error that refuses a resume, with advice on what can still be saved."""
    models = [run.best_model, *([run.checkpoint] if run.kind == "train" else [])]
    sound = [path for path in models if path.is_file() and zipfile.is_zipfile(path)]
    advice = f"start a new run from its model with --load {as_argument(sound[0])}" if sound else "start a new run"
    return InputError(f"cannot resume {run.name}: {cause}. Nothing was changed. Put the file back, or {advice}")


@contextmanager
def refusing(run: RunFolder) -> Iterator[None]:
    """Turn an InputError about a file into a refusal to resume, which says what can still be saved."""
    try:
        yield
    except InputError as error:
        raise cannot_resume(run, str(error)) from None


def check_sizes(run: RunFolder, sizes: Mapping[str, Mark]) -> None:
    """Raise InputError unless each table still holds what it did at the checkpoint, because there would be a gap.

    A text log may have lost its end, since nothing is worked out from it.
    """
    for name, mark in sizes.items():
        if name.endswith(".log"):
            continue
        try:
            with refusing(run):
                content_at(run.logs / name, mark)
        except OSError as error:
            raise cannot_resume(run, f"{run.logs / name} cannot be read ({error.strerror})") from None


@contextmanager
def resumable(run: RunFolder) -> Iterator[None]:
    """Make an interrupt wait for a moment at which the run can save, and then say how to go on."""
    try:
        with deferred_interrupts():
            yield
    except KeyboardInterrupt:
        raise Interrupted(resume_arguments(run)) from None


@contextmanager
def under_way() -> Iterator[None]:
    """Turn an InputError into a RunError.

    An InputError promises that no file has changed, and once a run is under way that is no longer true.
    """
    try:
        yield
    except InputError as error:
        raise RunError(str(error)) from None


@contextmanager
def running(run: RunFolder) -> Iterator[None]:
    """Lock the run against other writers, and defer interrupts until it can save."""
    with run.held(), resumable(run):
        yield


def is_same_setting(saved: Any, given: Any) -> bool:
    """Return whether the `given` value counts as the same as the `saved` one.

    The user's code may be given again if it is a copy of the saved code. It may also be given again if the saved code
    cannot be loaded, because it was an object or its file has moved. `RunFolder.edited_code` tells whether its content
    has changed.
    """
    if isinstance(given, UserCode) and isinstance(saved, str) and saved.endswith(f":{given.name}"):
        place = saved.rpartition(":")[0]
        if place == OBJECT or (place.endswith(".py") and not os.path.exists(place)):
            return True
        if saved != given and UserCode(saved).digest == given.digest:
            return True
    return bool(json.loads(json.dumps(saved)) == json.loads(json.dumps(given)))


def changed_settings(saved: Settings, given: Mapping[str, Any]) -> list[str]:
    """Return the given options that differ from the saved ones."""
    genes = getattr(saved, "genes", {})
    return [
        name
        for name, value in given.items()
        if name != "name" and (name in genes or not is_same_setting(getattr(saved, name), saved.as_saved(name, value)))
    ]


def saved_settings(settings: type[Config], run: RunFolder) -> Config:
    """Return the settings that the run saved. Raise InputError if they cannot be trusted."""
    path = run.logs / "config.toml"
    with refusing(run):
        saved = current_config(read_toml(path), run.logs)
        if "model_dir" not in saved.get(ORIGINS, {}):  # every command saves this last
            raise InputError(f"{path} is cut short")
        return settings.restore(saved, f"{path}: ")


def reopen_run(
    settings: type[Config], kind: str, name: str, given: Mapping[str, Any]
) -> tuple[RunFolder, Config, set[str]]:
    """Open a run to resume it. Return the run, its settings, and the names of the settings that have changed.

    The settings are the saved ones, overridden by any that are given now. The run must have been made by the command
    `kind`. The time limit of an earlier call is dropped.
    """
    run = open_run(name, given.get("log_dir", "logs"), given.get("model_dir"))
    if run.kind != kind:
        raise InputError(f"{run.name} was made by {run.kind}; resume it with: {command(resume_arguments(run))}")
    check_owner(run.logs, run.models)
    saved = saved_settings(settings, run)
    changed = changed_settings(saved, given)
    for option in changed:
        if option not in settings.renewable():
            load = " with --load" if "load" in settings.model_fields else ""
            raise InputError(f"a resumed run keeps its {option}; to change that, start a new run{load}")
    renewed = {option: given[option] for option in changed} | code_in(given)
    if "max_seconds" in settings.renewable():
        renewed["max_seconds"] = given.get("max_seconds")
    config = saved.renewed(renewed)
    config.check()
    return run, config, set(changed) - {"log_dir", "model_dir", "workers", "max_seconds"}
