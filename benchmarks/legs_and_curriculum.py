"""Stock or evolved legs, with or without rungs, on equal steps: which of the two does the course HighStump need?

python -m benchmarks.legs_and_curriculum [--steps 50000000] [--seeds 3]

The evolved legs are searched for within those steps, by the recipe examples/evolve-for-course.toml.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

import walker
from walker.evaluation.statistics import Estimate, mean_interval, welch_difference

RECIPE = Path(__file__).parents[1] / "examples" / "evolve-for-course.toml"
HIGH_STUMP = (0, 0, 0, 5, 5, 0, 0, 1)
FIRST_SEED = 3511
# A search ends by training a baseline. The stock sides are that already, so its own gets no steps to speak of.
TOKEN_BASELINE = {"confirm_seeds": 1, "confirm_steps": 1, "confirm_episodes": 1}


class Side(NamedTuple):
    legs: str
    curriculum: str


RUNGS, NO_RUNGS = "terrain", "body"
BOTH = Side("evolved", RUNGS)
SIDES = (BOTH, Side("evolved", NO_RUNGS), Side("stock", RUNGS), Side("stock", NO_RUNGS))


def score_of(side: Side, seed: int, options: argparse.Namespace) -> float:
    """Train one walker on one worker, and return its score."""
    with tempfile.TemporaryDirectory() as folder:
        common = {
            "level": HIGH_STUMP, "curriculum": side.curriculum, "total_steps": options.steps, "seed": seed,
            "workers": 1, "test_episodes": 0, "log_dir": f"{folder}/logs", "model_dir": f"{folder}/models",
        }  # fmt: skip
        is_evolved = side.legs == "evolved"
        run = walker.evolve(config=RECIPE, **TOKEN_BASELINE, **common) if is_evolved else walker.train(**common)
        score = walker.evaluate(run.model, episodes=options.episodes, workers=1).score
        legs = [round(scale, 2) for scale in walker.load_policy(run.model).legs[:4]]
    print(f"{side.legs} legs {legs}, curriculum {side.curriculum}, seed {seed}: {score:.1f}", flush=True)
    return score


def in_words(estimate: Estimate) -> str:
    return f"{estimate.mean:.0f} ± {estimate.margin:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=50_000_000, help="of each training or search")
    parser.add_argument("--seeds", type=int, default=3, help="trainings of each side")
    parser.add_argument("--episodes", type=int, default=100, help="that score each walker")
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("an interval needs at least 2 seeds")
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    runs = [(side, seed) for side in SIDES for seed in seeds]
    results = Parallel(n_jobs=-1, batch_size=1)(delayed(score_of)(side, seed, options) for side, seed in runs)
    score_by_run = dict(zip(runs, results, strict=True))
    scores = {side: [score_by_run[side, seed] for seed in seeds] for side in SIDES}

    comparisons = len(SIDES) - 1
    print(f"\n| legs | curriculum | score | the first row's lead, corrected for {comparisons} comparisons |")
    print("|---|---|---|---|")
    for side in SIDES:
        lead = "" if side == BOTH else in_words(welch_difference(scores[BOTH], scores[side], comparisons))
        print(f"| {side.legs} | {side.curriculum} | {in_words(mean_interval(scores[side]))} | {lead} |")


if __name__ == "__main__":
    main()
