"""The settings of older runs and models, and the defaults that were in force for them."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from walker.config.defaults import load_on_motors
from walker.config.origins import DEFAULT, EARLIER, GIVEN, ORIGINS, SECTIONS
from walker.config.presets import Preset, narrowed
from walker.config.training import TrainConfig
from walker.physics.body import LARGEST_SCALE, NO_DISTURBANCES, SMALLEST_SCALE, STOCK_LEGS, STOCK_PHYSICS
from walker.runs.formats import read_json

# What was in force for a model or run whose settings do not say.
UNSTATED = {
    "hidden_layers": 2, "dead_zone": 0.0, "network": None, "cap_effort": True, **STOCK_PHYSICS._asdict(),
    "critic_size": 0, "critic_sees_ground": False, "training_stump_rate": 1.0, "raised_leg_penalty": 0.0,
    "action_repeat": 1, **NO_DISTURBANCES._asdict(),
}  # fmt: skip
RENAMED_CURRICULA = {"legs": "body", "both": "terrain"}
UNCHANGED_COURSE = "push=0"  # a task that changes nothing, because there were no pushes before format 4
HAIR = 1e-9

# The tuned defaults of each format, by their conditions. A later entry wins. An evolution or a sweep saved no copy of
# them, but needs them for the settings that are genes or that follow the body.
ON_GPU = {
    "gpu": {"num_steps": 8, "num_envs": 2048, "total_steps": 10**8, "step_test": 400, "tester_episodes": 128},
    "gpu ppo": {
        "num_steps": 16, "num_envs": 4096, "epochs": 2, "minibatch_size": 8192, "total_steps": 5 * 10**7,
        "step_test": 100,
    },
}  # fmt: skip
ON_BOX2D = {"box2d": {"num_envs": 32, "total_steps": 3_000_000, "tester_episodes": 4}}
EVERY_FORMAT = {
    "stack_frames": 1, "hidden_size": 64, "hidden_layers": 2, "dead_zone": 0.0, "optimizer": "Adam", "tau": 0.9,
    "entropy_coef": 0.003, "num_steps": 16, "num_envs": 32, "epochs": 1, "minibatch_size": 512, "fall_penalty": 10.0,
    "upright_bonus": 0.0, "stagnation_window": 200, "stagnation_distance": 0.5, "tester_episodes": 32,
}  # fmt: skip
ON_HARDCORE = {
    "hidden_size": 128, "lr": 1.5e-3, "gamma": 0.99, "tau": 0.92, "entropy_coef": 0.003, "num_envs": 64,
    "minibatch_size": 1024, "std_floor": 0.4, "final_std_floor": 0.2, "effort_weight": 1.0, "final_effort_weight": 2.5,
    "final_fall_penalty": 100.0, "speed_limit": 3.6, "training_roughness": 1.0, "total_steps": 40_000_000,
    "tester_episodes": 64,
}  # fmt: skip
DEFAULTS: dict[int, dict[str, dict[str, Any]]] = {
    1: {
        "": EVERY_FORMAT | {
            "lr": 2e-3, "gamma": 0.99, "std_floor": 0.3, "final_std_floor": 0.15, "final_fall_penalty": 100.0,
            "effort_weight": 0.3, "final_effort_weight": 5.0, "speed_limit": 3.6, "training_roughness": 1.0,
            "curriculum": "none", "total_steps": 5_000_000,
        },
        "ppo": {
            "lr": 3e-3, "gamma": 0.98, "num_steps": 32, "num_envs": 128, "std_floor": 0.4, "effort_weight": 0.7,
            "total_steps": 3_000_000,
        },
        "CONV": {"stack_frames": 4, "lr": 1e-3},
        "hardcore": ON_HARDCORE,
        "hardcore ppo": {"num_envs": 256},
        **ON_BOX2D, **ON_GPU,
    },
    2: {
        "": EVERY_FORMAT | {
            "lr": 2e-3, "gamma": 0.985, "std_floor": 0.3, "final_std_floor": 0.03, "final_fall_penalty": 300.0,
            "effort_weight": 1.5, "final_effort_weight": 15.0, "speed_limit": 4.0, "training_roughness": 1.3,
            "curriculum": "none",
        },
        "a3c": {
            "lr": 1.5e-3, "entropy_coef": 0.001, "std_floor": 0.35, "final_std_floor": 0.05, "speed_limit": 3.8,
            "final_effort_weight": 12.0, "final_fall_penalty": 400.0, "total_steps": 4_500_000,
        },
        "ppo": {"num_envs": 128, "num_steps": 32, "total_steps": 8_000_000},
        "CONV": {"stack_frames": 4, "lr": 1e-3},
        "hardcore": ON_HARDCORE,
        "hardcore ppo": {"num_envs": 256},
        "levels": {
            "tau": 0.95, "std_floor": 0.5, "effort_weight": 0.3, "final_effort_weight": 1.5, "fall_penalty": 5.0,
            "final_fall_penalty": 40.0, "stagnation_window": 80, "speed_limit": 4.5,
        },
        "levels ppo": {"lr": 2.5e-3},
        "grass heavy_load": {
            "upright_bonus": 0.05, "speed_limit": 7.0, "entropy_coef": 0.0, "std_floor": 0.35, "final_std_floor": 0.06,
            "effort_weight": 1.0, "final_effort_weight": 4.0, "total_steps": 14_000_000, "final_fall_penalty": 100.0,
            "training_roughness": 1.0,
        },
        "grass heavy_load afresh": {"curriculum": "body"},
        **ON_BOX2D, **ON_GPU,
    },
    3: {
        "": EVERY_FORMAT | {
            "optimizer": "Muon", "lr_share_without_muon": 0.5, "gamma": 0.985, "std_floor": 0.35,
            "final_std_floor": 0.03, "final_fall_penalty": 400.0, "effort_weight": 1.5, "final_effort_weight": 15.0,
            "speed_limit": 4.0, "training_roughness": 1.5, "curriculum": "body",
        },
        "a3c": {"lr": 3.5e-3, "entropy_coef": 0.001, "final_std_floor": 0.05, "total_steps": 4_000_000},
        "ppo": {"num_envs": 64, "num_steps": 32, "lr": 5e-3, "speed_limit": 4.2, "total_steps": 8_000_000},
        "CONV": {"stack_frames": 4, "lr": 2e-3},
        "grass": {"easy_load": 1.4, "steps_multiple_per_load": 1.5, "most_steps_multiple": 4.0},
        "grass heavy_load": {
            "upright_bonus": 0.1, "std_floor": 0.42, "effort_weight": 0.5, "final_effort_weight": 10.0,
            "final_fall_penalty": 300.0, "training_roughness": 1.2,
        },
        "hardcore": ON_HARDCORE | {
            "hidden_layers": 3, "hidden_size": 96, "lr": 2e-3, "final_effort_weight": 3.5, "final_fall_penalty": 150.0,
            "stagnation_window": 80,
        },
        "hardcore ppo": {"num_envs": 128},
        "trail": {"total_steps": 12_000_000, "tester_episodes": 32},
        "levels": {
            "hidden_size": 128, "tau": 0.95, "std_floor": 0.5, "final_std_floor": 0.12, "effort_weight": 0.3,
            "final_effort_weight": 2.0, "fall_penalty": 5.0, "final_fall_penalty": 70.0, "speed_limit": 4.5,
            "minibatch_size": 2048, "tester_episodes": 128, "num_envs": 128,
        },
        "levels ppo": {"num_envs": 256},
        **ON_BOX2D, **ON_GPU,
    },
}  # fmt: skip
# Format 3 gave these to a shared policy of 100M steps or more, but not to the short trainings of its confirmation.
LONG_SEARCH_STEPS = 10**8
LONG_ON_GRASS = {
    "dead_zone": 0.08, "std_floor": 0.2, "final_std_floor": 0.02, "final_effort_weight": 60.0, "lr": 4e-3,
    "training_roughness": 1.25, "gamma": 0.993, "tau": 0.95, "num_envs": 512, "minibatch_size": 4096,
}  # fmt: skip
LONG_ON_HARDCORE = {"speed_limit": 3.9, "num_envs": 256, "minibatch_size": 2048}


def _sections_of(saved: Mapping[str, Any], version: int) -> Preset:
    """Return the defaults of a format as the sections of a preset, narrowed to the run that saved these settings."""
    on_trail = "terrain_points" in saved
    is_hardcore = saved.get("env") != "BipedalWalker-v3" or on_trail
    facts = {
        "grass": not is_hardcore, "hardcore": is_hardcore, "trail": on_trail, "afresh": "load" not in saved,
        "levels": "Level" in saved.get("env", "") and not on_trail, "gpu": saved.get("gpu_ids", [-1])[0] >= 0,
    }  # fmt: skip
    heavy_from = 1.8
    if version == 2:  # its rule began at a leg length of 1.4
        body = {"legs": STOCK_LEGS, **UNSTATED, **saved}
        heavy_from = load_on_motors(body | {"scale_legs": 1.4 / fmean(body["legs"][1::2])})
    sections = {}
    for when, values in DEFAULTS[version].items():
        cliff = {"from_load": heavy_from, "full_load": heavy_from} if "heavy_load" in when else {}
        sections[f"format {version} [{when or 'all'}]"] = {"when": when.split(), **cliff, **values}
    return narrowed(sections, facts)


def _given_in_a_sweep(saved: Mapping[str, Any], logs: Path) -> set[str]:
    """Return the options that the user of a sweep chose. Format 1 saved them just as it saved the defaults."""
    record = read_json(logs / "options.json") if (logs / "options.json").exists() else {}
    if "given" in record:
        return set(record["given"])
    defaults = {name: field.default for name, field in TrainConfig.model_fields.items()}
    defaults["legs"] = list(STOCK_LEGS)
    defaults["max_episode_length"] = 1600 if saved["env"] == "BipedalWalker-v3" else 2000
    for section in _sections_of(saved, 1).values():
        if {saved["algo"], saved["model"], saved["sim"]}.issuperset(section["when"]):
            defaults |= section
    between_checks = max(250_000, defaults["total_steps"] / 20)
    defaults["step_test"] = defaults["step_test"] or max(
        1, round(between_checks / (saved["num_envs"] * saved["num_steps"]))
    )
    return {name for name, value in saved.items() if value != defaults.get(name) and name != "workers"}


def current_tasks(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings without `scale_range` and the curricula `legs` and `both`, which format 4 no longer has.

    A body that was still growing goes on from its checkpoint, whatever the curriculum is now called.
    """
    values = dict(saved)
    if "curriculum" in values:
        values["curriculum"] = RENAMED_CURRICULA.get(values["curriculum"], values["curriculum"])
    if gene := values.get("genes", {}).get("curriculum"):
        choices = [RENAMED_CURRICULA.get(choice, choice) for choice in gene["choices"]]
        values["genes"] = values["genes"] | {"curriculum": gene | {"choices": choices}}
    if ends := values.pop("scale_range", None):
        low, high = ends
        if low == high:  # a range needs some width
            low, high = max(low - HAIR, SMALLEST_SCALE), min(high + HAIR, LARGEST_SCALE)
        values["vary"] = [f"scale_legs={low}:{high}"]
        values["test_on"] = [UNCHANGED_COURSE]  # at scale_legs, of which each candidate or member has its own
    return values


