"""What a group's members add up to: the rows of summary.csv, and the best of them."""

import filecmp
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from walker.config.course import CourseSettings
from walker.config.evolution import EvolveConfig
from walker.config.execution import PLACEMENT
from walker.config.experiments import Member
from walker.config.plan import digest
from walker.config.training import TrainConfig
from walker.evaluation.judge import summarise
from walker.experiments.member_folders import unused_path
from walker.physics.terrain import Terrain
from walker.runs.folder import RunFolder
from walker.runs.identity import MEMBERS
from walker.runs.tables import with_settings
from walker.support.files import write_atomically

COLUMNS = ("name", "kind", "state", "scale_legs", "seed", "score", "score_std", "steps", "seconds", "error", "fitness")


class Finished(NamedTuple):
    member: Member
    config: TrainConfig
    folder: RunFolder
    result: dict[str, Any]


def differing_settings(configs: Sequence[TrainConfig]) -> list[str]:
    """Among those that have the option: a training has no population, which is no difference."""
    seen: dict[str, set[str]] = {}
    for config in configs:
        for name, value in config:
            seen.setdefault(name, set()).add(repr(value))
    left_out = {*PLACEMENT, "name", "scale_legs", "seed", "genes"}
    return [name for name, values in seen.items() if len(values) > 1 and name not in left_out]


def summary_row(
    member: Member, config: TrainConfig, result: Mapping[str, Any] | None, error: str | None, differing: Sequence[str]
) -> dict[str, Any]:
    row = {name: (result or {}).get(name) for name in COLUMNS}
    state = "finished" if result else "waiting" if error is None else "failed"
    row |= {"name": member.name, "kind": member.kind, "state": state, "seed": config.seed, "error": error}
    searched = config.genes if isinstance(config, EvolveConfig) else {}
    values = config.plain() | dict.fromkeys(searched) | (result or {}).get("best_genes", {})
    row |= {"scale_legs": values.get("scale_legs")} | ({"group": member.label} if member.label else {})
    return with_settings(row, {name: values.get(name) for name in differing})


def course_key(config: TrainConfig, result: Mapping[str, Any] | None = None) -> str:
    """Equal for runs whose scores mean the same. An evolution may have searched its physics."""
    names = CourseSettings.model_fields.keys() - {"scale_legs", "legs", "difficulty", *Terrain._fields}
    course = {name: getattr(config, name) for name in names}
    if isinstance(config.terrain, Terrain):  # the dials in force, however they were given
        course["terrain"] = config.terrain
    return digest(course | (result or {}).get("physics", {}))


def best_members(finished: Sequence[Finished]) -> list[Finished]:
    """One for each course and kind of fitness, in the plan's order.

    It is chosen by fitness, which the test's seeds had no part in, so the choice does not flatter its score.
    """
    rivals: dict[tuple[str, str], list[Finished]] = {}
    for each in finished:
        if each.folder.best_model.is_file():
            rivals.setdefault((course_key(each.config, each.result), each.config.fitness), []).append(each)
    return [max(group, key=lambda each: each.result["fitness"]) for group in rivals.values()]


def _publish(group: RunFolder, model: bytes) -> None:
    """The group's present best.pt is kept under another name if no member still has a copy."""
    earlier = group.best_model.read_bytes() if group.best_model.is_file() else None
    copies = [*group.models.glob(f"{MEMBERS}/*/best.pt"), *group.models.glob("earlier-*.pt")]
    if earlier not in (None, model) and not any(filecmp.cmp(group.best_model, copy, False) for copy in copies):
        write_atomically(unused_path(group.models, "earlier", ".pt"), earlier or b"")
    write_atomically(group.draft("best.pt"), model)


def group_result(group: RunFolder, finished: Sequence[Finished]) -> dict[str, Any]:
    """The group's own model and score are those of the best member on the plan's first course."""
    best = best_members(finished)
    result: dict[str, Any] = summarise([]) | {"fitness": None, "physics": {}}
    if best:
        _publish(group, best[0].folder.best_model.read_bytes())
        result = {name: best[0].result.get(name, blank) for name, blank in result.items()}
    return result | {
        "best_run": best[0].member.name if best else None,
        "best_runs": [each.member.name for each in best],
        "steps": sum(each.result["steps"] for each in finished),
        "seconds": round(sum(each.result["seconds"] for each in finished), 3),
    }
