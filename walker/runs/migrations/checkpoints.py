"""The checkpoints of older trainings and evolutions, and their journals."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.physics.body import STOCK_BODY
from walker.runs.migrations.settings import current_tasks
from walker.runs.migrations.simulator import current_bodies, current_simulator

# A training's checkpoint


def current_progress(saved: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `progress` of a training's last.pt, which has these `settings`."""
    if "counters" not in saved["shared"]:
        saved = _progress_from_format_1(saved)
    if "pace" not in saved:
        saved = _progress_from_format_2(saved, settings.get("curriculum"))
    if "pool" in saved["shared"]:  # a shared policy's, whose rows end with a context
        context_size = np.shape(saved["worker"]["pool"]["contexts"])[1]
        saved = saved | {"shared": saved["shared"] | {"pool": current_bodies(saved["shared"]["pool"], context_size)}}
    collector = saved["worker"]["collector"]
    collector = collector | {"simulator": current_simulator(collector["simulator"], len(collector["frames"]))}
    collector = {"survey": np.zeros((len(collector["frames"]), 0))} | collector
    tasks = _current_tasks_state(saved["worker"]["tasks"], current_tasks(settings))
    return saved | {"worker": saved["worker"] | {"collector": collector, "tasks": tasks}}


def _current_tasks_state(saved: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the state of a worker's curriculum. Before format 4, `terrain` kept a size for each kind of obstacle.

    Its teacher now remembers episodes, and starts with none. Obstacles that were full-grown stay so.
    """
    old = saved.get("curriculum", {})
    if settings.get("curriculum") != "terrain" or "stump" not in old:
        return saved
    rung = min(old[kind] for kind in ("stump", "stairs", "pit"))
    no_positions = np.zeros((0, 1 + len(settings.get("vary") or ())))
    teacher = {"positions": no_positions, "covered": np.zeros(0), "drawn": no_positions}
    return saved | {"curriculum": {"teacher": teacher, "covered": float(rung == 1), "rung": rung}}


def _progress_from_format_2(saved: dict[str, Any], curriculum: object) -> dict[str, Any]:
    """Return a training's progress of format 2, with the pace and counters that it lacks.

    Its schedules ran from the first step, and only the legs curriculum grew a body.
    """
    new_counters = {"metres": 0.0, "effort": 0.0, "grass_failures": 0.0}
    counters = [new_counters | dict(each) for each in saved["shared"]["counters"]]
    steps = sum(each["steps"] for each in counters)
    growth = 1.0
    origin = np.zeros_like(STOCK_BODY.measurements)
    if curriculum in ("legs", "both"):
        growth = saved["worker"]["tasks"]["curriculum"]["legs"]
        origin = STOCK_BODY.measurements
    shared = saved["shared"] | {"counters": counters, "pace": [growth, 0, steps, False, np.inf, *origin]}
    watch = {"seen": [steps, 0.0, 0.0, 0.0], "recent": [0.0] * 4}
    return saved | {"shared": shared, "worker": saved["worker"] | {"growth": growth}, "pace": watch}


def _progress_from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    shared, worker, best = saved["shared"], saved["worker"], saved["tester"]["best"]
    levels = dict(zip(("legs", "stump", "stairs", "pit"), shared["levels"].tolist(), strict=True))
    added = {"marks": [worker["logged"]], "tasks": {"curriculum": levels}, "algorithm": None}
    return saved | {
        "shared": shared | {"counters": shared["tallies"]},
        "worker": worker | added,
        "tester": saved["tester"] | {"best": best and best | {"mean_return": best["fitness"]}},
        "metrics": {"seconds": saved["reporter"]["seconds"], "marks": [saved["reporter"]["reported"]]},
    }


# An evolution's checkpoint

# Settings of a job that an older release chose in another way, or that a resume may change.
NOT_IN_AN_OLDER_MODEL = {"seed", "step_test", "workers", "gpu_ids", "log_dir", "model_dir"}


def current_evolution(saved: dict[str, Any]) -> dict[str, Any]:
    """Return a search's checkpoint."""
    saved = _evolution_from_format_2(saved)
    evaluator = saved.get("evaluator", {})
    if "pool" in evaluator:  # a shared policy's
        saved = saved | {"evaluator": evaluator | {"pool": current_bodies(evaluator["pool"])}}
    return saved


def _evolution_from_format_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Return a search's checkpoint in the layout of format 3. Before that, each mode of evolution had its own."""
    if "standing" in saved:  # format 1, whose candidates end at `stopped`, and whose fitness is a return
        state = {"prune_threshold" if name == "bar" else name: value for name, value in saved["standing"].items()}
        ranked = [[*each, 0.0, 0.0, 0.0, 0.0, each[2]] for each in saved["ranked"]]
        saved = saved | {"state": state, "breeder": {"ranked": ranked, "strategy": saved["strategy"]}}
    if "breeder" not in saved:
        return saved
    if "state" in saved:  # separate trainings
        evaluator = saved["state"] | {"sizes": saved["sizes"]}
        search = {"generations": evaluator.pop("generation"), "children": None}
    else:  # a shared policy
        evaluator = {name: saved[name] for name in ("pool", "chosen", "settling", "stage")}
        search = {"generations": saved["generation"], "children": saved["children"]}
    genes, strategy, population = saved.get("identity") or saved["space"]
    identity = [genes, strategy.rpartition(":")[2], population]  # it held the path of a user's strategy
    return search | dict(saved["breeder"]) | {"identity": identity, "evaluator": evaluator}


def seed_of_begun_generation(digests: Collection[str | None], seed: int, generation: int) -> int | None:
    """Return the seed that bred a generation, if an older release began it: one that saved no digests of its jobs."""
    return int(np.random.SeedSequence([seed, 0, generation]).generate_state(1)[0]) if None in digests else None


def is_job_of_an_older_entry(
    training: TrainConfig | None, has_failed: bool, of_its_model: Callable[[], Mapping[str, Any]]
) -> bool:
    """Return whether a journal's entry that has no digest is that of the job which has this `training`.

    Only the settings of its model can say otherwise, and a test or a failure left no model.
    """
    if training is None or has_failed:
        return True
    wanted, trained = training.plain(), of_its_model()
    return all(trained.get(name, wanted[name]) == wanted[name] for name in wanted.keys() - NOT_IN_AN_OLDER_MODEL)


def current_outcome(saved: dict[str, Any]) -> dict[str, Any]:
    """Return a job's outcome in an evolution's journal."""
    return {name: value for name, value in saved.items() if name != "batch_fitnesses"}


def current_user_strategy(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the snapshot of a user's strategy: its `state`, as `user_state.state_of` gives it, and `kept`."""
    if "own" in saved:  # format 2
        return {"state": _retagged(saved["own"]), "kept": saved["kept"]}
    return saved


def _retagged(value: Any) -> Any:
    """Return a strategy's state with today's type tags. Format 2 began each sequence with the name of its type."""
    if isinstance(value, dict):
        return {key: _retagged(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_retagged(item) for item in value[1:]]
    return items if value[0] == "list" else {f"<{value[0]}>": items}
