"""`sweep`: a training for each leg scale and seed, on equal budgets."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from walker.config.execution import PLACEMENT
from walker.config.experiments import MOST_SCALES, Member, SweepConfig
from walker.config.format_1 import chosen_in_format_1
from walker.errors import InputError
from walker.experiments.member_folders import finished_members, is_same_member
from walker.experiments.member_settings import default_name
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.experiments.verdicts import Trained, judge_scales
from walker.reporting.plots import write_sweep_plot
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.lifecycle import changed_settings, reopen_run, saved_settings
from walker.runs.run_tables import typed_rows
from walker.support.observer import Observer
from walker.training.train import with_loaded_model

RENEWABLE = PLACEMENT | {"scale_legs", "seeds"}
DEFAULT_NAME = re.compile("sweep-[0-9a-f]{8}")


def _with_loaded_model(given: Mapping[str, Any]) -> dict[str, Any]:
    scales = {name: value for name, value in given.items() if name == "scale_legs"}
    options, _ = with_loaded_model({name: value for name, value in given.items() if name not in scales})
    options.pop("scale_legs", None)  # the loaded model's own
    return options | scales


def _differences(run: RunFolder, options: Mapping[str, Any], asked: SweepConfig) -> tuple[list[str], list[str]]:
    """Between the run's settings and those asked for: those that a user chose, and defaults that were retuned."""
    saved, given = saved_settings(SweepConfig, run), origin_of(run).get("given")
    if given is None:
        given = chosen_in_format_1(SweepConfig.build(saved).plain())
    by_default = SweepConfig.tuned_defaults(options).keys() - {*options, *given}
    changed = changed_settings(SweepConfig, saved, {name: value for name, value in asked if name not in RENEWABLE})
    return [name for name in changed if name not in by_default], [name for name in changed if name in by_default]


def _default_name(options: Mapping[str, Any], config: SweepConfig) -> str:
    """It leaves out the scales and the count of seeds, so a wider sweep reuses a narrower one.

    New options and defaults have changed it since format 1, so a sweep of that format is looked for by its settings.
    """
    for logs in list_runs(config.log_dir):
        with suppress(InputError):
            run = open_run(logs.name, logs.parent)
            is_format_1 = run.kind == "sweep" and "given" not in origin_of(run)
            if is_format_1 and DEFAULT_NAME.fullmatch(run.name) and not _differences(run, options, config)[0]:
                return run.name
    return default_name("sweep", {name: value for name, value in config.plain().items() if name not in RENEWABLE})


def _going_on(run: RunFolder, options: Mapping[str, Any], asked: SweepConfig, observer: Observer) -> SweepConfig:
    """The same sweep keeps its settings where only the tuned defaults have changed. Another one is refused."""
    chosen, retuned = _differences(run, options, asked)
    if chosen:
        raise InputError(
            f"the sweep {run.name} was started with other options ({', '.join(chosen)}): give this one another --name"
        )
    if retuned:
        observer.note(f"{run.name} keeps the {', '.join(retuned)} that it was started with.")
    renewed = {name: getattr(asked, name) for name in (*RENEWABLE, *options, "name")}
    return SweepConfig.build(saved_settings(SweepConfig, run) | renewed)


def _earlier_members(run: RunFolder, config: SweepConfig) -> list[Member]:
    """Finished trainings of this sweep at scales or seeds that are no longer asked for. They stay in its results."""
    asked, found = {member.name for member in config.members}, []
    for saved in finished_members(run):
        member = config.member(saved.options.get("scale_legs", 0), saved.options.get("seed", 0))
        if member.name == saved.name and member.name not in asked and is_same_member(saved, member, spelt_out=True):
            found.append(member)
    return found


def _settings_to_save(config: SweepConfig, members: Sequence[Member]) -> dict[str, Any]:
    """With the earlier scales too, where they have all the seeds, so that resuming it adds no training."""
    names, scales = {member.name for member in members}, dict.fromkeys(each.options["scale_legs"] for each in members)
    whole = [scale for scale in scales if all(config.member(scale, seed).name in names for seed in config.seed_range)]
    return config.plain() | {"scale_legs": whole[:MOST_SCALES]}


def _trainings(members: Sequence[Member], group: RunGroup) -> dict[float, list[Trained]]:
    scales = sorted({member.options["scale_legs"] for member in members})
    trainings: dict[float, list[Trained]] = {scale: [] for scale in scales}
    for member, _, folder, result in group.finished():
        if result["score"] is not None:
            rows = typed_rows(folder.logs / "metrics.csv")
            checks = [(row["steps"], row["fitness"]) for row in rows if row.get("fitness") is not None]
            trainings[member.options["scale_legs"]].append(Trained(result["score"], checks))
    return trainings


def sweep(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    run: RunFolder | None
    if resume is not None:
        run, config, _ = reopen_run(SweepConfig, "sweep", resume, given, RENEWABLE)
    else:
        options = _with_loaded_model(given)
        config = SweepConfig.build(options)
        config = config.model_copy(update={"name": config.name or _default_name(options, config)})
        if run := earlier_run("sweep", config.as_batch, given):
            config = _going_on(run, options, config, observer)
    origin = origin_of(run) if run else {"given": list(given)}
    config = config.chosen_by_user(origin.get("given", SweepConfig.model_fields))
    members = config.members + (_earlier_members(run, config) if run else [])
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("sweep", _settings_to_save(config, members), origin):
        group.work()
        verdicts = judge_scales(_trainings(members, group))
        write_sweep_plot(verdicts["scales"], group.run.logs / "sweep.png")
        result = group.finish(verdicts)
    closing_report(group.run, observer, *group.networks)
    return result
