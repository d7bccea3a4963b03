"""Brings what older releases saved up to date. The rest of the package reads only today's format.

Each `current_` function takes a saved value of any format, and returns it in today's. The numbers here are a record
of the past, so they never follow today's defaults.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from walker.physics.body import STOCK_BODY, STOCK_PHYSICS
from walker.physics.constants import FRICTION
from walker.physics.snapshot import FIELDS, by_lane
from walker.physics.state import PHYSICS

# Settings

# What was in force for a model or run whose settings do not say.
UNSTATED = {"hidden_layers": 2, "dead_zone": 0.0, "network": None, **STOCK_PHYSICS._asdict()}

# The tuned defaults of format 1. Each line holds under its condition, over the lines before it.
DEFAULTS_OF_FORMAT_1: list[tuple[dict[str, Any], dict[str, Any]]] = [
    ({}, {
        "stack_frames": 1, "hidden_size": 64, "lr": 2e-3, "gamma": 0.99, "tau": 0.9, "entropy_coef": 0.003,
        "num_steps": 16, "num_envs": 32, "epochs": 1, "minibatch_size": 512, "std_floor": 0.3, "final_std_floor": 0.15,
        "fall_penalty": 10, "final_fall_penalty": 100, "effort_weight": 0.3, "final_effort_weight": 5,
        "speed_limit": 3.6, "max_episode_length": 1600, "stagnation_window": 200, "stagnation_distance": 0.5,
        "total_steps": 5e6, "tester_episodes": 32,
    }),
    ({"algo": "ppo"}, {
        "lr": 3e-3, "gamma": 0.98, "num_steps": 32, "num_envs": 128, "std_floor": 0.4, "effort_weight": 0.7,
        "total_steps": 3e6,
    }),
    ({"model": "CONV"}, {"stack_frames": 4, "lr": 1e-3}),
    ({"hardcore": True}, {
        "hidden_size": 128, "lr": 1.5e-3, "gamma": 0.99, "tau": 0.92, "num_envs": 64, "minibatch_size": 1024,
        "std_floor": 0.4, "final_std_floor": 0.2, "effort_weight": 1, "final_effort_weight": 2.5,
        "max_episode_length": 2000, "total_steps": 4e7, "tester_episodes": 64,
    }),
    ({"hardcore": True, "algo": "ppo"}, {"num_envs": 256}),
    ({"sim": "box2d"}, {"num_envs": 32, "total_steps": 3e6, "tester_episodes": 4}),
    ({"gpu": True}, {"num_steps": 8, "num_envs": 2048, "total_steps": 1e8, "step_test": 400, "tester_episodes": 128}),
    ({"gpu": True, "algo": "ppo"}, {
        "num_steps": 16, "num_envs": 4096, "epochs": 2, "minibatch_size": 8192, "total_steps": 5e7, "step_test": 100,
    }),
]  # fmt: skip


def chosen_in_format_1(saved: Mapping[str, Any]) -> set[str]:
    """Return the tuned options that the user of a sweep chose. Format 1 saved them just as it saved the defaults."""
    facts = dict(saved) | {"hardcore": "Hardcore" in saved["env"], "gpu": saved["gpu_ids"][0] >= 0}
    defaults: dict[str, Any] = {}
    for condition, values in DEFAULTS_OF_FORMAT_1:
        if all(facts[name] == value for name, value in condition.items()):
            defaults |= values
    between_checks = max(250_000, defaults["total_steps"] / 20)
    defaults.setdefault("step_test", max(1, round(between_checks / (saved["num_envs"] * saved["num_steps"]))))
    return {name for name, value in defaults.items() if saved[name] != value}


def current_settings(saved: Mapping[str, Any], kind: str, version: int) -> dict[str, Any]:
    """Return a run's config.toml with the newer options added, at the values that stand for what the run did."""
    implied: dict[str, Any] = {}
    if kind in ("train", "evolve") and "dead_zone" not in saved.get("genes", {}):
        implied["dead_zone"] = UNSTATED["dead_zone"]
    if version == 1 and kind in ("train", "evolve"):
        implied |= {"upright_bonus": 0.0, "training_roughness": 1.0}
        if saved.get("curriculum") in ("terrain", "both"):
            implied["curriculum_ramp"] = 0.6
    return implied | dict(saved)


# A training's checkpoint


