"""Taking hold of a run, and taking one up again, the same way for every command."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from walker.config.fields import Settings
from walker.errors import InputError, Interrupted
from walker.runs.folder import RunFolder, open_run
from walker.support.interrupts import deferred_interrupts

Config = TypeVar("Config", bound=Settings)


def resume_arguments(run: RunFolder) -> str:
    """What to type after the program's name."""
    where = run.name if os.path.normpath(run.logs) == os.path.join("logs", run.name) else str(run.logs)
    return shlex.join([*([run.kind] if run.kind != "train" else []), "--resume", where])


@contextmanager
def running(run: RunFolder) -> Iterator[None]:
    with run.held():
        try:
            with deferred_interrupts():
                yield
        except KeyboardInterrupt:
            raise Interrupted(resume_arguments(run)) from None


def _as_saved(settings: type[Settings], option: str, saved: Mapping[str, Any], given: Mapping[str, Any]) -> Any:
    """The genes were saved with the body's filled in, and without those that an option fixes."""
    value = given[option]
    if not isinstance(value, dict):
        return value
    others = {name: item for name, item in saved.items() if name not in value or name in given}
    return getattr(settings.build(others | {option: value}), option)


def reopen_run(
    settings: type[Config], kind: str, name: str, given: Mapping[str, Any], renewable: Collection[str]
) -> tuple[RunFolder, Config, bool]:
    """The run, its saved settings under those given anew, and whether any of them has changed."""
    run = open_run(name, given.get("log_dir", "logs"), given.get("model_dir"))
    if run.kind != kind:
        raise InputError(f"{run.name} was made by {run.kind}; resume it with: {resume_arguments(run)}")
    if not run.models.is_dir():  # or it would seem never to have saved, and start again over its own logs
        raise InputError(f"cannot resume {run.name}: {run.models} is missing; if it has moved, give --model_dir")
    saved = settings.read_values(run.settings(), f"{run.logs / 'config.toml'}: ")
    given = {option: _as_saved(settings, option, saved, given) for option in given}
    changed = [option for option, value in given.items() if saved.get(option) != value and option != "name"]
    for option in changed:
        if option not in renewable:
            raise InputError(f"a resumed run keeps its {option}; to change that, start a new run with --load")
    return run, settings.build(saved | given), bool(set(changed) - {"log_dir", "model_dir", "workers"})
