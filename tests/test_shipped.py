"""The models that install with the package."""

import numpy as np
import pytest

import walker
from benchmarks.agreement import box2d_episodes, fast_episodes
from walker.runs.models import load_model, shipped_models

NAMES = (
    "evolved", "evolved-grass", "evolved-hardcore", "evolved-wild", "generalist", "hardcore", "legs1.2", "robust",
    "stock", "stock-grass", "stock-hardcore", "thrifty-grass", "thrifty-hardcore",
)  # fmt: skip


def test_they_are_all_there_and_small():
    assert sorted(shipped_models()) == list(NAMES)
    assert sum(path.stat().st_size for path in shipped_models().values()) < 5e6
    assert walker.load_policy("legs1.2").legs == [1.2] * 8


@pytest.mark.parametrize("name", NAMES)
def test_each_solves_its_course_alike_in_both_simulators(name):
    model = load_model(name)
    if name in ("generalist", "evolved-wild"):  # many of its own levels cannot be passed
        model = model._replace(settings=model.settings | {"env": "BipedalWalkerHardcore-v3"})
    (returns, steps), (fast_returns, fast_steps) = box2d_episodes(model, 9), fast_episodes(model, 128)
    obstacles = model.settings["env"] != "BipedalWalker-v3"  # which make episodes differ far more
    assert np.median(returns) > 300
    assert np.median(fast_returns) == pytest.approx(np.median(returns), abs=5 if obstacles else 1)
    assert np.median(fast_steps) == pytest.approx(np.median(steps), abs=100 if obstacles else 20)


@pytest.mark.parametrize("level", [(0, 0, 0, 5, 5, 0, 0, 1), (0, 10, 10, 0, 0, 0, 0, 1)], ids=["stumps", "pits"])
def test_the_wild_walker_crosses_the_largest_obstacles(level):
    assert walker.evaluate("evolved-wild", level=level, episodes=5, workers=1)["score_median"] > 300


def test_the_robust_walker_withstands_disturbances_that_fell_the_default_one():
    disturbed = {"push": 2, "sensor_noise": 0.03, "action_delay": 1, "episodes": 3, "workers": 1}
    assert walker.evaluate("robust", **disturbed)["score_median"] > 300
    assert walker.evaluate("stock-grass", **disturbed)["score_median"] < 100
