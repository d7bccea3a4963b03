"""All that there is to measure on a GPU: the simulator's speed, its agreement with the CPU, and PPO's time to solve.

python -m benchmarks.gpu                    # speed, agreement and solving
python -m benchmarks.gpu --only training    # whole default trainings
python -m benchmarks.gpu --only kernel      # needs no GPU: compiles, and reports on the code
compute-sanitizer --error-exitcode 1 python -m benchmarks.gpu --only sanitize
"""

import argparse
import time
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import torch

from benchmarks.gpu_kernel import print_kernel
from benchmarks.trainings import train
from walker.config.course import course_of
from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.execution.cuda_graph import CudaGraph
from walker.learning.episodes import BatchedPolicy, play_on_course
from walker.learning.network import network_of
from walker.learning.simulators import GpuBatch
from walker.physics import state
from walker.physics.body import BODY_WIDTH
from walker.physics.constants import VELOCITY_PASSES
from walker.physics.rules import RESTARTED, RUNNING, Rules
from walker.physics.terrain import Terrain
from walker.runs.models import Model, load_model
from walker.support.observer import Observer
from walker.training.preflight import check_devices, compile_kernels

PARTS = ("speed", "agreement", "solving", "training", "kernel", "sanitize")
SIZES = [4**power for power in range(5, 10)]
SETTLING_STEPS, TIMED_STEPS = 400, 100  # by then the walkers are out of step, and among the obstacles
# Counted in the source: one velocity pass over four joints and two contacts of one point.
OPERATIONS_PER_STEP = VELOCITY_PASSES * (4 * 63 + 2 * 37)
OPERATIONS_PER_CYCLE = 2 * 128  # of a multiprocessor, if every one is half of a fused multiply-add
COURSES = {"grass": "BipedalWalker-v3", "Hardcore": "BipedalWalkerHardcore-v3"}
FIRST_SEED = 201


def config_of(model: Model) -> TrainConfig:
    return TrainConfig.build(course_of(model.settings, {}))


def walkers_on_gpu(model: Model, count: int, device: torch.device) -> tuple[GpuBatch, BatchedPolicy, torch.Tensor]:
    """Return `count` walkers on the model's own course, its policy for them, and room for their reports."""
    config = config_of(model)
    batch = GpuBatch(range(count), config.walker_body, config.terrain, Rules(config.max_episode_length), device)
    policy = BatchedPolicy(network_of(model).to(device), count)
    return batch, policy, torch.zeros(count, state.REPORT_WIDTH, device=device)


def play_on_gpu(model: Model, episodes: int, device: torch.device) -> np.ndarray:
    """Return the last report of each walker's first episode."""
    batch, policy, reports = walkers_on_gpu(model, episodes, device)
    actions = torch.zeros(episodes, state.ACTION_SIZE, device=device)
    endings = reports.clone()
    while (is_running := endings[:, state.STATUS] <= RUNNING).any():
        batch.step(actions, reports)
        actions.copy_(policy.act(reports[:, : state.OBSERVATION_SIZE]))
        endings[is_running] = reports[is_running]
    return endings.cpu().numpy()


def steps_per_second(model: Model, count: int, device: torch.device) -> float:
    """Of the simulator alone. It walks a stretch under the model, then again, timed, by the same actions."""
    batch, policy, reports = walkers_on_gpu(model, count, device)
    actions = torch.zeros(TIMED_STEPS, count, state.ACTION_SIZE, device=device)

    def walk(steps: int) -> None:
        for step in range(steps):
            row = actions[step % TIMED_STEPS].copy_(policy.act(reports[:, : state.OBSERVATION_SIZE]))
            batch.step(row, reports)

    def repeat() -> None:
        for row in actions:
            batch.step(row, reports)

    walk(SETTLING_STEPS)
    start, replay = batch.snapshot(), CudaGraph[None](device)
    walk(TIMED_STEPS)
    for _ in range(3):  # the first warms up, and the second records
        batch.restore(start)
        started = time.perf_counter()
        replay(repeat)
    return count * TIMED_STEPS / (time.perf_counter() - started)


def print_speed(models: dict[str, Model], device: torch.device, sizes: Sequence[int], ceiling: float) -> None:
    print(f"By arithmetic, the ceiling is {ceiling:,.0f} steps a second.\n")
    print("| model | walkers | steps a second | of the ceiling |\n|---|---|---|---|")
    for name, model in models.items():
        for count in sizes:
            speed = steps_per_second(model, count, device)
            print(f"| {name} | {count:,} | {speed:,.0f} | {speed / ceiling:.1%} |", flush=True)


