"""Stock or evolved legs, with or without rungs, on equal steps: which of the two does the course HighStump need?

python -m benchmarks.legs_and_curriculum [--steps 20000000] [--seeds 5] [--evolved RUN]

The recipe examples/evolve-for-course.toml first finds the evolved legs. Only its body is used: every training starts
from scratch.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

import walker
from walker.evaluation.statistics import Estimate, mean_interval, welch_difference

RECIPE = Path(__file__).parents[1] / "examples" / "evolve-for-course.toml"
HIGH_STUMP = (0, 0, 0, 5, 5, 0, 0, 1)
SEARCH_SEED = 3701
FIRST_SEED = 3711
# A search ends by training a baseline. The stock sides are that already, so its own gets no steps to speak of.
TOKEN_BASELINE = {"confirm_seeds": 1, "confirm_steps": 1, "confirm_episodes": 1}


class Side(NamedTuple):
    legs: str
    curriculum: str


RUNGS, NO_RUNGS = "terrain", "body"
BOTH = Side("evolved", RUNGS)
SIDES = (BOTH, Side("evolved", NO_RUNGS), Side("stock", RUNGS), Side("stock", NO_RUNGS))


def common_options(folder: str) -> dict[str, Any]:
    """Return the options that the search and the trainings share, for a run that is saved in `folder`."""
    folders = {"log_dir": f"{folder}/logs", "model_dir": f"{folder}/models"}
    return {"level": HIGH_STUMP, "workers": 1, "test_episodes": 0} | folders


def searched_legs() -> list[float]:
    """Run the recipe, and return its winner's legs."""
    with tempfile.TemporaryDirectory() as folder:
        run = walker.evolve(config=RECIPE, seed=SEARCH_SEED, **TOKEN_BASELINE, **common_options(folder))
        return walker.load_policy(run.model).legs


def score_of(side: Side, seed: int, evolved_legs: list[float], options: argparse.Namespace) -> float:
    """Train one walker, and return its score."""
    body: dict[str, Any] = {"legs": evolved_legs} if side.legs == "evolved" else {}
    with tempfile.TemporaryDirectory() as folder:
        run = walker.train(
            curriculum=side.curriculum, total_steps=options.steps, seed=seed, **body, **common_options(folder)
        )
        score = walker.evaluate(run.model, episodes=options.episodes, workers=1).score
    print(f"{side.legs} legs, curriculum {side.curriculum}, seed {seed}: {score:.1f}", flush=True)
    return score


def in_words(estimate: Estimate) -> str:
    return f"{estimate.mean:.0f} ± {estimate.margin:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=20_000_000, help="of each training")
    parser.add_argument("--seeds", type=int, default=5, help="trainings of each side")
    parser.add_argument("--episodes", type=int, default=100, help="that score each walker")
    parser.add_argument("--evolved", metavar="RUN", help="take the legs of this finished search, and skip the recipe")
    options = parser.parse_args()
    if options.seeds < 2:
        parser.error("an interval needs at least 2 seeds")
    legs = walker.load_policy(options.evolved).legs if options.evolved else searched_legs()
    print(f"The evolved legs are {[round(scale, 2) for scale in legs]}.", flush=True)

    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    runs = [(side, seed) for side in SIDES for seed in seeds]
    results = Parallel(n_jobs=-1, batch_size=1)(delayed(score_of)(side, seed, legs, options) for side, seed in runs)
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
