"""Summarises a group's runs: the rows of summary.csv, the best run, and notes on how far they can be compared."""

import filecmp
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from walker.config.course import CourseSettings
from walker.config.evolution import EvolveConfig
from walker.config.experiments import PLACEMENT, Member
from walker.config.origins import GIVEN
from walker.config.tasks import TaskSettings
from walker.config.training import TrainConfig
from walker.evaluation.judge import conditions, summarise
from walker.evaluation.wording import condition_words
from walker.experiments.members import key_without_seed, unused_path
from walker.physics.terrain import Terrain
from walker.reporting.gene_findings import pooled_findings
from walker.reporting.wording import tested_words
from walker.runs.folder import RunFolder
from walker.runs.identity import MEMBERS
from walker.runs.tables import with_settings
from walker.support.digests import digest
from walker.support.files import write_atomically
from walker.tasks.course import Course, course_with, ground_of

COLUMNS = (
    "name",
    "kind",
    "state",
    "scale_legs",
    "seed",
    "score",
    "score_low",
    "score_high",
    "score_std",
    "steps",
    "seconds",
    "error",
    "fitness",
)
OF_AN_EVOLUTION = ("baseline_score", "verdict", "answer")  # empty for a training
OF_SOME_TESTS = ("disturbances", "test_set", "mastered", "tasks")  # keys that only some results have
MOST_NAMED = 5  # runs in one sentence, or tasks in one cell
UNEQUAL_STEPS = 1.1  # equal budgets come out a little apart, because a training ends on a whole iteration


class Finished(NamedTuple):
    """A member that has a result."""

    member: Member
    config: TrainConfig
    folder: RunFolder
    result: dict[str, Any]

    @property
    def walks(self) -> bool:
        """False only if it is known not to walk. The results of earlier releases do not say."""
        return self.result.get("walks") is not False

    @property
    def has_shorter_baseline(self) -> bool:
        """Whether it is an evolution whose baseline is one of the confirmation's shorter trainings."""
        return bool(0 < (self.result.get("baseline_steps") or 0) < (self.result.get("lineage_steps") or 0))

    @property
    def world(self) -> str:
        return world_key(self.config, self.result)


def _course_key(course: Course) -> str:
    """Return a key that is equal for equal ground, physics and disturbances, whatever the legs."""
    names = CourseSettings.model_fields.keys() - {"scale_legs", "legs", "difficulty", *Terrain._fields}
    world = {name: course[name] for name in names}
    if isinstance(ground := ground_of(course), Terrain):  # the dials in force, however they were given
        world["terrain"] = ground
    return digest(world)


def tasks_key(settings: TaskSettings) -> str:
    """Return a key that is equal for the same test tasks, in any order. It is empty for a single course."""
    tasks = settings.test_tasks
    return digest({"": sorted(map(digest, tasks))}) if len(tasks) > 1 else ""


def world_key(settings: TaskSettings, result: Mapping[str, Any] | None = None) -> str:
    """Return a key that is equal for runs that are tested on the same tasks, ground, physics and disturbances.

    What they trained on does not count. An evolution's result has the physics that it found.
    """
    course = vars(settings) | (result or {}).get("physics", {})
    tested = sorted(_course_key(course_with(course, task)) for task in settings.test_tasks or [{}])
    return digest({tasks_key(settings): tested})


def world_words(settings: TaskSettings, result: Mapping[str, Any] | None = None) -> str:
    """Return the env's name, the test set, and what was changed in the ground and physics."""
    found = {"physics": result["physics"]} if result and result.get("physics") else {}
    if settings.test_tasks:
        found["test_set"] = tested_words(vars(settings))
    envs = {course_with(vars(settings), task)["env"]: None for task in settings.test_tasks or [{}]}
    return ", ".join(envs) + condition_words(conditions(settings) | found)


def differing_settings(configs: Sequence[TrainConfig]) -> list[str]:
    """Return the options whose values differ among the members.

    A member that lacks an option, as a training lacks `population`, is ignored for that option.
    """
    seen: dict[str, set[str]] = {}
    for config in configs:
        for name, value in config:
            seen.setdefault(name, set()).add(repr(value))
    return [name for name, values in seen.items() if len(values) > 1 and name not in {*PLACEMENT, "name", "seed"}]


def unread_notes(configs: Sequence[TrainConfig]) -> list[str]:
    """Return a warning for each option that has no effect.

    That is an option which no run reads, or the only difference between some runs that do not read it.
    """
    firsts: dict[str, TrainConfig] = {}
    notes: dict[str, str] = {}
    unreads = [config.unread() for config in configs]
    for config, unread in zip(configs, unreads, strict=True):
        ignored = {*unread, *PLACEMENT, "seed"}
        first = firsts.setdefault(repr([value for name, value in config if name not in ignored]), config)
        for name, needs in unread.items():
            note = f"{name} has no effect here, because it needs {needs}"
            if getattr(config, name) != getattr(first, name):
                notes[name] = f"{note}, so runs that differ only in it are the same training."
            elif config.origin(name) == GIVEN and all(name in each for each in unreads):
                notes.setdefault(name, f"{note}.")
    return list(notes.values())