def print_agreement(models: dict[str, Model], device: torch.device, episodes: int) -> None:
    print("| model | device | mean return | standard error | median | median steps | over 300 |")
    print("|---|---|---|---|---|---|---|")
    for name, model in models.items():
        config = config_of(model).model_copy(update={"stagnation_window": 0})
        on_cpu = play_on_course(network_of(model), config, range(episodes))
        for label, ends in (("CPU", on_cpu), ("GPU", play_on_gpu(model, episodes, device))):
            returns, steps = ends[:, state.EPISODE_RETURN], ends[:, state.EPISODE_STEPS]
            print(
                f"| {name} | {label} | {returns.mean():.1f} | {returns.std() / episodes**0.5:.1f} "
                f"| {np.median(returns):.1f} | {np.median(steps):.0f} | {np.mean(returns > 300):.0%} |",
                flush=True,
            )


def print_trainings(gpu_ids: Sequence[int], seeds: int, options: str) -> None:
    """Train PPO with each device's own defaults. The CPU, which is -1, uses its cores."""
    print("| course | device | seconds of training | of the whole command | steps | scores on Box2D |")
    print("|---|---|---|---|---|---|")
    for (course, env), gpu in product(COURSES.items(), gpu_ids):
        common = f"--env {env} --algo ppo --gpu_ids {gpu} {options}"
        runs = [train(f"{common} --seed {FIRST_SEED + number}") for number in range(seeds)]
        columns = (
            [f"{run.result['seconds']:.1f}" for run in runs],
            [f"{run.wall_seconds:.1f}" for run in runs],
            [f"{run.result['steps'] / 1e6:.1f}M" for run in runs],
            [f"{run.score:.1f}" for run in runs],
        )
        print(f"| {course} | {'CPU' if gpu < 0 else 'GPU'} | {' | '.join(map(', '.join, columns))} |", flush=True)


def print_sanitize(device: torch.device, count: int = 1000, steps: int = 300) -> None:
    """Wild bodies, ground and actions, with a last block that is not full."""
    random, reports = np.random.default_rng(0), torch.zeros(count, state.REPORT_WIDTH, device=device)
    dials = [Terrain.at(difficulty) for difficulty in np.resize([0, 1, 3], count)]
    batch, episodes = (
        GpuBatch(range(count), random.uniform(0.2, 3, (count, BODY_WIDTH)), dials, Rules(200, 50, 0.5), device),
        0,
    )
    for _ in range(steps):
        batch.step(torch.randn(count, state.ACTION_SIZE, device=device), reports)
        episodes += int((reports[:, state.STATUS] == RESTARTED).sum())
        if not reports.isfinite().all():
            raise SystemExit("a report is not finite")
    print(f"{count * steps:,} steps in {episodes:,} episodes, all finite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", default=["stock", "hardcore"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS[:3])
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="walkers in a batch")
    parser.add_argument("--episodes", type=int, default=1024, help="of each model on each device")
    parser.add_argument("--seeds", type=int, default=3, help="trainings on each course")
    options = parser.parse_args()
    if min(options.episodes, options.seeds, options.gpu + 1, *options.sizes) < 1:
        parser.error("--sizes, --episodes and --seeds must be at least 1, and --gpu at least 0")
    torch.set_num_threads(1)
    try:
        device, models, ceiling = torch.device("cuda", options.gpu), {}, 0.0
        if set(options.only) != {"kernel"}:
            check_devices(TrainConfig.build({"gpu_ids": [options.gpu]}))
            card = torch.cuda.get_device_properties(device)
            ceiling = card.multi_processor_count * card.clock_rate * 1e3 * OPERATIONS_PER_CYCLE / OPERATIONS_PER_STEP
            print(f"{card.name}, torch {torch.__version__}\n")
        if {"speed", "agreement"} & set(options.only):
            models = {name: load_model(name) for name in options.models}
        if {"solving", "training"} & set(options.only):  # so that no timing includes compiling
            compile_kernels(TrainConfig.build({"gpu_ids": [options.gpu]}), Observer())
        parts: dict[str, Callable[[], None]] = {
            "speed": lambda: print_speed(models, device, options.sizes, ceiling),
            "agreement": lambda: print_agreement(models, device, options.episodes),
            "solving": lambda: print_trainings([options.gpu, -1], options.seeds, "--stop_when_solved"),
            "training": lambda: print_trainings([options.gpu, -1], options.seeds, ""),
            "kernel": print_kernel,
            "sanitize": lambda: print_sanitize(device),
        }
        for part in options.only:
            parts[part]()
            print()
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
