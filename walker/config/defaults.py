"""Decides a training's defaults: the ground chooses a preset, and a few rules compute what no preset can hold."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from walker.config.origins import COMPUTED, GIVEN, Decision
from walker.config.presets import Preset, narrowed, read_preset
from walker.config.tasks import decide_episodes, is_one_hard_course, is_varied
from walker.envs.courses import COURSES
from walker.envs.parameters import MAX_DIAL
from walker.physics.body import STOCK_BODY, Body, Physics
from walker.physics.levels import Level, Track
from walker.physics.terrain import Terrain
from walker.support.machine import usable_cores
from walker.tasks.course import body_of, ground_of
from walker.tasks.rungs import SIZES
from walker.tasks.space import Emphasis, read_ranges, typical_course

MOST_DEFAULT_WORKERS = 8  # more workers would share the same steps, and their gradients would be staler
MOST_WORKERS_FOR_SOLVING = 2  # more workers learn less from each step, so the shorter budget of [solving] would not do
FEWEST_CHECKS, MOST_CHECKS = 4, 20  # checks by the tester in one training
FEWEST_STEPS_BETWEEN_CHECKS = 10_000
# The spacing of the checks, unless the preset gives another.
CHECK_SPACING = {
    "steps_per_tested_episode": 12_500,  # so that the checks play about a tenth as many steps as the workers
    "steps_between_checks_for_solving": 150_000,  # grass is solved so soon that the usual checks would come too late
}
Tuned = dict[str, tuple[Any, str]]  # a value and its origin, by name


def load_on_motors(chosen: Mapping[str, Any]) -> float:
    """Return the motor load: the torque that holds this body in a crouch, relative to its motors' strength.

    The stock body has a motor load of 1. It has nothing to do with the option `load`, which names a model.
    """
    legs = tuple(chosen["scale_legs"] * scale for scale in chosen["legs"])
    physics = Physics(*(chosen[name] for name in Physics._fields))
    weight = Body(legs, physics).mass / STOCK_BODY.mass * physics.gravity
    return float(weight * fmean(legs[1::2]) / physics.torque)


def preset_for_ground(chosen: Mapping[str, Any]) -> str:
    """Return the name of the preset that suits the ground, however that was asked for."""
    ground = ground_of(typical_course(chosen))
    if chosen["terrain_points"]:
        return "trail"
    if isinstance(ground, Terrain | Level) and not ground.has_obstacles and ground.roughness <= MAX_DIAL:
        return "grass"
    if isinstance(ground, Level) and not chosen["vary"]:
        return "course"
    return "hardcore" if isinstance(ground, Terrain) else "tracks" if isinstance(ground, Track) else "levels"


def _may_need_rungs(chosen: Mapping[str, Any]) -> bool:
    """Return whether the run has one task, on ground that may be harder than Hardcore.

    Such a course is learned by way of easier versions, its rungs. Hardcore itself is learned directly.
    """
    if chosen["vary"] or not is_one_hard_course(chosen):
        return False
    ground = ground_of(chosen)
    return not isinstance(ground, Terrain) or any(getattr(ground, name) > 1 for name in SIZES[Terrain])


def _default_workers(chosen: Mapping[str, Any]) -> int:
    """Return one worker for each GPU, or else for each core, up to a limit."""
    gpus = sum(gpu >= 0 for gpu in chosen["gpu_ids"])
    return gpus or min(usable_cores(), MOST_DEFAULT_WORKERS)


def choose_preset(decided: Decision, stops_when_solved: bool = False) -> Preset:
    """Decide the preset, and return those of its sections that can hold in this run.

    `stops_when_solved` is for a single training. The trainings of a search keep their steps, whatever ends the search.
    """
    decided.offer(COMPUTED, {"preset": preset_for_ground(decided)})
    facts = {
        "gpu": decided["gpu_ids"][0] >= 0,
        "loaded": decided["load"] is not None,
        "varied": is_varied(decided),
        "hard_course": _may_need_rungs(decided),
        "shared_policy": bool(decided.get("shared_policy")),
    }
    is_usual_ground = not (facts["varied"] or facts["hard_course"])
    has_few_workers = decided.get("workers", _default_workers(decided)) <= MOST_WORKERS_FOR_SOLVING
    facts["solving"] = stops_when_solved and is_usual_ground and has_few_workers and body_of(decided) == STOCK_BODY
    return narrowed(read_preset(decided["preset"]), facts)


def tuned_values(decided: Decision, preset: Preset, full_length: bool = True) -> Tuned:
    """Return the preset's values for this learner, model, simulator and body.

    If the user named no `algo`, the preset's is decided first.
    """
    for origin, section in reversed(preset.items()):
        decided.offer(origin, {name: section[name] for name in section.keys() & {"algo"}})
    facts = {"a3c" if decided["algo"] == "a3c" else "ppo", decided["model"], decided["sim"], "heavy_load"}
    facts |= {"full_length"} if full_length else set()
    motor_load = load_on_motors(typical_course(decided))
    tuned: Tuned = {}
    for origin, section in preset.items():
        if not facts.issuperset(section["when"]):
            continue
        if "heavy_load" in section["when"]:
            tuned |= _interpolated_for_heavy_body(tuned, section, origin, motor_load)
        else:
            tuned |= {name: (value, origin) for name, value in section.items()}
    return tuned | _slower_learning(tuned, decided, motor_load)


def _interpolated_for_heavy_body(tuned: Tuned, section: Mapping[str, Any], origin: str, motor_load: float) -> Tuned:
    """Return the section's values for a heavy body, interpolated with the usual ones by this motor load."""
    if motor_load <= section["from_load"]:
        return {}
    heavy = {name: section[name] for name in section if name not in ("when", "from_load", "full_load")}
    if motor_load >= section["full_load"]:
        return {name: (value, origin) for name, value in heavy.items()}
    share = (motor_load - section["from_load"]) / (section["full_load"] - section["from_load"])
    between = {name: (1 - share) * tuned[name][0] + share * value for name, value in heavy.items()}
    return {name: (round(value, 5), f"{COMPUTED} from {origin}") for name, value in between.items()}