def current_training(saved: Mapping[str, Any], version: int = 3) -> dict[str, Any]:
    """Return a training's saved settings with the newer options, at the values that stand for what it did."""
    implied = {name: value for name, value in UNSTATED.items() if value is not None}
    implied |= {"upright_bonus": 0.0, "training_roughness": 1.0}
    if version == 1 and saved.get("curriculum") in ("terrain", "both"):
        implied["curriculum_ramp"] = 0.6
    return implied | current_tasks(saved)


def current_config(saved: dict[str, Any], logs: Path) -> dict[str, Any]:
    """Return the config.toml of the run in `logs`. Before format 4, it gave no origins and no copy of the preset."""
    about = read_json(logs / "run.json")
    kind, version = about["kind"], about["format_version"]
    if ORIGINS in saved or version > 3 or "model_dir" not in saved:
        return saved
    values = current_training(saved, version) if kind == "train" else current_tasks(saved)
    origins = dict.fromkeys(values, EARLIER)
    if kind not in ("evolve", "sweep"):
        return values | {ORIGINS: origins}
    sections = _sections_of(saved, version)
    if version == 1 and saved.get("curriculum") in ("terrain", "both"):
        values["curriculum_ramp"] = 0.6
    if kind == "sweep":
        origins |= dict.fromkeys(_given_in_a_sweep(saved, logs) & saved.keys(), GIVEN)
        heavy = [section for section in sections.values() if "heavy_load" in section["when"]]
        follow_the_scale = {name for section in heavy for name in ("lr", *section)} - {"total_steps"}
        is_loaded = "load" in saved  # its two penalties had been capped under those of any load
        follow_the_scale -= {"final_fall_penalty", "final_effort_weight"} if is_loaded else set()
        values = {
            name: value for name, value in values.items() if origins[name] == GIVEN or name not in follow_the_scale
        }
    elif version == 3 and saved.get("shared_policy") and saved["total_steps"] >= LONG_SEARCH_STEPS:
        long = LONG_ON_GRASS if saved["env"] == "BipedalWalker-v3" else LONG_ON_HARDCORE
        if "Level" not in saved["env"]:
            taken = {name: values.pop(name) for name, value in long.items() if saved.get(name) == value}
            sections["format 3 [full_length]"] = {"when": ["full_length"], **taken}
    return values | {SECTIONS: sections, ORIGINS: dict.fromkeys(values, EARLIER) | origins}


