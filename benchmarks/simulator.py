"""Steps a second of Gymnasium, EnvPool and the vector env, on one core, with walkers that walk.

    python -m benchmarks.simulator [--model MODEL] [--env ENV] [--steps 3000]

A trained policy drives the stock body in each. Only the env's step is timed, restarts included, by
the process's CPU time. The reward a step shows that the policy walks in each of them.
"""

import argparse
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch

from walker import InputError
from walker.envs.courses import COURSES
from walker.learning.episodes import BatchedPolicy
from walker.learning.network import network_of
from walker.runs.models import Model, load_model

SHIPPED = {"BipedalWalker-v3": "stock", "BipedalWalkerHardcore-v3": "hardcore"}
WALKERS, BOX2D_WALKERS = 256, 8
STEPS, TURN_STEPS = 3000, 25
COUNTS = (32, 128, 512, 2048, 8192)


class Speed(NamedTuple):
    steps_per_second: float
    reward_per_step: float


class Scale(NamedTuple):
    walkers: int
    steps_per_second: float
    megabytes: float


@contextmanager
def one_core() -> Iterator[None]:
    """Threads started inside inherit the core. Only Linux can pin; CPU time is fair without it."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_setaffinity") else None
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    if cores:
        os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        if cores:
            os.sched_setaffinity(0, cores)


def batch_policy(model: Model, count: int) -> Callable[[np.ndarray], np.ndarray]:
    policy = BatchedPolicy(network_of(model), count)
    return lambda observations: policy.act(torch.as_tensor(observations, dtype=torch.float32)).numpy()


class TimedWalk:
    """A policy driving one simulator. `step` takes a batch of actions, and gives observations and rewards first."""

    def __init__(self, step: Callable[[np.ndarray], Sequence[Any]], observations: np.ndarray, model: Model) -> None:
        self.step, self.observations, self.act = step, observations, batch_policy(model, len(observations))
        self.steps, self.seconds, self.earned = 0, 0.0, 0.0

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            actions = self.act(self.observations)
            started = time.process_time()
            self.observations, rewards, *_ = self.step(actions)
            self.seconds += time.process_time() - started
            self.earned += float(np.mean(rewards))
        self.steps += steps

    def speed(self) -> Speed:
        return Speed(self.steps * len(self.observations) / self.seconds, self.earned / self.steps)


def gymnasium_walk(model: Model, env: str, cleanup: ExitStack) -> TimedWalk:
    """Plain `gym.make` envs, stepped in turn: Gymnasium's own vector env would only add to their time."""
    envs = [cleanup.enter_context(gym.make(env)) for _ in range(BOX2D_WALKERS)]

    def step_one(one: gym.Env[Any, Any], action: np.ndarray) -> tuple[np.ndarray, float]:
        observation, reward, terminated, truncated, _ = one.step(action)
        return one.reset()[0] if terminated or truncated else observation, float(reward)

    def step(actions: np.ndarray) -> list[np.ndarray]:
        return [np.array(column) for column in zip(*map(step_one, envs, actions), strict=True)]

    return TimedWalk(step, np.array([one.reset(seed=seed)[0] for seed, one in enumerate(envs)]), model)


def envpool_walk(model: Model, env: str, cleanup: ExitStack) -> TimedWalk | None:
    """None if it is not installed."""
    if find_spec("envpool") is None:
        return None
    import envpool

    envs = envpool.make_gymnasium(env, num_envs=4 * BOX2D_WALKERS, num_threads=1, seed=0)
    cleanup.callback(envs.close)
    return TimedWalk(envs.step, envs.reset()[0], model)


def vector_walk(model: Model, env: str, cleanup: ExitStack, walkers: int = WALKERS) -> TimedWalk:
    envs = gym.make_vec(COURSES[env].env_id, walkers, threads=1)
    cleanup.callback(envs.close)
    return TimedWalk(envs.step, envs.reset(seed=0)[0], model)


def take_turns(walks: Sequence[TimedWalk], steps: int) -> None:
    """A shared host's speed drifts within seconds. In short turns, the drift falls on all of them alike."""
    for done in range(0, steps, TURN_STEPS):
        for walk in walks:
            walk.advance(min(TURN_STEPS, steps - done))


def vector_megabytes(env: str, walkers: int) -> float:
    """The most that the env has allocated at once, the compiled code aside."""
    gym.make_vec(COURSES[env].env_id).reset()  # imports and loads what all envs share
    tracemalloc.start()
    try:
        with closing(gym.make_vec(COURSES[env].env_id, walkers, threads=1)) as envs:
            envs.reset(seed=0)
            return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compare_simulators(model: Model, env: str, steps: int = STEPS) -> dict[str, Speed | None]:
    with one_core(), ExitStack() as cleanup:
        walks = {
            "Gymnasium": gymnasium_walk(model, env, cleanup),
            "EnvPool": envpool_walk(model, env, cleanup),
            f"walker, {WALKERS} walkers": vector_walk(model, env, cleanup),
        }
        take_turns([walk for walk in walks.values() if walk], steps)
    return {name: walk.speed() if walk else None for name, walk in walks.items()}


def measure_scaling(model: Model, env: str, steps: int = 300, counts: Sequence[int] = COUNTS) -> list[Scale]:
    with one_core(), ExitStack() as cleanup:
        walks = [vector_walk(model, env, cleanup, count) for count in counts]
        take_turns(walks, steps)
    return [
        Scale(count, walk.speed().steps_per_second, vector_megabytes(env, count))
        for count, walk in zip(counts, walks, strict=True)
    ]


def print_comparison(speeds: dict[str, Speed | None]) -> None:
    baseline = speeds["Gymnasium"]
    assert baseline is not None
    print("| simulator | steps a second | times Gymnasium | reward a step |\n|---|---|---|---|")
    for name, speed in speeds.items():
        if speed is not None:
            ratio = speed.steps_per_second / baseline.steps_per_second
            print(f"| {name} | {speed.steps_per_second:,.0f} | {ratio:.1f} | {speed.reward_per_step:.2f} |")
    if speeds["EnvPool"] is None:
        print("\nEnvPool is skipped, as it is not installed: pip install -r benchmarks/requirements.txt")


def print_scaling(rows: Sequence[Scale]) -> None:
    print("| walkers | steps a second | MB |\n|---|---|---|")
    for row in rows:
        print(f"| {row.walkers:,} | {row.steps_per_second:,.0f} | {row.megabytes:.1f} |")


def read_courses(description: str | None) -> tuple[dict[str, Model], int]:
    """From the command line: the model for each course, and the steps to time."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="default: the shipped model for each course")
    parser.add_argument("--env", choices=SHIPPED, help="default: both courses")
    parser.add_argument("--steps", type=int, default=STEPS, help="for each walker")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    envs = [options.env] if options.env else list(SHIPPED)
    try:
        return {env: load_model(options.model or SHIPPED[env]) for env in envs}, options.steps
    except InputError as error:
        parser.error(str(error))


def main() -> None:
    models, steps = read_courses(__doc__)
    for env, model in models.items():
        print(f"\n{env}, driven by {model.path}\n")
        print_comparison(compare_simulators(model, env, steps))
        print()
        print_scaling(measure_scaling(model, env, min(steps, 300)))


if __name__ == "__main__":
    main()
