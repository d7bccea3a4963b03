"""The defaults that depend on the learner, the model, the course or the body. docs/training.md gives the reasons."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

from walker.envs.courses import COURSES
from walker.physics.body import STOCK_BODY, Body, Physics
from walker.support.machine import usable_cores


class LongSearch(NamedTuple):
    """The defaults that replace the usual ones in a long search by a shared policy."""

    for_all: Mapping[str, Any] = {}  # its confirmation's short trainings too
    for_long: Mapping[str, Any] = {}  # these suit only a training of LONG_SEARCH_STEPS or more

    def for_training(self, steps: int) -> dict[str, Any]:
        return {**self.for_all, **(self.for_long if steps >= LONG_SEARCH_STEPS else {})}


MOST_DEFAULT_WORKERS = 8  # more of them share out the same steps, on ever staler weights

COMMON: dict[str, Any] = {
    "hidden_size": 64,
    "hidden_layers": 2,
    "dead_zone": 0.0,
    "optimizer": "Muon",
    "gamma": 0.985,
    "tau": 0.9,
    "std_floor": 0.35,
    "final_std_floor": 0.03,
    "fall_penalty": 10.0,
    "final_fall_penalty": 400.0,
    "effort_weight": 1.5,
    "final_effort_weight": 15.0,
    "speed_limit": 4.0,
    "upright_bonus": 0.0,
    "training_roughness": 1.5,
    "curriculum": "body",
    "stagnation_window": 200,
    "stagnation_distance": 0.5,
    "tester_episodes": 32,
    "epochs": 1,
    "minibatch_size": 512,
}
BY_LEARNER: dict[str, dict[str, Any]] = {
    "a3c": {
        "num_envs": 32, "num_steps": 16, "lr": 3.5e-3, "entropy_coef": 0.001, "final_std_floor": 0.05,
        "total_steps": 4_000_000,
    },
    "ppo": {
        "num_envs": 64, "num_steps": 32, "lr": 5e-3, "entropy_coef": 0.003, "speed_limit": 4.2,
        "total_steps": 8_000_000,
    },
}  # fmt: skip
BY_MODEL: dict[str, dict[str, Any]] = {"MLP": {"stack_frames": 1}, "CONV": {"stack_frames": 4, "lr": 2e-3}}
ON_HARDCORE = {
    "hidden_layers": 3, "hidden_size": 96, "lr": 2e-3, "gamma": 0.99, "tau": 0.92, "std_floor": 0.4,
    "final_std_floor": 0.2, "effort_weight": 1.0, "final_effort_weight": 3.5, "minibatch_size": 1024,
    "tester_episodes": 64, "entropy_coef": 0.003, "final_fall_penalty": 150.0, "speed_limit": 3.6,
    "training_roughness": 1.0, "stagnation_window": 80, "total_steps": 40_000_000,
}  # fmt: skip
HARDCORE_WALKERS_MULTIPLE = 2
ON_TRAIL = {"total_steps": 12_000_000, "tester_episodes": 32}
# Many levels hold an obstacle that no walker can pass. Falls must be cheap, or it learns to wait in front of them all.
ON_LEVELS = {
    "hidden_size": 128, "tau": 0.95, "std_floor": 0.5, "final_std_floor": 0.12, "effort_weight": 0.3,
    "final_effort_weight": 2.0, "fall_penalty": 5.0, "final_fall_penalty": 70.0, "speed_limit": 4.5,
    "minibatch_size": 2048, "tester_episodes": 128,
}  # fmt: skip
LEVELS_WALKERS_MULTIPLE = 2  # of Hardcore's
# A loaded model's critic knows another reward. Long rollouts lean on it less, and mild penalties surprise it less.
WHEN_LOADED = {"num_steps": 64, "tau": 0.96}
MOST_WHEN_LOADED = {"final_fall_penalty": 150.0, "final_effort_weight": 9.0}
ON_BOX2D = {"num_envs": 32, "tester_episodes": 4, "total_steps": 3_000_000}
# Reasoned, not tuned on a card: about as many updates as on the CPU, each from 16 times the steps.
ON_GPU: dict[str, dict[str, Any]] = {
    "a3c": {"num_envs": 2048, "num_steps": 8, "total_steps": 100_000_000, "tester_episodes": 128, "step_test": 400},
    "ppo": {
        "num_envs": 4096, "num_steps": 16, "epochs": 2, "minibatch_size": 8192,
        "total_steps": 50_000_000, "tester_episodes": 128, "step_test": 100,
    },
}  # fmt: skip
# The tuned learning rates are Muon's. The other optimisers are less steady, and take this share of them.
OTHER_OPTIMISERS_LR = 0.5

# On grass, a body that strains its motors learns more slowly, and one careless update undoes its gait.
EASY_LOAD = 1.4
STEPS_MULTIPLE_PER_LOAD = 1.5  # past the easy one
MOST_STEPS_MULTIPLE = 4.0
HEAVY_LOAD = 1.8  # past this the motors cannot hold a crouch, so the walker is paid for keeping out of one
ON_HEAVY_LOAD = {
    "upright_bonus": 0.1, "std_floor": 0.42, "effort_weight": 0.5, "final_effort_weight": 10.0,
    "final_fall_penalty": 300.0, "training_roughness": 1.2,
}  # fmt: skip

# A long search by a shared policy has the steps for larger updates, and for learning to rest its motors.
LONG_SEARCH_STEPS = 100_000_000
LONG_ON_GRASS = LongSearch(for_long={
    "dead_zone": 0.08, "std_floor": 0.2, "final_std_floor": 0.02, "final_effort_weight": 60.0, "lr": 4e-3,
    "training_roughness": 1.25, "gamma": 0.993, "tau": 0.95, "num_envs": 512, "minibatch_size": 4096,
})  # fmt: skip
LONG_ON_HARDCORE = LongSearch(
    for_all={
        "dead_zone": 0.15, "std_floor": 0.45, "final_std_floor": 0.22, "final_effort_weight": 4.0,
        "final_fall_penalty": 300.0, "gamma": 0.992,
    },
    for_long={"speed_limit": 3.9, "num_envs": 256, "minibatch_size": 2048},
)  # fmt: skip

FEWEST_CHECKS, MOST_CHECKS = 4, 20  # in a run
TRAINING_STEPS_PER_TESTED_EPISODE = 12_500  # so that the checks play about a tenth as many steps as the workers
FEWEST_STEPS_BETWEEN_CHECKS = 10_000
STEPS_BETWEEN_CHECKS_FOR_SOLVING = 150_000  # on grass, where a later check would be most of the wait


def load_on_motors(chosen: Mapping[str, Any]) -> float:
    """Return the torque that holds this body in a crouch, as a share of what its motors have. The stock body's is 1."""
    legs = tuple(chosen["scale_legs"] * scale for scale in chosen["legs"])
    physics = Physics(*(chosen[name] for name in Physics._fields))
    weight = Body(legs, physics).mass / STOCK_BODY.mass * physics.gravity
    return float(weight * fmean(legs[1::2]) / physics.torque)