def _slower_learning(tuned: Tuned, decided: Decision, motor_load: float) -> Tuned:
    """Return the changes that make learning slower and steadier where that is needed.

    A heavy motor load gets more steps and a lower learning rate. An optimiser other than Muon may get a lower rate too.
    """
    usual = {name: value for name, (value, _) in tuned.items()}
    slowed = {}
    if motor_load > usual.get("easy_load", math.inf):
        multiple = min(
            1 + usual["steps_multiple_per_load"] * (motor_load - usual["easy_load"]), usual["most_steps_multiple"]
        )
        slowed["total_steps"] = int(round(multiple * usual["total_steps"], -5))
        slowed["lr"] = round(usual["lr"] / math.sqrt(multiple), 5)
    if "lr_share_without_muon" in usual and decided.get("optimizer", usual["optimizer"]) != "Muon":
        slowed["lr"] = slowed.get("lr", usual["lr"]) * usual["lr_share_without_muon"]
    return {name: (value, f"{COMPUTED} from {tuned[name][1]}") for name, value in slowed.items()}


def decide_training(decided: Decision, tuned: Tuned) -> None:
    """Decide every setting of a training that is still open."""
    if decided.origins.get("final_effort_weight") == GIVEN:
        decided.offer(COMPUTED, {"cap_effort": False})
    for dial in Emphasis._fields:
        if not isinstance(ground_of(decided), Terrain) or dial in read_ranges(decided["vary"]):
            decided.offer(COMPUTED, {f"training_{dial}": 1.0})
    decide_episodes(decided, tester_episodes=tuned["tester_episodes"][0], test_episodes=decided["test_episodes"])
    for name, (value, origin) in tuned.items():
        decided.offer(origin, {name: value})
    decided.offer(COMPUTED, {"workers": _default_workers(decided)})
    decided.offer(COMPUTED, {"max_episode_length": COURSES[decided["env"]].max_steps})
    decided.offer(COMPUTED, {"step_test": _iterations_between_checks(decided, tuned)})


def _iterations_between_checks(decided: Decision, tuned: Tuned) -> int:
    """Return the default `step_test`. It allows as many checks as the run can afford, within fixed bounds."""
    usual = CHECK_SPACING | {name: value for name, (value, _) in tuned.items()}
    steps = min(decided["total_steps"], 4 * usual["total_steps"])  # a huge budget is meant to be cut short
    affordable = steps / (usual["steps_per_tested_episode"] * decided["tester_episodes"])
    between = max(steps / min(max(affordable, FEWEST_CHECKS), MOST_CHECKS), FEWEST_STEPS_BETWEEN_CHECKS)
    if decided["stop_when_solved"] and preset_for_ground(decided) in ("grass", "trail"):
        between = min(between, usual["steps_between_checks_for_solving"])
    actions = decided["workers"] * decided["num_envs"] * decided["num_steps"]
    return max(1, round(between / (actions * decided["action_repeat"])))
