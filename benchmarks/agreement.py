"""How closely the fast simulator follows Box2D: by whole episodes, and step by step from one state.

    python -m benchmarks.agreement [MODEL ...] [--episodes 100] [--torque 0.7 ...]

Each model walks with its own body on its own course. With no model, no episodes are played, and the
single steps are those of Gymnasium's hand-written controller and of random actions, over several bodies,
physics and levels. The physics options replace a model's own.
"""

import argparse
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

from benchmarks.simulator import batch_policy
from tests.physics.rig import BODIES
from tests.physics.twin import Pair, Twin, drop_at, drop_on, errors_of
from walker import InputError
from walker.agent.policy import Policy
from walker.envs.box2d_walker import Box2DWalker
from walker.envs.courses import choose_physics
from walker.evaluation.judge import judge
from walker.physics.body import Physics
from walker.physics.state import ACTION_SIZE
from walker.physics.terrain import GRASS, ZONES
from walker.runs.models import Model, course_for, load_model
from walker.support.observer import Observer

FAST_MULTIPLE = 10  # the fast simulator plays this many episodes for each of Box2D's
FOLLOWED_EPISODES = 10
LEVELS = {
    "stairs": (0, 0, 0, 0, 0, 2, 2, 5),
    "pits": (0, 0, 5, 0, 0, 0, 0, 1),
    "stumps": (0, 0, 0, 2, 2, 0, 0, 1),
    "roughness 5": (5, 0, 0, 0, 0, 0, 0, 1),
    "any": None,
}
# Keywords for the env, and the obstacle to drop the walker on.
CASES: dict[str, tuple[dict[str, Any], int]] = {
    **{f"{name} body, grass": ({"legs": legs}, GRASS) for name, legs in (BODIES | {"smallest": (0.2,) * 8}).items()},
    "stock body, grass, torque 0.7, friction 0.6": ({"torque": 0.7, "friction": 0.6}, GRASS),
    **{f"stock body, {kind}": ({"hardcore": True}, zone) for zone, kind in enumerate(ZONES) if zone != GRASS},
    **{f"level, {name}": ({"level_space": True, "level": level}, GRASS) for name, level in LEVELS.items()},
}


def with_physics(model: Model, physics: dict[str, float]) -> Model:
    return model._replace(settings=model.settings | physics)


def box2d_episodes(model: Model, count: int) -> np.ndarray:
    """Like `fast_episodes`: a row of returns, and a row of steps."""
    episodes = judge(model, course_for(model, {}), range(count), None, Observer())
    return np.transpose([(episode.total, episode.steps) for episode in episodes])


def fast_episodes(model: Model, count: int) -> np.ndarray:
    act, totals, running = batch_policy(model, count), np.zeros((2, count)), np.ones(count, bool)
    with closing(gym.make_vec(**course_for(model, {}).env_keywords(), num_envs=count)) as envs:
        observations = envs.reset(seed=0)[0]
        while running.any():
            observations, rewards, terminated, truncated, _ = envs.step(act(observations))
            totals += rewards * running, running
            running &= ~(terminated | truncated)
    return totals


def steps_of_model(model: Model, episodes: int) -> list[Pair]:
    course, policy, pairs = course_for(model, {}), Policy(model), []
    env = gym.make(**course.env_keywords())
    assert env.spec is not None
    for seed in range(episodes):
        observation = env.reset(seed=seed)[0]
        policy.reset()
        pairs += Twin(env.unwrapped).follow(policy.act, observation, env.spec.max_episode_steps)
    return pairs


def steps_without_model(keywords: dict[str, Any], zone: int, episodes: int) -> list[Pair]:
    """From the start on grass; dropped anywhere on a level; else onto the first obstacle of a kind."""
    env, pairs, generator = Box2DWalker(**keywords), [], np.random.default_rng(0)
    for seed in range(episodes):
        observation, twin = env.reset(seed=seed)[0], Twin(env)
        act: Callable[[Any], Any] = BipedalWalkerHeuristics().step_heuristic
        if "level" in keywords:
            drop_at(env, generator.uniform(20, 180))
        if zone == GRASS or drop_on(env, zone, generator.uniform(-1, 3)):
            pairs += twin.follow(act if seed % 2 else lambda _: generator.uniform(-1, 1, ACTION_SIZE), observation, 200)
    return pairs


def print_episodes(models: dict[str, Model], count: int) -> None:
    print("| model | simulator | episodes | mean | median | median steps | over 300 |\n|---|---|---|---|---|---|---|")
    for name, model in models.items():
        played = {"Box2D": box2d_episodes(model, count), "fast": fast_episodes(model, FAST_MULTIPLE * count)}
        for simulator, (returns, steps) in played.items():
            print(
                f"| {name} | {simulator} | {len(returns)} | {returns.mean():.1f} | {np.median(returns):.1f} "
                f"| {np.median(steps):.0f} | {np.mean(returns > 300):.0%} |",
                flush=True,
            )


def print_steps(cases: dict[str, list[Pair]]) -> None:
    print("| case | steps | median error | under 0.001 | 99th percentile | foot flag differs | ending differs |")
    print("|---|---|---|---|---|---|---|")
    for name, pairs in cases.items():
        errors = errors_of(pairs)
        worst, endings = np.maximum(errors.motion, errors.lidar), [pair for pair in pairs if not pair.goes_on]
        print(
            f"| {name} | {len(pairs):,} | {np.median(worst):.0e} | {np.mean(worst < 1e-3):.1%} "
            f"| {np.quantile(worst, 0.99):.3f} | {errors.flags.mean():.2%} "
            f"| {sum(not pair.ends_alike for pair in endings)} of {len(endings)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--episodes", type=int, default=100, help="on Box2D, for each model or case")
    parser.add_argument("--only", default="", metavar="TEXT", help="with no model: the cases whose names hold this")
    for name in Physics._fields:
        parser.add_argument(f"--{name}", type=float, default=argparse.SUPPRESS)
    options = parser.parse_args()
    physics = {name: value for name, value in vars(options).items() if name in Physics._fields}
    if options.episodes < 1:
        parser.error("--episodes must be at least 1")
    try:
        models = {name: with_physics(load_model(name), physics) for name in options.models}
        choose_physics(physics)
    except InputError as error:
        parser.error(str(error))
    torch.set_num_threads(1)
    if models:
        print_episodes(models, options.episodes)
        print()
        followed = min(options.episodes, FOLLOWED_EPISODES)
        print_steps({name: steps_of_model(model, followed) for name, model in models.items()})
    else:
        cases = {name: (keywords | physics, zone) for name, (keywords, zone) in CASES.items() if options.only in name}
        print_steps({name: steps_without_model(*case, options.episodes) for name, case in cases.items()})


if __name__ == "__main__":
    main()