def _iterations_between_checks(chosen: Mapping[str, Any], defaults: Mapping[str, Any]) -> int:
    def value(name: str) -> int:
        return int(chosen[name] or defaults[name])

    steps = min(value("total_steps"), 4 * defaults["total_steps"])  # a huge budget is meant to be cut short
    affordable = steps / (TRAINING_STEPS_PER_TESTED_EPISODE * value("tester_episodes"))
    between = max(steps / min(max(affordable, FEWEST_CHECKS), MOST_CHECKS), FEWEST_STEPS_BETWEEN_CHECKS)
    if chosen["stop_when_solved"] and not COURSES[chosen["env"]].hardcore:
        between = min(between, STEPS_BETWEEN_CHECKS_FOR_SOLVING)
    return max(1, round(between / (value("workers") * value("num_envs") * value("num_steps"))))


def _for_the_load(load: float, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults for this load on the motors: more steps and smaller updates, unless it is easy."""
    if load <= EASY_LOAD:
        return {}
    multiple = min(1 + STEPS_MULTIPLE_PER_LOAD * (load - EASY_LOAD), MOST_STEPS_MULTIPLE)
    slower = {
        "total_steps": int(round(multiple * defaults["total_steps"], -5)),
        "lr": round(defaults["lr"] / math.sqrt(multiple), 5),
    }
    return slower | (ON_HEAVY_LOAD if load > HEAVY_LOAD else {})


def long_search_defaults(chosen: Mapping[str, Any]) -> LongSearch:
    """Return the defaults that replace the usual ones where a shared policy has LONG_SEARCH_STEPS or more.

    There are none beyond what they were tuned on: a new MLP, PPO and Muon on a CPU, and grass or Hardcore.
    """
    course = COURSES[chosen["env"]]
    is_usual_learner = (chosen["algo"], chosen["model"]) == ("ppo", "MLP") and chosen["optimizer"] in (None, "Muon")
    is_usual_run = chosen["sim"] == "fast" and chosen["gpu_ids"][0] < 0 and not chosen["load"]
    is_usual_course = not (course.level_space or chosen["terrain_points"])
    if chosen["total_steps"] < LONG_SEARCH_STEPS or not (is_usual_learner and is_usual_run and is_usual_course):
        return LongSearch()
    if course.hardcore:
        return LONG_ON_HARDCORE
    return LONG_ON_GRASS if load_on_motors(chosen) <= EASY_LOAD else LongSearch()


def tuned_defaults(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tuned settings' defaults. `chosen` holds every setting, with None for those not given."""
    course = COURSES[chosen["env"]]
    defaults = COMMON | BY_LEARNER.get(chosen["algo"], BY_LEARNER["ppo"]) | BY_MODEL[chosen["model"]]
    if course.hardcore or chosen["terrain_points"]:
        defaults |= ON_HARDCORE | {"num_envs": HARDCORE_WALKERS_MULTIPLE * defaults["num_envs"]}
    else:
        defaults |= _for_the_load(load_on_motors(chosen), defaults)
    if chosen["terrain_points"]:
        defaults |= ON_TRAIL
    elif course.level_space:
        defaults |= ON_LEVELS | {"num_envs": LEVELS_WALKERS_MULTIPLE * defaults["num_envs"]}
    if chosen["load"]:
        defaults |= WHEN_LOADED | {name: min(defaults[name], most) for name, most in MOST_WHEN_LOADED.items()}
    if chosen["sim"] == "box2d":
        defaults |= ON_BOX2D

    defaults["max_episode_length"] = course.max_steps
    defaults["workers"] = min(usable_cores(), MOST_DEFAULT_WORKERS)
    defaults["step_test"] = _iterations_between_checks(chosen, defaults)
    if chosen["gpu_ids"][0] >= 0:
        defaults |= ON_GPU.get(chosen["algo"], ON_GPU["ppo"]) | {"workers": len(chosen["gpu_ids"])}
    if chosen["optimizer"] not in (None, "Muon"):
        defaults["lr"] *= OTHER_OPTIMISERS_LR
    return defaults
