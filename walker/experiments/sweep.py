"""`sweep`: a training for each leg scale and seed, on equal budgets."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from walker.config.execution import PLACEMENT
from walker.config.experiments import Member, SweepConfig
from walker.errors import InputError
from walker.experiments.member_folders import finished_members, is_same_member
from walker.experiments.member_settings import default_name
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.experiments.verdicts import Trained, judge_scales
from walker.reporting.report import closing_report
from walker.reporting.sweep_plot import write_sweep_plot
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.lifecycle import changed_settings, reopen_run, saved_settings
from walker.runs.run_tables import typed_rows
from walker.support.observer import Observer
from walker.training.train import with_loaded_model

RENEWABLE = PLACEMENT | {"scale_legs", "seeds"}


def _with_loaded_model(given: Mapping[str, Any]) -> dict[str, Any]:
    scales = {name: value for name, value in given.items() if name == "scale_legs"}
    options, _ = with_loaded_model({name: value for name, value in given.items() if name not in scales})
    options.pop("scale_legs", None)  # the loaded model's own
    return options | scales


def _differences(saved: Mapping[str, Any], config: SweepConfig) -> list[str]:
    now = {name: value for name, value in config if name not in RENEWABLE}
    return changed_settings(SweepConfig, saved, now)


def _default_name(config: SweepConfig) -> str:
    """It leaves out the scales and the count of seeds, so a wider sweep reuses a narrower one.

    New options change it, so a sweep of format 1 is looked for by its settings.
    """
    for logs in list_runs(config.log_dir):
        with suppress(InputError):
            run = open_run(logs.name, logs.parent)
            is_unnamed = run.kind == "sweep" and run.name.startswith("sweep-") and len(run.name) == len("sweep-") + 8
            if is_unnamed and "given" not in origin_of(run) and not _differences(run.settings(), config):
                return run.name
    return default_name("sweep", {name: value for name, value in config.plain().items() if name not in RENEWABLE})


def _going_on(run: RunFolder, options: Mapping[str, Any], asked: SweepConfig, observer: Observer) -> SweepConfig:
    """The same sweep keeps its settings where only the tuned defaults have changed. Another one is refused."""
    saved, differences = saved_settings(SweepConfig, run), _differences(run.settings(), asked)
    by_default = SweepConfig.tuned_defaults(options).keys() - options.keys() - set(origin_of(run).get("given", ()))
    for name in differences:
        if name not in by_default:
            raise InputError(
                f"the sweep {run.name} was started with other options ({name}): give this one another --name"
            )
    if differences:
        observer.note(f"{run.name} keeps the {', '.join(differences)} that it was started with.")
    return SweepConfig.build(saved | {name: getattr(asked, name) for name in (*RENEWABLE, *options, "name")})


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
    return config.plain() | {"scale_legs": whole[: len(whole) if len(whole) <= 100 else len(config.scale_legs)]}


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
        config = config.model_copy(update={"name": config.name or _default_name(config)})
        if run := earlier_run("sweep", config.as_batch, given):
            config = _going_on(run, options, config, observer)
    members = config.members + (_earlier_members(run, config) if run else [])
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("sweep", _settings_to_save(config, members), origin_of(run) if run else {"given": list(given)}):
        group.work()
        verdicts = judge_scales(_trainings(members, group))
        write_sweep_plot(verdicts["scales"], group.run.logs / "sweep.png")
        result = group.finish(verdicts)
    closing_report(group.run, observer, *group.networks)
    return result
