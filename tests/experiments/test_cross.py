"""`compare BATCH --cross`."""

import json
from pathlib import Path

import pytest

import walker
from tests.conftest import flags
from tests.experiments.kit import LEAST, refused, score_by, write_plan
from walker.runs.folder import open_run
from walker.runs.tables import read_rows

pytestmark = pytest.mark.usefixtures("inline", "cli")
# By leg scale and gravity. Short legs do not walk on the moon.
SCORES = {(1, 0.5): 300, (1, 1.5): 310, (1.2, 0.5): 340, (1.2, 1.5): 250, (0.8, 0.5): -90, (0.8, 1.5): 311}


@pytest.fixture
def worlds(monkeypatch):
    score_by(monkeypatch, lambda config: SCORES[config.leg_scales[0], config.gravity] + config.seed)
    moon = {"name": "moon", "gravity": 0.5, "scale_legs": 1.2, "gamma": 0.5, "grid": {"seed": [1, 2]}}
    heavy = {"name": "heavy", "gravity": 1.5, "scale_legs": 0.8, "total_steps": 96}
    return walker.batch(write_plan("worlds.toml", moon, heavy, test_episodes=1))


@pytest.mark.slow
def test_each_body_is_trained_in_each_world_and_ranked_only_there(cli, worlds):
    done = cli("compare", "--cross", "worlds", *flags(seeds=3, name="c"))
    assert done.status == 0, done.err
    # Three seeds that score 1 apart have an interval of 4.303 / √3.
    assert [line.split() for line in done.out.splitlines()[2:5]] == [
        ["stock", "302.0", "±", "2.5", "312.0", "±", "2.5"],
        ["moon-seed1", "342.0", "±", "2.5", "252.0", "±", "2.5"],
        ["heavy", "3", "of", "3", "did", "not", "walk", "313.0", "±", "2.5"],
    ]
    assert "Best run" not in done.out
    result = json.loads(Path("logs/c/result.json").read_text())
    assert result["verdict"] == (
        "In moon, the best body is moon-seed1, beyond noise; heavy did not always walk. "
        "In heavy, the test cannot tell which is best of stock, heavy. "
        "The better body depends on the world: moon-seed1 beats stock in moon, and loses in heavy."
    )
    assert [
        (row["body"], row["world"], row["home"], row["verdict"]) for row in read_rows(Path("logs/c/cross.csv"))
    ] == [
        ("stock", "moon", "False", "worse"),
        ("stock", "heavy", "False", "tied"),
        ("moon-seed1", "moon", "True", "best"),
        ("moon-seed1", "heavy", "False", "worse"),
        ("heavy", "moon", "False", "did not walk"),
        ("heavy", "heavy", "True", "tied"),
    ]
    assert ({row["steps"] for row in result["runs"]}, result["best_run"]) == ({96}, None)
    visitor = open_run("c/heavy-in-moon-seed2").settings()
    assert (visitor["legs"], visitor["gravity"], visitor["gamma"]) == ([0.8] * 8, 0.5, 0.5)


def test_it_goes_on_like_any_group_even_once_the_batch_has_gone(cli, worlds):
    first = walker.compare(worlds, cross=True, seeds=1)
    assert "do not show that the better body depends on the world" in first.verdict
    assert f"{first.name}: 0 of 6 runs to do" in cli("compare", "worlds", "--cross", "--seeds", 1).err
    Path("logs/worlds").rename("elsewhere")
    resumed = walker.compare(resume=first.name, seeds=2)
    assert [cell["scores"] for cell in resumed.cross["cells"][:2]] == [[301, 302], [311, 312]]


def test_an_evolution_brings_its_winners_legs_and_physics(made_up_scores):
    search = {"command": "evolve", "population": 2, "generations": 1, "steps_per_candidate": 64, "final_steps": 0}
    genes = {"scale_legs": {"low": 1.1, "high": 1.3}, "torque": {"low": 0.5, "high": 0.6}}
    walker.batch(write_plan("plan.toml", search | {"name": "found", "genes": genes}, {"name": "strong", "torque": 2}))
    winner = open_run("plan/found").result()
    result = walker.compare("plan", cross=True, seeds=1, test_episodes=1, name="c")
    trained = {cell["group"]: open_run(f"c/{cell['group']}-seed1").settings() for cell in result.cross["cells"]}
    assert {label: (settings["legs"], settings["torque"]) for label, settings in trained.items()} == {
        "stock-in-found": ([1] * 8, 1),
        "stock-in-strong": ([1] * 8, 2),
        "found-in-found": (winner["legs"], winner["best_genes"]["torque"]),
        "found-in-strong": (winner["legs"], 2),
    }


def test_each_terrain_file_is_a_world_that_outlasts_the_file(made_up_scores):
    for name, height in (("up", 1), ("down", -1)):
        Path(f"{name}.csv").write_text(f"x,height\n0,0\n90,{height}\n")
    walker.batch(write_plan("plan.toml", {"name": "hill", "grid": {"terrain": ["up.csv", "down.csv"]}}))
    Path("down.csv").unlink()
    result = walker.compare("plan", cross=True, seeds=1, test_episodes=1, name="c")
    assert [world["name"] for world in result.cross["worlds"]] == ["hill-up", "hill-down"]
    assert open_run("c/stock-in-hill-down-seed1").settings()["terrain_points"] == [[0, 0], [90, -1]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "takes one batch"),
        (["alone", "alone"], "takes one batch"),
        (["alone"], "was made by train"),
        (["nothing"], "no run nothing"),
        (["alone", "--gravity", 1], "takes no --gravity"),
    ],
)
def test_bad_input_is_refused(cli, arguments, cause):
    walker.train(**LEAST, name="alone")
    assert cause in refused(cli, "compare", *arguments, "--cross")
