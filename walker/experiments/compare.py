"""`compare`: trains each side from scratch, on the same seeds and budget, and tests which side scores more."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.experiments import MOST_MEMBERS, CompareConfig, Member
from walker.config.origins import ORIGINS, origins_table
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evaluation.looks import count_look
from walker.evaluation.statistics import compare_groups
from walker.experiments.cross import cross_sides, judge_cross
from walker.experiments.members import OPTIONS_FILE, default_name, finished_members, is_same_member
from walker.experiments.plan import spelt_out
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.experiments.sides import PER_MEMBER, UNEQUAL, Sides, for_every_side, on_equal_terms, read_sides
from walker.experiments.summary import Finished, differing_settings, tasks_key
from walker.reporting.plots import write_cross_plot
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, changed_settings, is_same_setting, reopen_run
from walker.runs.migrations import current_side, current_tasks
from walker.support.files import write_atomically
from walker.support.observer import Observer
from walker.support.user_code import code_in

APART = "Sides with different test sets are not compared. To test them all on the same tasks, give --test_on."


def _new_origin(
    sources: Sequence[str], config: CompareConfig, given: Mapping[str, Any], observer: Observer
) -> dict[str, Any]:
    """Return what a comparison is made from: its `sides`, their settings' `origins`, and a `cross` table's layout."""
    for name in UNEQUAL:
        if given.get(name):
            raise InputError(f"compare trains afresh for equal steps, so it takes no --{name}")
    if given.get("test_episodes") == 0:
        raise InputError("compare needs scores: test_episodes must be at least 1")
    layout = None
    if config.cross:
        sides, layout = cross_sides(sources, given, observer)
    else:
        sides = read_sides(sources, given, observer)
    trainings = on_equal_terms(sides, config, given, observer)
    sides = {
        label: {name: value for name, value in each.plain().items() if name not in PER_MEMBER}
        for label, each in trainings.items()
    }
    origins = {label: {name: each.origin(name) for name in sides[label]} for label, each in trainings.items()}
    return {"sides": sides, "origins": origins, "cross": layout}


def _training(options: Mapping[str, Any], origins: Mapping[str, str]) -> TrainConfig:
    """Return a side's training on one worker, with nothing worked out again."""
    values, origins = current_side(options, origins)
    return TrainConfig.restore(values | {"workers": 1, ORIGINS: origins_table(values, origins)})