def current_progress(saved: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `progress` of a training's last.pt, which has these `settings`."""
    if "counters" not in saved["shared"]:
        saved = _progress_from_format_1(saved)
    if "pace" not in saved:
        saved = _progress_from_format_2(saved, settings.get("curriculum"))
    return saved


def _progress_from_format_2(saved: dict[str, Any], curriculum: object) -> dict[str, Any]:
    """Return a training's progress of format 2, with the pace and counters that it lacks.

    Its schedules ran from the first step, and only the legs curriculum grew a body.
    """
    new_counters = {"metres": 0.0, "effort": 0.0, "grass_failures": 0.0}
    counters = [new_counters | dict(each) for each in saved["shared"]["counters"]]
    steps = sum(each["steps"] for each in counters)
    growth = 1.0
    origin = np.zeros_like(np.asarray(STOCK_BODY))
    if curriculum in ("legs", "both"):
        growth = saved["worker"]["tasks"]["curriculum"]["legs"]
        origin = np.asarray(STOCK_BODY)
    shared = saved["shared"] | {"counters": counters, "pace": [growth, 0, steps, False, np.inf, *origin]}
    watch = {"seen": [steps, 0.0, 0.0, 0.0], "recent": [0.0] * 4}
    return saved | {"shared": shared, "worker": saved["worker"] | {"growth": growth}, "pace": watch}


def _progress_from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    shared, worker, best = saved["shared"], saved["worker"], saved["tester"]["best"]
    levels = dict(zip(("legs", "stump", "stairs", "pit"), shared["levels"].tolist(), strict=True))
    collector = worker["collector"]
    collector = collector | {"simulator": current_simulator(collector["simulator"], len(collector["frames"]))}
    added = {"collector": collector, "marks": [worker["logged"]], "tasks": {"curriculum": levels}, "algorithm": None}
    return saved | {
        "shared": shared | {"counters": shared["tallies"]},
        "worker": worker | added,
        "tester": saved["tester"] | {"best": best and best | {"mean_return": best["fitness"]}},
        "metrics": {"seconds": saved["reporter"]["seconds"], "marks": [saved["reporter"]["reported"]]},
    }


# The simulator's state


def _record_1(names: str, **others: Any) -> np.dtype[np.void]:
    fields = [(name, np.float32, (32,)) for name in names.split()]
    return np.dtype(fields + [(name, *layout) for name, layout in others.items()])


def _block_1() -> np.dtype[np.void]:
    """Return the layout, under today's names, of the blocks of 32 lanes whose bytes format 1 saved."""

    def scratch(count: int) -> tuple[Any, ...]:
        return np.float32, (count, 32)

    def table(width: int) -> tuple[Any, ...]:
        return np.float32, (32, width)

    point = _record_1("feature anchor_x anchor_y local_x local_y warm_start_normal warm_start_tangent", _=scratch(6))
    contact = _record_1("piece on_leg face_x face_y paired", _=scratch(6), points=(point, (2,)))
    body = _record_1(
        "x y angle vx vy angular_velocity inv_mass inv_inertia half_width half_length "
        "from_x from_y from_angle grounded contact_count may_strike",
        contacts=(contact, (8,)),
    )
    joint = _record_1(
        "anchor_x anchor_y parent_arm_x parent_arm_y child_arm_x child_arm_y pin_xx pin_xy pin_yy "
        "pin_impulse_x pin_impulse_y motor_speed motor_cap motor_mass motor_impulse "
        "limit_side limit_floor limit_ceiling limit_mass limit_drag_x limit_drag_y limit_impulse"
    )
    tables = dict.fromkeys(["height", "zone", "box", "box_left", "box_right", "box_bottom", "box_top"], table(208))
    return _record_1(
        "hull_gap",
        bodies=(body, (5,)),
        joints=(joint, (4,)),
        former=scratch(56),
        episode=(_record_1("status steps total effort last_x last_tilt milestone waited"),),
        rules=(_record_1("max_steps stagnation_window stagnation_distance"),),
        action=scratch(4),
        report=scratch(32),
        body=table(8),
        terrain=table(8),
        rng=([("key", np.int64, (32, 2)), ("counter", np.int64, (32,))],),
        ground=(_record_1("has_boxes", **tables),),
    )


def current_simulator(saved: dict[str, Any], count: int) -> dict[str, Any]:
    """Return the snapshot of a simulator of `count` walkers. Format 1 knew only stock physics, and no levels."""
    if "blocks" not in saved:
        return saved
    raw, layout = np.asarray(saved["blocks"]), _block_1()
    if len(raw) != -(-count // 32) * layout.itemsize:
        return {}
    added = {f"physics.{name}": np.ones(count) for name in PHYSICS.names or ()}
    added["bodies.friction"] = np.full((count, 5), FRICTION)
    walkers = {name: np.concatenate(by_lane(raw.view(layout), name))[:count] for name in FIELDS if name not in added}
    added["body"] = np.hstack([walkers["body"], np.tile(STOCK_PHYSICS, (count, 1))])
    added["terrain"] = np.hstack([walkers["terrain"], np.zeros((count, 1))])
    return {"walkers": walkers | added}


# An evolution's checkpoint


def current_evolution(saved: dict[str, Any]) -> dict[str, Any]:
    """Return a search's checkpoint. Before format 3, each mode of evolution had a layout of its own."""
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


def breeding_seed_before_format_3(seed: int, generation: int) -> int:
    """Return the seed that bred a generation which an older release has begun to evaluate."""
    return int(np.random.SeedSequence([seed, 0, generation]).generate_state(1)[0])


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
