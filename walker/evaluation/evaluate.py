"""`eval` and `walker.evaluate`: the score of a model, an ONNX file or a function."""

import copy
import os
from collections.abc import Mapping
from typing import Any

from walker.agent.policy import Policy
from walker.agent.policy_function import FunctionPolicy
from walker.agent.policy_names import open_policy
from walker.config.course import GROUND_OPTIONS, CourseSettings, course_of
from walker.config.roots import roots_in
from walker.config.scoring import EvalConfig
from walker.envs.courses import GRASS_ENV, LEVEL_ENV
from walker.errors import InputError
from walker.evaluation.breakdown import RATE_DIALS, break_down
from walker.evaluation.episode import Episode
from walker.evaluation.judge import judge_agent, judging_pool, summarise
from walker.evaluation.suites import SUITES, score_suite
from walker.support.machine import usable_cores
from walker.support.observer import Observer


def _agent_of(policy: Any, given: Mapping[str, Any]) -> tuple[Policy | FunctionPolicy, int]:
    """With its workers. A function may keep state that its owner reads, so it stays here unless they say otherwise."""
    workers = given.get("workers")
    if isinstance(policy, str | os.PathLike):
        return open_policy(os.fspath(policy), given.get("network"), **roots_in(given)), workers or usable_cores()
    if "network" in given:
        raise InputError("network goes with a model's name or file, not with a policy that is already loaded")
    if isinstance(policy, Policy):
        return copy.copy(policy), workers or usable_cores()  # its owner may be in mid-episode
    return FunctionPolicy(policy, sendable=(workers or 1) > 1), workers or 1


def _episode_count(config: EvalConfig) -> int:
    if config.suite:
        return config.episodes * len(SUITES[config.suite].courses)
    return (
        config.episodes + config.breakdown * len(RATE_DIALS) * len(config.breakdown_levels) * config.breakdown_episodes
    )


def evaluate(policy: Any, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    if "suite" in given and (clash := [name for name in ("env", *GROUND_OPTIONS) if name in given]):
        raise InputError(f"a suite has its own courses: leave out {clash[0].removesuffix('_points')}")
    agent, workers = _agent_of(policy, given)
    # A suite has its own courses, so the model's ground is dropped.
    config = EvalConfig.build(
        course_of(agent.settings, {**given, "env": GRASS_ENV} if "suite" in given else dict(given))
    )
    for note in config.notes():
        observer.note(note)

    with judging_pool(workers, _episode_count(config)) as pool:

        def play(task: str, changes: dict[str, Any], count: int = config.episodes) -> list[Episode]:
            course = CourseSettings.build(course_of(config.plain(), changes))
            return judge_agent(agent, course, range(config.seed, config.seed + count), pool, observer, task)

        if config.suite:
            result = score_suite(config.suite, lambda name, course: play(f"scoring {name}", course), config)
            result["env"] = None
        else:
            episodes = play("scoring", {})
            result = summarise(episodes, config) | {"env": config.env}
            if config.level:
                result["level"] = list(config.level)
        if config.breakdown:
            with_dials = {"env": "BipedalWalkerHardcore-v3"} if config.env == LEVEL_ENV else {}
            result["breakdown"] = break_down(
                episodes,
                config.breakdown_levels,
                lambda dials: play("scoring", with_dials | dials, config.breakdown_episodes),
            )
    about = {"model": agent.path, "legs": list(config.leg_scales), "seed": config.seed}
    return result | about
