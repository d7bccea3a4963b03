"""The commands that pages print. Each is whole, and runs as it stands in the folder where the page was written."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from walker.config.course import CourseSettings
from walker.reporting.answer import WINNER_FILE
from walker.reporting.records import entries_of
from walker.runs.folder import RunFolder, open_run
from walker.runs.lifecycle import as_argument, resume_arguments
from walker.support.program import command
from walker.support.user_code import OBJECT
from walker.tasks.course import GROUND_OPTIONS, Values, options_for


class Command(NamedTuple):
    """A line to type into a shell."""

    line: str


def _is_python_object(setting: object) -> bool:
    """Return whether a setting was handed over as an object, which no command line can give again."""
    return isinstance(setting, str) and setting.startswith(f"{OBJECT}:")


def _model_dir_option(run: RunFolder) -> list[str]:
    """Return the option that leads to the run's models, if they are not where it left them."""
    has_moved = open_run(run.logs.absolute()).models.resolve() != run.models.resolve()
    return ["--model_dir", as_argument(run.models.parent)] if has_moved else []


def model_command(verb: str, run: RunFolder, model: Path, *options: str) -> Command | None:
    """Return the command `verb` for one of the run's model files, or None if no command could open that model."""
    network = run.settings().get("network")
    if not model.is_file() or _is_python_object(network):
        return None
    own_network = ["--network", network] if network else []
    return Command(command(f"{verb} {as_argument(model)} {shlex.join([*own_network, *options])}"))


def playground_command(run: RunFolder, *models: Path) -> dict[str, Command | None]:
    """Return the command that writes a playground of these models, under its purpose. It takes no user's network."""
    arguments = " ".join(as_argument(model) for model in models if model.is_file())
    if not arguments or run.settings().get("network"):
        return {}
    purpose = "To shove it and change its world, live in a web page"
    return {purpose: Command(command(f"play {arguments} --page playground.html"))}


def task_options(course: CourseSettings, task: Values) -> list[str]:
    """Return the options that make `play` walk a task, with a model that was saved with this course."""
    changed = options_for(task, vars(course))
    # These options replace others of the saved course, which must then be given again.
    if changed.keys() & {"env", "difficulty"}:
        changed = {name: getattr(course, name) for name in ("env", *GROUND_OPTIONS)} | changed
    if "legs" in changed:
        changed = {"scale_legs": course.scale_legs} | changed
    given = {name: np.atleast_1d(value).tolist() for name, value in changed.items() if value is not None}
    return [word for name, values in given.items() for word in (f"--{name}", *map(str, values))]


def resume_command(run: RunFolder, *options: str) -> Command | None:
    """Return the command that goes on with the run, or None if only Python can."""
    if any(map(_is_python_object, run.settings().values())):
        return None
    return Command(command(" ".join([resume_arguments(run), *_model_dir_option(run), *options])))


def report_command(runs: Sequence[RunFolder], *options: str) -> Command:
    """Return the command that writes the page of these runs."""
    folders = [as_argument(run.logs) for run in runs]
    return Command(command(" ".join(["report", *folders, *_model_dir_option(runs[0]), shlex.join(options)])))


def plot_command(runs: Sequence[RunFolder], *options: str) -> Command:
    """Return the command that saves a figure of these runs."""
    return Command(command(" ".join(["plot", *(as_argument(run.logs) for run in runs), shlex.join(options)])))


def filming_command(runs: Sequence[RunFolder]) -> Command | None:
    """Return the command that writes the page with the runs' own network, or None if they name none."""
    networks = (entry.run.settings().get("network") for entry in entries_of(runs))
    network = next((each for each in networks if each and not _is_python_object(each)), None)
    return report_command(runs, "--network", network) if network else None


def winner_command(run: RunFolder) -> Command | None:
    """Return the command that trains with the settings of an evolution's winner, or None if none would run."""
    path = run.logs / WINNER_FILE
    if not path.is_file() or any(map(_is_python_object, run.settings().values())):
        return None
    return Command(command(f"train --config {as_argument(path)}"))
