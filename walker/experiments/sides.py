"""Turns each side of a comparison into the settings of one training, with the same budget and test as the others."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from walker.config.course import CourseSettings, course_of
from walker.config.experiments import PLACEMENT, CompareConfig
from walker.config.origins import CHOSEN, LOADED
from walker.config.settings import roots_in, with_config_file
from walker.config.tasks import TaskSettings
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evolution.stages import result_with_winner
from walker.runs.folder import RunFolder, find_run, open_run
from walker.runs.lifecycle import saved_settings
from walker.runs.migrations import current_tasks, current_winner_settings
from walker.runs.models import load_model
from walker.support.files import expanded
from walker.support.observer import Observer
from walker.support.user_code import code_in

Sides = dict[str, dict[str, Any]]  # by label, every option of a training but its seed and where it runs
LABEL_LETTERS = 40
FILES_OF_A_RUN = ("config.toml", "best.pt", "last.pt")
# These are dropped from a side's own options. They would give it a head start, or make its budget depend on its luck or
# on the machine.
UNEQUAL = ("load", "max_seconds", "stop_when_solved")
# With one of these for every side, the defaults that a run had would be those of another training.
CHOOSING_DEFAULTS = {"preset", "algo", "model", "sim", *TaskSettings.model_fields}
PER_MEMBER = {*PLACEMENT, "name", "seed"}
# Every side gets the same count of checks too, because the best of more checks is better by chance alone.
NOT_A_SIDES_OWN = {*PER_MEMBER, *UNEQUAL, "step_test", "logger"}


def unused_label(stem: str, taken: Collection[str]) -> str:
    """Return the stem, numbered if need be. Labels name folders, so they must differ in more than case."""
    lowered = {label.lower() for label in taken}
    labels = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(label for label in labels if label.lower() not in lowered)


def _stem(source: str) -> str:
    """Return a short name for a file or a run, which can be part of a folder's."""
    path = expanded(source).absolute()
    stem = path.stem if path.is_file() else path.name
    if path.name in FILES_OF_A_RUN:
        stem = path.parent.name
    stem = "".join(letter if letter.isprintable() and letter != "\\" else "_" for letter in stem)
    return stem.lstrip(".")[:LABEL_LETTERS] or "side"


def check_code_unedited(run: RunFolder, options: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Raise InputError if a run's code has been edited, because a new training would then not represent that run."""
    for name in run.edited_code({name: value for name, value in options.items() if name not in given}):
        raise InputError(
            f"{options[name]} has been edited since {run.name} used it: undo the edit, or give --{name} for every side"
        )


def _model_settings(source: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's training settings. Opening a model runs no code, so any that it names must be given again."""
    saved = current_tasks(load_model(source, **roots_in(given)).settings)
    options = TrainConfig.read_values({name: saved[name] for name in saved if name in TrainConfig.model_fields})
    for name in code_in(options).keys() - given.keys():
        raise InputError(f"{source} was trained with its own {name}: name its run, or give --{name}")
    return options


def winner_settings(run: RunFolder, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that train an evolution's winner."""
    result = result_with_winner(run)
    if result is None:
        raise InputError(f"the evolution {run.name} has no winner yet")
    saved = current_winner_settings(result, lambda: _model_settings(str(run.best_model), given))
    return TrainConfig.read_values(saved, f"{run.logs / 'result.json'}: ")


def _settings_of(source: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of a config file, a training, an evolution's winner, or a model."""
    path = expanded(source)
    if path.suffix != ".pt" and path.is_file():
        return with_config_file(TrainConfig, {"config": source})
    log_dir = roots_in(given)["log_dir"]
    if find_run(source, log_dir) is None:
        if path.suffix == ".toml":
            raise InputError(f"cannot read {source}: there is no such file")
        return _model_settings(source, given)
    run = open_run(source, log_dir, given.get("model_dir"))
    if run.kind == "evolve":
        options = winner_settings(run, given)
    elif run.kind == "train":
        saved = saved_settings(TrainConfig, run)
        keeps_defaults = CHOOSING_DEFAULTS.isdisjoint(given)
        kept = [name for name in saved.plain() if keeps_defaults or saved.origin(name) in (*CHOSEN, LOADED)]
        options = {name: getattr(saved, name) for name in kept}
    else:
        raise InputError(f"{run.name} was made by {run.kind}: name one of its runs, in {run.logs / 'runs'}")
    check_code_unedited(run, options, given)
    return options


def read_sides(sources: Sequence[str], given: Mapping[str, Any], observer: Observer) -> Sides:
    """Return each source's own options, under a label of its own."""
    if len(sources) < 2:
        raise InputError("compare needs at least two config files or runs, a batch with --cross, or --resume RUN")
    sides: Sides = {}
    for source in sources:
        label = unused_label(_stem(source), sides)
        sides[label] = _settings_of(source, given)
        if "load" in sides[label]:
            observer.note(f"{label} started from {sides[label]['load']}; here it is trained from scratch.")
    return sides


def for_every_side(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the user's options that replace each side's own."""
    return {name: value for name, value in given.items() if name in TrainConfig.model_fields and name not in PER_MEMBER}


def on_equal_terms(
    sides: Sides, config: CompareConfig, given: Mapping[str, Any], observer: Observer
) -> dict[str, TrainConfig]:
    """Return each side's training, with the largest budget and the longest test among them."""

    def with_given(own: Mapping[str, Any]) -> dict[str, Any]:
        # As with a loaded model, a new course drops the old one's dials.
        kept = {name: own[name] for name in own if name not in {*NOT_A_SIDES_OWN, *CourseSettings.model_fields}}
        if "final_effort_weight" in given:
            kept.pop("cap_effort", None)
        return kept | course_of(dict(own), for_every_side(given))

    def training(label: str, options: dict[str, Any]) -> TrainConfig:
        try:
            return TrainConfig.build(options | {"workers": 1, "gpu_ids": config.gpu_ids[:1]})
        except InputError as error:
            raise InputError(f"{label}: {error}") from None

    sides = {label: with_given(own) for label, own in sides.items()}
    alone = [training(label, options) for label, options in sides.items()]
    budgets = {each.total_steps for each in alone}
    if len(budgets) > 1:
        observer.note(f"The budgets differ, so each gets the largest, {max(budgets):,} steps.")
    episodes = max(options.get("test_episodes", 0) for options in sides.values())
    episodes = episodes or max(config.test_episodes, *(each.test_episodes for each in alone))  # it plays every task
    equal = {"total_steps": max(budgets), "test_episodes": episodes}
    return {label: training(label, options | equal) for label, options in sides.items()}