def deciding_a_job(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings less those of format 4 that are as they always were, so that older journals' digests hold."""
    newer = (
        "cap_effort", "critic_size", "critic_sees_ground", "training_stump_rate", "raised_leg_penalty", "action_repeat",
        *NO_DISTURBANCES._fields,
    )  # fmt: skip
    as_ever = [(name, UNSTATED[name]) for name in newer]
    return {name: value for name, value in settings.items() if (name, value) not in as_ever}


def with_later_options(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a run's settings with the options that came after its release, so that runs of any age compare."""
    defaults = {name: field.default for name, field in TrainConfig.model_fields.items()} | UNSTATED
    known = {name: value for name, value in defaults.items() if value is not None}
    plain = {name: list(value) if isinstance(value, tuple) else value for name, value in known.items()}
    return plain | current_tasks(settings)


def current_side(options: Mapping[str, Any], origins: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the settings of a comparison's side, and their origins. Before format 4, it saved no origins."""
    values = current_training(options)
    return values, dict.fromkeys(values, DEFAULT if origins else EARLIER) | dict(origins)


def current_onnx_metadata(saved: Mapping[str, str]) -> dict[str, str]:
    """Return the metadata of an exported model. Of its body and world, format 1 gave only the legs' eight scales."""
    legs = json.loads(saved["legs"])
    is_uniform = len(legs) == len(STOCK_LEGS) and len(set(legs)) == 1
    body = {"scale_legs": legs[0]} if is_uniform else {"legs": legs}
    return {"body": json.dumps(body), "physics": "{}", "disturbances": "{}", "terrain": "{}"} | dict(saved)
