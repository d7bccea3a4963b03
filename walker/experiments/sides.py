"""What each side of a comparison stands for: the options of one training."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.toml import with_config_file
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.experiments.member_settings import code_in
from walker.runs.folder import RunFolder, is_run, open_run
from walker.runs.models import load_model
from walker.support.files import expanded

LABEL_LETTERS = 40
FILES_OF_A_RUN = ("config.toml", "best.pt", "last.pt")


def labelled(sources: Sequence[str]) -> dict[str, str]:
    """By a short name of each one's own, which can be part of a folder's."""
    labels: dict[str, str] = {}
    for source in sources:
        path = expanded(source).absolute()
        stem = path.parent.name if path.name in FILES_OF_A_RUN else path.stem if path.is_file() else path.name
        stem = "".join(letter if letter.isprintable() and letter != "\\" else "_" for letter in stem)
        stem = stem.lstrip(".")[:LABEL_LETTERS] or "side"
        names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
        labels[next(name for name in names if name.lower() not in map(str.lower, labels))] = source
    return labels


def _of_model(source: str, roots: Mapping[str, str], given: Mapping[str, Any]) -> dict[str, Any]:
    """Opening a model runs no code, so any that it names must be given again."""
    saved = load_model(source, roots["model_dir"], roots["log_dir"]).settings
    options = TrainConfig.read_values({name: saved[name] for name in saved if name in TrainConfig.model_fields})
    for name in code_in(options).keys() - given.keys():
        raise InputError(f"{source} was trained with its own {name}: name its run, or give --{name}")
    return options


def _of_winner(run: RunFolder, roots: Mapping[str, str], given: Mapping[str, Any]) -> dict[str, Any]:
    """Its budget is all the steps that went into the winner's weights, unless the evolution names one."""
    result = run.last_result()
    if result is None:
        raise InputError(f"the evolution {run.name} has no winner yet")
    if "winner_settings" in result:
        return TrainConfig.read_values(result["winner_settings"], f"{run.logs / 'result.json'}: ")
    return _of_model(str(run.best_model), roots, given) | {"total_steps": result["lineage_steps"]}


def settings_of(source: str, roots: Mapping[str, str], given: Mapping[str, Any]) -> dict[str, Any]:
    """From a config file, a training, an evolution's winner, or a model."""
    path = expanded(source)
    if path.suffix != ".pt" and path.is_file():
        return with_config_file(TrainConfig, {"config": source})
    if not is_run(expanded(roots["log_dir"]) / source) and not is_run(path):
        if path.suffix == ".toml":
            raise InputError(f"cannot read {source}: there is no such file")
        return _of_model(source, roots, given)
    run = open_run(source, roots["log_dir"], given.get("model_dir"))
    if run.kind == "evolve":
        return _of_winner(run, roots, given)
    if run.kind != "train":
        raise InputError(f"{run.name} was made by {run.kind}: name one of its runs, in {run.logs / 'runs'}")
    return TrainConfig.read_values(run.settings(), f"{run.logs / 'config.toml'}: ")
