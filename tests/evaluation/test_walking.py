import pytest

from walker.config.training import TrainConfig
from walker.evaluation.walking import why_not_walking, with_advice


@pytest.mark.parametrize(
    ("distances", "fell", "said"),
    [
        ([2, 3, 4], [True] * 3, "falls after about 3 m"),
        ([-1.5], [True], "falls at the start"),
        ([0.2, 0.4, 3], [False, False, True], "stands still at the start"),
        ([3] * 9 + [30], [True] * 10, "falls after about 3 m"),
    ],
)
def test_a_model_that_does_not_walk_is_told_how_it_fails(distances, fell, said):
    assert said in why_not_walking(distances, fell)


@pytest.mark.parametrize("distances", [[84], [12, 15], [4, 4, 4, 25]])
def test_a_walker_that_falls_further_on_walks(distances):
    assert why_not_walking(distances, [True] * len(distances)) is None


def test_a_long_dive_on_long_legs_is_no_walk():
    assert "falls" in why_not_walking([12], [True], legs=[3.0] * 8)


def test_the_advice_names_only_settings_that_differ_from_the_defaults():
    repeated = TrainConfig.build(TrainConfig.build({"algo": "ppo", "lr": 0.5}).plain())
    assert with_advice("It fell.", repeated) == "It fell. Try more training steps; or the defaults in place of your lr."
