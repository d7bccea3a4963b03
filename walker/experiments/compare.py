"""`compare`: each side is trained afresh, on the same seeds and budget, and the verdict is over those trainings."""

from collections.abc import Mapping, Sequence
from typing import Any

from walker.config.course import CourseSettings, course_of
from walker.config.execution import PLACEMENT
from walker.config.experiments import MOST_MEMBERS, CompareConfig, Member
from walker.config.plan import spelt_out
from walker.config.roots import roots_in
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.evaluation.statistics import compare_groups
from walker.experiments.member_folders import OPTIONS_FILE, finished_members, is_same_member
from walker.experiments.member_settings import code_in, default_name
from walker.experiments.run_group import RunGroup, earlier_run, origin_of
from walker.experiments.sides import labelled, settings_of
from walker.experiments.summary import course_key
from walker.reporting.report import closing_report
from walker.runs.folder import RunFolder
from walker.runs.lifecycle import cannot_resume, is_same_setting, reopen_run
from walker.support.files import write_atomically
from walker.support.observer import Observer

Sides = dict[str, dict[str, Any]]  # by label, every option of a training but its seed and where it runs
RENEWABLE = PLACEMENT | {"seeds"}
# A side's own are dropped. These would give it a start, or make its budget depend on its luck or on the machine.
UNEQUAL = ("load", "max_seconds", "stop_when_solved")
PER_MEMBER = {*PLACEMENT, "name", "seed"}
# Every side gets the same count of checks too, for the best of more checks is better by chance alone.
NOT_A_SIDES_OWN = {*PER_MEMBER, *UNEQUAL, "step_test", "logger"}


def _overridden(own: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """As with a loaded model, a new course drops the old one's dials."""
    return {name: own[name] for name in own if name not in CourseSettings.model_fields} | course_of(own, shared)


def _equalised(sides: Sides, config: CompareConfig, given: Mapping[str, Any], observer: Observer) -> Sides:
    """Each gets the largest budget and the longest test among them, unless these are given."""
    placed = {"workers": 1, "gpu_ids": config.gpu_ids[:1]}
    shared = {name: given[name] for name in given if name in TrainConfig.model_fields and name not in PER_MEMBER}

    def built(label: str, options: dict[str, Any]) -> dict[str, Any]:
        try:
            return TrainConfig.build(options | placed).plain()
        except InputError as error:
            raise InputError(f"{label}: {error}") from None

    sides = {label: _overridden(own, shared) for label, own in sides.items()}
    budgets = {label: built(label, options)["total_steps"] for label, options in sides.items()}
    episodes = max(options.get("test_episodes", 0) for options in sides.values()) or config.test_episodes
    equal = {"total_steps": max(budgets.values()), "test_episodes": episodes}
    if len(set(budgets.values())) > 1:
        observer.note(f"The budgets differ, so each gets the largest, {equal['total_steps']:,} steps.")
    spelt = {label: built(label, options | equal) for label, options in sides.items()}
    return {label: {name: spelt[label][name] for name in spelt[label] if name not in PER_MEMBER} for label in sides}


def _read_sides(sources: Sequence[str], config: CompareConfig, given: Mapping[str, Any], observer: Observer) -> Sides:
    if len(sources) < 2:
        raise InputError("compare needs at least two config files or runs, or --resume RUN")
    if len(sources) * config.seeds > MOST_MEMBERS:
        raise InputError(f"that makes more than {MOST_MEMBERS:,} runs")
    for name in UNEQUAL:
        if given.get(name):
            raise InputError(f"compare trains afresh for equal steps, so it takes no --{name}")
    if given.get("test_episodes") == 0:
        raise InputError("compare needs scores: test_episodes must be at least 1")
    sides = {}
    for label, source in labelled(sources).items():
        own = settings_of(source, roots_in(given), given)
        if "load" in own:
            observer.note(f"{label} started from {own['load']}; here it is trained from scratch.")
        sides[label] = {name: value for name, value in own.items() if name not in NOT_A_SIDES_OWN}
    return _equalised(sides, config, given, observer)


def _saved_sides(run: RunFolder, given: Mapping[str, Any]) -> Sides:
    """With the user's code as it is given again: a Python object was not saved."""
    if not isinstance(saved := origin_of(run).get("sides"), dict):
        raise cannot_resume(run, f"{run.logs / OPTIONS_FILE} is missing")
    sides = {label: TrainConfig.read_values(options) for label, options in saved.items()}
    for options in sides.values():
        options |= {name: code for name, code in code_in(given).items() if is_same_setting(options.get(name), code)}
    return sides


def _check_same(run: RunFolder, sides: Sides, seed: int) -> None:
    saved = origin_of(run).get("sides", sides)
    is_same = saved.keys() == sides.keys() and run.settings().get("seed", seed) == seed
    pairs = ((Member(label, "train", saved[label]), Member(label, "train", sides[label])) for label in sides)
    if not is_same or not all(
        is_same_member(*pair, spelt_out=True) and pair[0].options.keys() <= pair[1].options.keys() for pair in pairs
    ):
        raise InputError(
            f"the comparison {run.name} was started with other sides or options: continue it with --resume, "
            "or give this one another --name"
        )


def _members(sides: Sides, config: CompareConfig, run: RunFolder | None) -> list[Member]:
    """Seed by seed, so that every side has as many trainings at any time. Seeds that are finished stay in."""
    done = [member.options.get("seed", 0) for member in finished_members(run)] if run else []
    seeds = range(config.seed, max(config.seed_range[-1], *done, 0) + 1)
    return [
        Member(f"{label}-seed{seed}", "train", options | {"seed": seed}, label)
        for seed in seeds
        for label, options in sides.items()
    ]


def _findings(sides: Sides, members: Sequence[Member], group: RunGroup) -> dict[str, Any]:
    finished = group.finished()
    found = compare_groups({label: [each.result for each in finished if each.member.label == label] for label in sides})
    if len({course_key(each.config) for each in finished}) > 1:
        found["verdict"] += " The sides walk different courses or physics, so these are scores on different tasks."
    seeds = sorted({member.options["seed"] for member in members})
    return found | {"total_steps": members[0].options["total_steps"], "seeds": seeds}


def compare(
    sources: Sequence[str], given: Mapping[str, Any], observer: Observer, resume: str | None = None
) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    run: RunFolder | None
    if resume is not None:
        if sources:
            raise InputError("a resumed comparison keeps its sides: give --resume RUN alone")
        run, config, _ = reopen_run(CompareConfig, "compare", resume, given, RENEWABLE)
        sides, chosen = _saved_sides(run, given), set(run.settings())
    else:
        config, chosen = CompareConfig.build(given), set(given)
        sides = _read_sides(sources, config, given, observer)
        flat = {f"{label} {name}": value for label, options in sides.items() for name, value in options.items()}
        config = config.model_copy(update={"name": config.name or default_name("compare", flat | {"": config.seed})})
        if run := earlier_run("compare", config.as_batch, given):
            _check_same(run, sides, config.seed)
    members = _members(sides, config, run)
    settings = {name: value for name, value in config.plain().items() if name in {*chosen, *RENEWABLE, "name", "seed"}}
    group = RunGroup(config.as_batch, run, members, observer)
    with group.opened("compare", settings, {"sides": sides}):
        write_atomically(group.run.logs / "plan.toml", spelt_out(members))
        group.work()
        result = group.finish(_findings(sides, members, group))
    closing_report(group.run, observer, *group.networks)
    return result
