"""How reliably the defaults learn: on short budgets, in random worlds, and from a shipped model.

python -m benchmarks.worlds [--only PART ...] [--seed 1001] [--algo a3c]

Except in fine_tuning, each training has one worker, and they run side by side.
Every score is over 100 episodes on Box2D.
"""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np

from benchmarks.trainings import Training, train
from walker.runs.models import shipped_models
from walker.support.machine import usable_cores

TRAININGS = 20
SHORT_BUDGETS = {"ppo": 1_000_000, "a3c": 1_500_000}
LEG_SCALES = (0.7, 1.4)
SEGMENT_SCALES = (0.4, 1.75)
PHYSICS_SCALES = (0.55, 1.8)
PHYSICS = ("torque", "gravity", "hull_density", "friction")
HEAVY_BODIES = ("--hull_density 2.5", "--scale_legs 2")
SLIGHT_CHANGE = "--hull_density 1.1"
FINE_TUNING_SEEDS, FINE_TUNING_STEPS = 3, 2_000_000


def _train_each(commands: Sequence[str], first_seed: int) -> Iterator[Training]:
    """Yield a training for each line of options, in order. Each has a seed of its own."""
    seeded = [f"{options} --workers 1 --seed {seed}" for seed, options in enumerate(commands, first_seed)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        yield from pool.map(train, seeded)


def _print_scores(commands: Sequence[str], first_seed: int) -> None:
    print("| options | steps | score |\n|---|---|---|")
    solved = 0
    for options, run in zip(commands, _train_each(commands, first_seed), strict=True):
        solved += run.result["solved"]
        print(f"| `{options}` | {run.result['steps']:,} | {run.score:.1f} |", flush=True)
    print(f"\n{solved} of {len(commands)} solved\n")


def random_world(rng: np.random.Generator) -> str:
    """Return the options of a body and its physics, each number drawn uniformly from its range."""
    legs = " ".join(f"{scale:.2f}" for scale in rng.uniform(*SEGMENT_SCALES, 8))
    physics = " ".join(f"--{name} {rng.uniform(*PHYSICS_SCALES):.2f}" for name in PHYSICS)
    return f"--legs {legs} {physics}"


def budgets(options: argparse.Namespace) -> None:
    for algo, steps in SHORT_BUDGETS.items():
        scales = np.linspace(*LEG_SCALES, TRAININGS)
        _print_scores(
            [f"--algo {algo} --total_steps {steps} --scale_legs {scale:.2f}" for scale in scales], options.seed
        )


def worlds(options: argparse.Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    _print_scores([f"--algo {options.algo} {random_world(rng)}" for _ in range(TRAININGS)], options.seed)


def heavy(options: argparse.Namespace) -> None:
    _print_scores([f"--algo {options.algo} {body}" for body in HEAVY_BODIES], options.seed)


def fine_tuning(options: argparse.Namespace) -> None:
    """Print how far each shipped model's fitness drops, at worst, while it is fine-tuned for a heavier hull."""
    print("| model | workers | largest drop of each seed | mean gain at the end |\n|---|---|---|---|")
    common = f"{SLIGHT_CHANGE} --algo {options.algo} --total_steps {FINE_TUNING_STEPS} --test_episodes 0"
    seeds = range(options.seed, options.seed + FINE_TUNING_SEEDS)
    for model, workers in product(shipped_models(), (1, 2)):
        runs = [train(f"--load {model} --workers {workers} --seed {seed} {common}") for seed in seeds]
        checks = [[float(row["fitness"]) for row in run.metrics if row["fitness"]] for run in runs]
        drops = ", ".join(f"{each[0] - min(each):.0f}" for each in checks)
        gain = np.mean([each[-1] - each[0] for each in checks])
        print(f"| `{model}` | {workers} | {drops} | {gain:+.0f} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (budgets, worlds, heavy, fine_tuning)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=1001, help="draws the worlds, and seeds the first training")
    parser.add_argument("--algo", default="a3c", help="the learner, but for the short budgets, which try both")
    options = parser.parse_args()
    for name in options.only:
        print(f"\n## {name}\n", flush=True)
        parts[name](options)


if __name__ == "__main__":
    main()
