"""The defaults that depend on the learner, the model or the course. docs/training.md says why."""

from collections.abc import Mapping
from typing import Any

from walker.envs.courses import COURSES
from walker.support.machine import usable_cores

MOST_DEFAULT_WORKERS = 8  # more of them share out the same steps, on ever staler weights
CHECKS, FEWEST_STEPS_BETWEEN_CHECKS = 20, 10_000  # in a run

COMMON = {
    "hidden_size": 64,
    "lr": 3e-3,
    "tau": 0.9,
    "entropy_coef": 0.003,
    "final_std_floor": 0.15,
    "fall_penalty": 10.0,
    "final_fall_penalty": 100.0,
    "final_effort_weight": 5.0,
    "speed_limit": 3.6,
    "stagnation_window": 200,
    "stagnation_distance": 0.5,
    "tester_episodes": 32,
    "epochs": 1,
    "minibatch_size": 512,
}
BY_LEARNER: dict[str, dict[str, Any]] = {
    "a3c": {
        "num_envs": 32, "num_steps": 16, "gamma": 0.99, "std_floor": 0.3, "effort_weight": 0.3,
        "lr": 2e-3, "total_steps": 5_000_000,
    },
    "ppo": {
        "num_envs": 128, "num_steps": 32, "gamma": 0.98, "std_floor": 0.4, "effort_weight": 0.7,
        "total_steps": 3_000_000,
    },
}  # fmt: skip
BY_MODEL: dict[str, dict[str, Any]] = {"MLP": {"stack_frames": 1}, "CONV": {"stack_frames": 4, "lr": 1e-3}}
ON_HARDCORE = {
    "hidden_size": 128, "lr": 1.5e-3, "gamma": 0.99, "tau": 0.92, "std_floor": 0.4, "final_std_floor": 0.2,
    "effort_weight": 1.0, "final_effort_weight": 2.5, "minibatch_size": 1024, "tester_episodes": 64,
    "total_steps": 40_000_000,
}  # fmt: skip
HARDCORE_WALKERS_MULTIPLE = 2
ON_BOX2D = {"num_envs": 32, "tester_episodes": 4, "total_steps": 3_000_000}
# Reasoned, not tuned on a card: about as many updates as on the CPU, each from 16 times the steps.
ON_GPU: dict[str, dict[str, Any]] = {
    "a3c": {"num_envs": 2048, "num_steps": 8, "total_steps": 100_000_000, "tester_episodes": 128, "step_test": 400},
    "ppo": {
        "num_envs": 4096, "num_steps": 16, "epochs": 2, "minibatch_size": 8192,
        "total_steps": 50_000_000, "tester_episodes": 128, "step_test": 100,
    },
}  # fmt: skip


def tuned_defaults(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """`chosen` holds every setting, with None for those that wait on this function."""
    defaults = COMMON | BY_LEARNER.get(chosen["algo"], BY_LEARNER["ppo"]) | BY_MODEL[chosen["model"]]
    if COURSES[chosen["env"]].hardcore:
        defaults |= ON_HARDCORE | {"num_envs": HARDCORE_WALKERS_MULTIPLE * defaults["num_envs"]}
    if chosen["sim"] == "box2d":
        defaults |= ON_BOX2D
    defaults |= {
        "max_episode_length": COURSES[chosen["env"]].max_steps,
        "workers": min(usable_cores(), MOST_DEFAULT_WORKERS),
    }
    total, workers, walkers, steps = (
        chosen[name] or defaults[name] for name in ("total_steps", "workers", "num_envs", "num_steps")
    )
    between_checks = max(min(total, 4 * defaults["total_steps"]) / CHECKS, FEWEST_STEPS_BETWEEN_CHECKS)
    defaults["step_test"] = max(1, round(between_checks / (workers * walkers * steps)))
    if chosen["gpu_ids"][0] >= 0:
        defaults |= ON_GPU.get(chosen["algo"], ON_GPU["ppo"]) | {"workers": len(chosen["gpu_ids"])}
    return defaults