def _saved_origin(run: RunFolder, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the saved origin, with the user's code where it is given again. Any other change is refused."""
    origin = origin_of(run)
    if not isinstance(origin.get("sides"), dict):
        raise cannot_resume(run, f"{run.logs / OPTIONS_FILE} is missing")
    sides = {label: TrainConfig.read_values(current_tasks(options)) for label, options in origin["sides"].items()}
    for options in sides.values():
        for name in changed_settings(_training(options, {}), for_every_side(given)):
            raise InputError(f"a resumed comparison keeps its {name}; to change that, start a new one")
        options |= {name: code for name, code in code_in(given).items() if is_same_setting(options.get(name), code)}
    return origin | {"sides": sides}


def _is_same_side(saved: dict[str, Any], now: dict[str, Any]) -> bool:
    """Return whether a side is unchanged. Options that are off, such as `reward`, are not saved, and so count too."""
    optional = {name for name, field in TrainConfig.model_fields.items() if field.default is None}
    optional = {name for name in optional - {"preset"} if not TrainConfig.option_of(name).is_tuned}
    if optional & (saved.keys() ^ now.keys()):
        return False
    return is_same_member(Member("", "train", saved), Member("", "train", now), spelt_out=True)


def _check_same(run: RunFolder, sides: Sides, seed: int) -> None:
    """Raise InputError unless the run was started with these sides, and from this seed."""
    saved = origin_of(run).get("sides", sides)
    is_same = saved.keys() == sides.keys() and run.settings().get("seed", seed) == seed
    if not is_same or not all(_is_same_side(saved[label], sides[label]) for label in sides):
        raise InputError(
            f"the comparison {run.name} was started with other sides or options: continue it with --resume, "
            "or give this one another --name"
        )


def _default_name(sides: Sides, config: CompareConfig) -> str:
    options = {f"{label} {name}": value for label, side in sides.items() for name, value in side.items()}
    return default_name("cross" if config.cross else "compare", options | {"": config.seed}, dict(config))


def _members(origin: Mapping[str, Any], config: CompareConfig, run: RunFolder | None) -> list[Member]:
    """Return the trainings to run, seed by seed, so that all sides advance evenly.

    Trainings that have finished are included even if their seeds are no longer asked for.
    """
    sides = origin["sides"]
    done = [member.options.get("seed", 0) for member in finished_members(run)] if run else []
    seeds = range(config.seed, max([config.seed_range[-1], *done]) + 1)
    if len(sides) * len(seeds) > MOST_MEMBERS:
        raise InputError(f"that makes more than {MOST_MEMBERS:,} runs")
    trainings = {label: _training(sides[label], origin.get("origins", {}).get(label, {})) for label in sides}
    return [
        Member(
            f"{label}-seed{seed}",
            "train",
            options | {"seed": seed},
            label,
            settings=trainings[label].renewed({"seed": seed}),
        )
        for seed in seeds
        for label, options in sides.items()
    ]


def _rival_sides(members: Sequence[Member]) -> list[list[str]]:
    """Return the sides' labels, in lists that share a test set."""
    settings = {str(member.label): member.settings for member in members if member.settings}
    rivals: dict[str, list[str]] = {}
    for label, training in settings.items():
        rivals.setdefault(tasks_key(training), []).append(label)
    return list(rivals.values())


def _compare_rivals(
    results: Mapping[str, list[dict[str, Any]]], rivals: Sequence[Sequence[str]], look: int
) -> dict[str, Any]:
    """Return what `compare_groups` does, but compare only the sides that share a test set."""
    parts = [compare_groups({label: results[label] for label in labels}, look) for labels in rivals]
    rows = {row["name"]: row for part in parts for row in part["groups"]}
    verdicts = [*(part["verdict"] for part in parts), APART if len(rivals) > 1 else ""]
    return {
        "groups": [rows[label] for label in results],
        "differences": [gap for part in parts for gap in part["differences"]],
        "verdict": " ".join(filter(None, verdicts)),
    }


def _judge_sides(
    results: Mapping[str, list[dict[str, Any]]],
    finished: Sequence[Finished],
    rivals: Sequence[Sequence[str]],
    look: int,
) -> dict[str, Any]:
    """Compare the sides, and return the findings. The verdict warns of anything that limits the comparison."""
    found = _compare_rivals(results, rivals, look)
    configs = [each.config for each in finished]
    differing = [
        name
        for name in differing_settings(configs)
        if name != "preset" and not all(name in config.unread() for config in configs)
    ]
    if any(len({each.world for each in finished if each.member.label in labels}) > 1 for labels in rivals):
        found["verdict"] += (
            " The sides walk different courses, physics or disturbances, so these are scores on different tasks."
        )
    if len(differing) > 1:
        found["verdict"] += (
            f" The sides differ in {len(differing)} settings ({', '.join(differing)}), "
            "so this cannot tell which of them matters."
        )
    return found | {"differing": differing}


def _findings(group: RunGroup, origin: Mapping[str, Any], rivals: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Judge the finished trainings, and write a cross table's own files."""
    finished = group.finished()
    results: dict[str, list[dict[str, Any]]] = {label: [] for label in origin["sides"]}
    for each in finished:
        results[str(each.member.label)].append(each.result)
    for member in group.failed():
        results[str(member.label)].append({"episode_scores": []})
    look, looks = count_look(results, group.earlier_looks())
    if not origin.get("cross"):
        return _judge_sides(results, finished, rivals, look) | {"looks": looks}
    found = judge_cross(origin["cross"], results, look)
    group.write_table("cross.csv", found["cross"]["cells"])
    write_cross_plot(found["cross"], group.run.logs / "cross.png")
    return found | {"looks": looks}


def compare(
    sources: Sequence[str], given: Mapping[str, Any], observer: Observer, resume: str | None = None
) -> dict[str, Any]:
    """Run a comparison, or go on with one, and return its result.

    Args:
        sources: config files, runs or models; or, with the option `cross`, one batch.
        given: the options that the user chose, each already read by its kind.
        observer: is told of notes and progress.
        resume: the comparison to go on with, in place of `sources`.
    """
    run: RunFolder | None
    if resume is not None:
        if sources:
            raise InputError("a resumed comparison keeps its sides: give --resume RUN alone")
        own = {name: value for name, value in given.items() if name not in for_every_side(given)}
        run, config, _ = reopen_run(CompareConfig, "compare", resume, own)
        origin = _saved_origin(run, given)
    else:
        config = CompareConfig.build(given)
        origin = _new_origin(sources, config, given, observer)
        config = config.renewed({"name": config.name or _default_name(origin["sides"], config)})
        run = earlier_run("compare", config.as_batch, given)
        if run:
            _check_same(run, origin["sides"], config.seed)
    members = _members(origin, config, run)
    seeds = sorted({member.options["seed"] for member in members})
    budget = {"total_steps": members[0].options["total_steps"], "seeds": seeds}
    rivals = _rival_sides(members)
    if len(rivals) > 1 and not origin.get("cross"):
        observer.note(f"Warning: {APART}")
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("compare", config, origin):
        write_atomically(group.run.logs / "plan.toml", spelt_out(members))
        group.work()
        result = group.finish(_findings(group, origin, rivals) | budget)
    closing_report(group.run, observer, *group.networks)
    return result
