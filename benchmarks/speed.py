"""The tables of docs/performance.md, in one run. It needs an otherwise idle machine.

python -m benchmarks.speed [--only PART ...] [--peer_seconds 1200]
"""

import argparse
from statistics import median

from benchmarks.simulator import SHIPPED, compare_simulators, measure_scaling, print_comparison, print_scaling
from benchmarks.trainings import train
from walker.runs.models import load_model

LEARNERS = ("ppo", "a3c")
SEEDS = range(201, 206)


def simulators(options: argparse.Namespace) -> None:
    for env, name in SHIPPED.items():
        print(f"\n{env}\n")
        print_comparison(compare_simulators(load_model(name), env))


def walkers(options: argparse.Namespace) -> None:
    print_scaling(measure_scaling(load_model("stock"), "BipedalWalker-v3"))


def solving(options: argparse.Namespace) -> None:
    print("| learner | median CPU s | CPU s by seed | median steps | scores on Box2D |\n|---|---|---|---|---|")
    for algo in LEARNERS:
        common = f"--algo {algo} --workers 1 --stop_when_solved --test_episodes 0"
        runs = [train(f"{common} --seed {seed}", scored_afterwards=True) for seed in SEEDS]
        seconds = [run.cpu_seconds for run in runs]
        print(
            f"| {algo} | {median(seconds):.1f} | {', '.join(f'{each:.1f}' for each in seconds)} "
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
    print("| learner | steps a second, 1 worker | 2 workers | ratio | MB a process |\n|---|---|---|---|---|")
    for algo in LEARNERS:
        common = f"--algo {algo} --test_episodes 0"
        one, two = (train(f"{common} --workers {count} --total_steps {count}e6") for count in (1, 2))
        print(
            f"| {algo} | {one.steady_speed:,.0f} | {two.steady_speed:,.0f} | {two.steady_speed / one.steady_speed:.2f} "
            f"| {max(one.megabytes, two.megabytes):.0f} |",
            flush=True,
        )


def memory(options: argparse.Namespace) -> None:
    print("| simulator | steps | peak MB | ten times the steps |\n|---|---|---|---|")
    for sim, steps in (("fast", 300_000), ("box2d", 10_000)):
        common = f"--sim {sim} --workers 1 --test_episodes 0"
        short, long = (train(f"{common} --total_steps {count}") for count in (steps, 10 * steps))
        print(f"| {sim} | {steps:,} | {short.megabytes:.0f} | {long.megabytes:.0f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (simulators, walkers, solving, peer, workers, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--peer_seconds", type=float, default=1200, help="CPU seconds for Stable-Baselines3")
    options = parser.parse_args()
    train("--total_steps 1 --test_episodes 0 --workers 1")  # so that no timing includes compiling
    for name in options.only:
        print(f"\n## {name}\n", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
