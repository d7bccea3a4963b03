import pytest

from walker.evaluation.statistics import baseline_verdict, t_critical
from walker.experiments.verdicts import Trained, judge_scales

LEVEL = [(25, 100), (50, 290), (75, 305), (100, 310)]


def verdicts(**scales):
    trainings = {float(number): trained for number, trained in enumerate(scales.values(), 1)}
    return judge_scales(trainings)


def seeds(*scores, checks=LEVEL):
    return [Trained(score, checks) for score in scores]


def test_t_agrees_with_the_tables():
    assert [t_critical(freedom) for freedom in (1, 2, 10, 99)] == pytest.approx([12.706, 4.303, 2.228, 1.984], abs=1e-3)


def test_the_baseline_is_compared_in_pairs():
    assert "3.0 more than the baseline, which is beyond noise" in baseline_verdict([103, 202, 304], [100, 200, 300])
    assert "within noise" in baseline_verdict([110, 190, 309], [100, 200, 300])
    assert "within noise" in baseline_verdict([300], [100])
    assert "baseline's training failed" in baseline_verdict([300], [])


def test_a_clear_winner_and_its_interval():
    found = verdicts(a=seeds(300, 301, 302), b=seeds(320, 321, 322))
    assert [row["verdict"] for row in found["scales"]] == ["worse", "best"]
    assert (found["scales"][1]["low"], found["scales"][1]["high"]) == pytest.approx((318.516, 323.484), abs=1e-3)
    assert found["verdict"] == "Scale 2 walks best, beyond noise."


def test_ties_and_undertraining():
    rising = [(25, -90), (50, 0), (75, 120), (100, 250)]
    found = verdicts(a=seeds(300, 320), b=seeds(305, 325), c=seeds(250, 240, checks=rising), d=seeds(-90, 5), e=[])
    assert [row["verdict"] for row in found["scales"]] == ["tied", "tied", "undertrained", "undertrained", "no score"]
    assert "Scales 1, 2 are tied" in found["verdict"]
    assert [row["verdict"] for row in verdicts(a=seeds(200), b=seeds(320))["scales"]] == ["tied", "tied"]