def summary_row(
    member: Member, config: TrainConfig, result: Mapping[str, Any] | None, error: str | None, differing: Sequence[str]
) -> dict[str, Any]:
    """Return the member's row of summary.csv, with its values of the `differing` settings."""
    state = "finished" if result else "waiting" if error is None else "failed"
    result = result or {}
    searched = config.genes if isinstance(config, EvolveConfig) else {}
    values = config.plain() | dict.fromkeys(searched) | result.get("best_genes", {})
    if "terrain_points" in values:  # hundreds of numbers
        values["terrain_points"] = f"profile {digest({'': values['terrain_points']})}"
    if len(config.test_on or ()) > MOST_NAMED:  # a file's tasks
        values["test_on"] = tested_words(vars(config))
    row = {name: result.get(name) for name in COLUMNS}
    row |= {"name": member.name, "kind": member.kind, "state": state, "seed": config.seed, "error": error}
    row["scale_legs"] = values.get("scale_legs")
    if member.label:
        row["group"] = member.label
    row = with_settings(row, {name: values.get(name) for name in differing if name not in ("scale_legs", "genes")})
    row |= {"walks": result.get("walks"), "world": world_words(config, result)}
    return row | {name: result.get(name) for name in (*OF_AN_EVOLUTION, "mastered")}


def pooled_searches(finished: Sequence[Finished]) -> list[dict[str, Any]]:
    """Return the findings of each set of evolutions that differ only in their seed."""
    by_seed: dict[str, dict[int, RunFolder]] = {}
    for each in finished:
        if each.member.kind == "evolve":  # the same seed again is no new sample
            by_seed.setdefault(key_without_seed(each.member), {}).setdefault(each.config.seed, each.folder)
    return [pooled_findings(list(runs.values())) for runs in by_seed.values() if len(runs) > 1]


def _rivals(finished: Sequence[Finished]) -> list[list[Finished]]:
    """Return the members that have a model, in lists that share a world and a kind of fitness, in the plan's order."""
    rivals: dict[tuple[str, str], list[Finished]] = {}
    for each in finished:
        if each.folder.best_model.is_file() and each.result["fitness"] is not None:
            fitness = each.folder.code_digests().get("fitness", each.config.fitness)
            rivals.setdefault((each.world, fitness), []).append(each)
    return list(rivals.values())


def _fittest(members: Sequence[Finished]) -> Finished:
    """Return the best member by fitness. Choosing by score would bias the score that is reported for it."""
    return max(members, key=lambda each: each.result["fitness"])


def _publish(group: RunFolder, model: bytes) -> None:
    """Copy this member's model to the group's best.pt.

    If no member still has a copy of the old best.pt, that is kept under another name.
    """
    earlier = group.best_model.read_bytes() if group.best_model.is_file() else None
    copies = [*group.models.glob(f"{MEMBERS}/*/best.pt"), *group.models.glob("earlier-*.pt")]
    if earlier not in (None, model) and not any(filecmp.cmp(group.best_model, copy, False) for copy in copies):
        write_atomically(unused_path(group.models, "earlier", ".pt"), earlier or b"")
    write_atomically(group.draft("best.pt"), model)


def _notes(finished: Sequence[Finished], rivals: Sequence[Sequence[Finished]]) -> list[str]:
    """Return sentences on the runs that did not walk or kept their loaded model, and on rivals with unequal steps."""
    notes = []
    names = [each.member.name for each in finished if not each.walks]
    if names:
        listed = ", ".join(names[:MOST_NAMED]) + (" and others" if len(names) > MOST_NAMED else "")
        notes.append(f"{len(names)} of {len(finished)} runs did not learn to walk, and none is ranked: {listed}.")
    if unchanged := sum(bool(each.result.get("best_is_loaded_model")) for each in finished):
        notes.append(
            f"In {unchanged} of {len(finished)} runs no check beat the loaded model, so best.pt is that model."
        )
    if late := sum(each.result.get("ended_by") == "max_seconds" for each in finished):
        notes.append(f"max_seconds ended {late} of {len(finished)} runs before they had used all their steps.")
    if hasty := [each.member.name for each in finished if each.has_shorter_baseline]:
        notes.append(f"The baseline had fewer steps than the winner in {', '.join(hasty)}: go by the verdict.")
    for members in rivals:
        steps = [each.result["steps"] for each in members]
        if max(steps) > UNEQUAL_STEPS * min(steps):
            notes.append(
                f"Runs had from {min(steps):,} to {max(steps):,} steps, "
                "so their ranking is not a fair test of their settings."
            )
            break
    return notes


def group_result(group: RunFolder, finished: Sequence[Finished]) -> dict[str, Any]:
    """Write the group's best.pt, and return what every kind of group has in its result.

    `best_runs` has the fittest walker among each set of rivals. `best_run` is the first of them, unless the group
    spans several worlds. The model and score are those of `model_run`, which walks if any member does.
    """
    rivals = _rivals(finished)
    walkers = [[each for each in members if each.walks] for members in rivals]
    walkers = [members for members in walkers if members]
    best = [_fittest(members) for members in walkers]
    result: dict[str, Any] = summarise([]) | {"fitness": None, "physics": {}, "ground": {}}
    source = _fittest((walkers or rivals)[0]) if rivals else None
    if source:
        _publish(group, source.folder.best_model.read_bytes())
        figures = conditions(source.config) | source.result
        result = {name: figures.get(name, blank) for name, blank in result.items()}
        result |= {name: figures[name] for name in OF_SOME_TESTS if name in figures}
    has_one_world = len({each.world for each in finished}) == 1
    return result | {
        "best_run": best[0].member.name if best and has_one_world else None,
        "best_runs": [each.member.name for each in best],
        "model_run": source.member.name if source else None,
        "notes": _notes(finished, rivals),
        "steps": sum(each.result["steps"] for each in finished),
        "seconds": round(sum(each.result["seconds"] for each in finished), 3),
    }
