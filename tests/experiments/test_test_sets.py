"""Groups carry `vary` and `test_on` to their members, and never rank runs that had different tests."""

from pathlib import Path

import pytest

import walker
from tests.conftest import flags
from tests.experiments.kit import LEAST, refused, write_plan, write_toml
from walker.evaluation.statistics import compare_groups
from walker.runs.folder import open_run
from walker.runs.tables import read_rows

pytestmark = pytest.mark.usefixtures("inline", "made_up_scores", "cli")

TESTED = LEAST | {"test_episodes": 2}


def settings_of(group, member):
    return open_run(Path("logs", group, "runs", member)).settings()


def test_the_difference_in_mastery_by_hand():
    def side(*counts):
        scores = [[300.0] * count + [0.0] * (10 - count) for count in counts]
        return [{"episode_scores": each, "episode_endings": ["finished"] * 10, "mastered": 0} for each in scores]

    found = compare_groups({"a": side(7, 8, 9), "b": side(1, 2, 3)}, look=1)
    # 0.6 ± 2.999 √(0.02 / 3), at a first look.
    expected = {"mean": 0.6, "low": 0.355, "high": 0.845, "beyond_noise": True}
    assert found["differences"][0]["mastered"] == pytest.approx(expected, abs=1e-3)
    assert ". The share mastered is 80.0% for a and 20.0% for b, a difference of" in found["verdict"]
    assert "60.0 percentage points, which is beyond noise (95% interval 35.5 to 84.5)" in found["verdict"]
    among_three = compare_groups({"a": side(7, 8, 9), "b": side(1, 2, 3), "c": side(4, 5, 6)}, look=1)
    assert among_three["differences"][0]["mastered"]["low"] < 0.3


def test_only_sides_with_one_test_set_are_compared(cli):
    options = {name: value for name, value in LEAST.items() if name != "test_episodes"}
    sides = [write_toml(f"{name}.toml", **options, vary=f"difficulty=0:{top}") for name, top in (("a", 1), ("b", 2))]
    with pytest.warns(UserWarning, match="give --test_on"):
        apart = walker.compare(*sides, seeds=1)
    assert (apart.differences, apart.best_run) == ([], None)
    assert "different test sets are not compared" in apart.verdict
    done = cli("compare", *sides, "--seeds", 1, "--test_on", "difficulty=0:1:3", "--name", "c")
    together = open_run("c").result()
    assert "mastered" in together["differences"][0]
    assert "different" not in together["verdict"]
    assert "not a held-out test" in done.out
    member = settings_of("c", "b-seed1")
    assert (member["vary"], member["test_on"], member["test_episodes"]) == (
        ["difficulty=0:2"],
        ["difficulty=0:1:3"],
        102,
    )
    assert cli("report", "c").status == 0
    assert "in percentage points mastered" in Path("logs/c/report.html").read_text()
    assert cli("compare", "--resume", "c").status == 0


def test_a_batch_ranks_within_each_test_set_and_so_does_its_cross_table(cli):
    Path("calm.csv").write_text("push\n0\n1\n")
    Path("wild.csv").write_text("push\n0\n3\n")
    grid = {"vary": ["push=0:1", "push=0:2"], "test_on": ["calm.csv", "wild.csv"]}
    assert cli("batch", write_plan("plan.toml", {"name": "r", "grid": grid}, test_episodes=2)).status == 0
    rows = read_rows(Path("logs/plan/summary.csv"))
    assert [row["name"] for row in rows] == [f"r-varypush=0_{top}-{file}" for top in "12" for file in ("calm", "wild")]
    assert [(row["vary"], row["mastered"]) for row in rows[1:3]] == [("push=0:1", "0"), ("push=0:2", "0")]
    assert rows[0]["world"] == rows[2]["world"] != rows[1]["world"]
    assert len(open_run("plan").result()["best_runs"]) == 2

    assert "takes no --test_on" in refused(cli, "compare", "plan", "--cross", "--test_on", "stumps")
    cross = walker.compare("plan", cross=True, seeds=1, name="x").cross
    assert [world["course"] for world in cross["worlds"]] == [row["world"] for row in rows[:2]]
    member = settings_of("x", f"{cross['cells'][1]['group']}-seed1")
    assert (member["vary"], member["test_on"]) == (["push=0:1"], ["push=0.0", "push=3.0"])
    assert cross["cells"][1]["mastered"] == 0


def test_a_sweep_trains_every_scale_on_the_space(cli):
    sweep = "sweep", *flags(**TESTED), "--scale_legs", 1, 1.2, "--seeds", 1
    assert "cannot also vary scale_legs" in refused(cli, *sweep, "--vary", "scale_legs=0.8:1.2")
    done = cli(*sweep, "--vary", "stump=0:2", "--test_on", "stump=0:1:2", "--name", "s")
    assert "on the grid stump=0:1:2" in done.out
    assert open_run("s").result()["best_run"] is not None
    member = settings_of("s", "legs1.2-seed1")
    assert (member["vary"], member["env"], member["scale_legs"]) == (["stump=0:2"], "BipedalWalkerLevel-v0", 1.2)
