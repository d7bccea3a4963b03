"""The tables of docs/results.md, in one run. It needs an otherwise idle machine.

python -m benchmarks.speed [--only PART ...] [--peer_seconds 1200]
"""

import argparse
from collections.abc import Sequence
from statistics import median

from benchmarks.simulator import SHIPPED, compare_simulators, measure_scaling, print_comparison, print_scaling
from benchmarks.trainings import train
from walker.runs.models import load_model
from walker.support.machine import usable_cores

LEARNERS = ("ppo", "a3c")
SEEDS = range(201, 206)
STANDARD_CORE = 5000  # Gymnasium's steps a second on the core that times are scaled to


def speeds(steps: int = 1000) -> tuple[float, float]:
    """Steps a second of Gymnasium and of the bare fast simulator, as this core runs just now."""
    measured = compare_simulators(load_model("stock"), "BipedalWalker-v3", steps)
    gymnasium, *_, fast = (speed.steps_per_second for speed in measured.values() if speed)
    return gymnasium, fast


def learners(options: argparse.Namespace) -> None:
    print("| learner | steps a second | the bare simulator's | share |\n|---|---|---|---|")
    for algo in LEARNERS:
        before, run, after = speeds()[1], train(f"--algo {algo} --workers 1 --test_episodes 0"), speeds()[1]
        speed, bare = run.result["steps"] / run.result["seconds"], (before + after) / 2
        print(f"| {algo} | {speed:,.0f} | {bare:,.0f} | {speed / bare:.0%} |", flush=True)


def readme(options: argparse.Namespace) -> None:
    before, run, after = speeds()[0], train("--model MLP --scale_legs 1.2 --seed 201"), speeds()[0]
    scaled = run.wall_seconds * (before + after) / 2 / STANDARD_CORE
    print(f"score {run.score:.1f} in {run.wall_seconds:.1f} s, which is {scaled:.1f} s on standard cores")


def simulators(options: argparse.Namespace) -> None:
    for env, name in SHIPPED.items():
        print(f"\n{env}\n")
        print_comparison(compare_simulators(load_model(name), env))


def walkers(options: argparse.Namespace) -> None:
    print_scaling(measure_scaling(load_model("stock"), "BipedalWalker-v3"))


def solving(options: argparse.Namespace) -> None:
    _print_times_to_solve(LEARNERS, "BipedalWalker-v3", episodes=100)


def solving_hardcore(options: argparse.Namespace) -> None:
    _print_times_to_solve(["ppo"], "BipedalWalkerHardcore-v3", episodes=500)


def _print_times_to_solve(learners: Sequence[str], env: str, episodes: int) -> None:
    print("| learner | median CPU s | on a standard core | CPU s by seed | median steps | scores on Box2D |")
    print("|---|---|---|---|---|---|")
    for algo in learners:
        common = f"--env {env} --algo {algo} --workers 1 --stop_when_solved --test_episodes 0"
        runs, gymnasium = [], []
        for seed in SEEDS:
            gymnasium.append(speeds(300)[0])
            runs.append(train(f"{common} --seed {seed}", scored_afterwards=True, episodes=episodes))
        seconds = [run.cpu_seconds for run in runs]
        print(
            f"| {algo} | {median(seconds):.1f} | {median(seconds) * median(gymnasium) / STANDARD_CORE:.1f} "
            f"| {', '.join(f'{each:.1f}' for each in seconds)} "
            f"| {median(run.result['steps'] for run in runs):,} | {', '.join(f'{run.score:.1f}' for run in runs)} |",
            flush=True,
        )


def peer(options: argparse.Namespace) -> None:
    from benchmarks.peer import train_peer

    run = train_peer(options.peer_seconds)
    print(
        f"Stable-Baselines3 PPO: return {run.recent_return:.0f} after {run.cpu_seconds:.0f} CPU s, {run.steps:,} steps"
    )


def workers(options: argparse.Namespace) -> None:
    """Default trainings on 1, 2, 4 and so on of the machine's cores."""
    counts = [2**power for power in range(usable_cores().bit_length())]
    seeds = range(SEEDS.start, SEEDS.start + options.worker_seeds)
    print("| learner | workers | steps a second | times one worker's | seconds of training | MB a process | scores |")
    print("|---|---|---|---|---|---|---|")
    for algo in LEARNERS:
        speed_of = {}
        for count in counts:
            common = f"--algo {algo} --workers {count} --test_episodes 0"
            runs = [train(f"{common} --seed {seed}", scored_afterwards=True) for seed in seeds]
            speed_of[count] = median(run.steady_speed for run in runs)
            print(
                f"| {algo} | {count} | {speed_of[count]:,.0f} | {speed_of[count] / speed_of[1]:.1f} "
                f"| {median(run.result['seconds'] for run in runs):.1f} | {max(run.megabytes for run in runs):.0f} "
                f"| {', '.join(f'{run.score:.1f}' for run in runs)} |",
                flush=True,
            )


def memory(options: argparse.Namespace) -> None:
    print("| simulator | steps | peak MB | ten times the steps |\n|---|---|---|---|")
    for sim, steps in (("fast", 300_000), ("box2d", 10_000)):
        common = f"--sim {sim} --workers 1 --test_episodes 0"
        short, long = (train(f"{common} --total_steps {count}") for count in (steps, 10 * steps))
        print(f"| {sim} | {steps:,} | {short.megabytes:.0f} | {long.megabytes:.0f} |", flush=True)


def main() -> None:
    every_part = simulators, walkers, learners, solving, solving_hardcore, readme, peer, workers, memory
    parts = {part.__name__: part for part in every_part}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--peer_seconds", type=float, default=1200, help="CPU seconds for Stable-Baselines3")
    parser.add_argument("--worker_seeds", type=int, default=1, help="trainings for each count of workers")
    options = parser.parse_args()
    train("--total_steps 1 --test_episodes 0 --workers 1")  # so that no timing includes compiling
    for name in options.only:
        print(f"\n## {name}\n", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
