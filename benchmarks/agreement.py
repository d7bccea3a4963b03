"""How closely the fast simulator follows Box2D: by whole episodes, and step by step from one state.

    python -m benchmarks.agreement [MODEL ...] [--episodes 100]

Each model walks with its own body on its own course. With no model, no episodes are played, and the
single steps are those of Gymnasium's hand-written controller and of random actions, over several bodies.
"""

import argparse
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

from benchmarks.simulator import batch_policy
from tests.physics.rig import BODIES
from tests.physics.twin import Pair, Twin, drop_on, errors_of
from walker import InputError
from walker.agent.policy import Policy
from walker.envs.box2d_walker import Box2DWalker
from walker.evaluation.judge import judge
from walker.physics.state import ACTION_SIZE
from walker.physics.terrain import GRASS, ZONES
from walker.runs.models import Model, course_for, load_model
from walker.support.observer import Observer

FAST_MULTIPLE = 10  # the fast simulator plays this many episodes for each of Box2D's
FOLLOWED_EPISODES = 10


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


def steps_without_model(legs: Sequence[float], zone: int, episodes: int) -> list[Pair]:
    """From the start on grass; else dropped onto the first obstacle of a kind."""
    env, pairs, generator = Box2DWalker(hardcore=zone != GRASS, legs=legs), [], np.random.default_rng(0)
    for seed in range(episodes):
        observation, twin = env.reset(seed=seed)[0], Twin(env)
        act: Callable[[Any], Any] = BipedalWalkerHeuristics().step_heuristic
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
    options = parser.parse_args()
    if options.episodes < 1:
        parser.error("--episodes must be at least 1")
    try:
        models = {name: load_model(name) for name in options.models}
    except InputError as error:
        parser.error(str(error))
    torch.set_num_threads(1)
    if models:
        print_episodes(models, options.episodes)
        print()
        followed = min(options.episodes, FOLLOWED_EPISODES)
        print_steps({name: steps_of_model(model, followed) for name, model in models.items()})
    else:
        bodies = BODIES | {"smallest": (0.2,) * 8}
        cases = {f"{name} body, grass": (legs, GRASS) for name, legs in bodies.items()}
        cases |= {f"stock body, {kind}": (BODIES["stock"], zone) for zone, kind in enumerate(ZONES) if zone != GRASS}
        print_steps({name: steps_without_model(*case, options.episodes) for name, case in cases.items()})


if __name__ == "__main__":
    main()
