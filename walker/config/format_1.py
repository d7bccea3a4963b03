"""The tuned defaults that runs of format 1 were made with. This is a record, and never follows defaults.py.

Such a sweep saved every option alike, so only these tell which ones its user chose.
"""

from collections.abc import Mapping
from typing import Any

# Each line holds under its condition, over the lines before it.
RULES: list[tuple[dict[str, Any], dict[str, Any]]] = [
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
    """The tuned options whose saved values were not the defaults of the time."""
    facts = dict(saved) | {"hardcore": "Hardcore" in saved["env"], "gpu": saved["gpu_ids"][0] >= 0}
    defaults: dict[str, Any] = {}
    for condition, values in RULES:
        if all(facts[name] == value for name, value in condition.items()):
            defaults |= values
    between_checks = max(250_000, defaults["total_steps"] / 20)
    defaults.setdefault("step_test", max(1, round(between_checks / (saved["num_envs"] * saved["num_steps"]))))
    return {name for name, value in defaults.items() if saved[name] != value}


def implied_in_format_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    """The newer options, at the values that stand for what such a run did."""
    ramp = {"curriculum_ramp": 0.6} if saved.get("curriculum") in ("terrain", "both") else {}
    return {"upright_bonus": 0.0, "training_roughness": 1.0} | ramp
