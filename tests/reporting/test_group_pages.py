import os
import re
import shutil
from pathlib import Path

import pytest
import tomli_w

import walker
from tests.evolution.conftest import LEAST, inline  # noqa: F401
from tests.reporting.reading import Page, domain, series
from tests.reporting.synthetic import (
    MARKUP,
    NAME,
    WHY_NOT,
    fill_training,
    new_member,
    new_run,
    out_of_time,
    scored,
    synthetic_batch,
    synthetic_comparison,
    synthetic_cross,
    synthetic_plan,
    synthetic_sweep,
    write_table,
)
from walker.evaluation.statistics import compare_groups
from walker.experiments.sweep import Trained, judge_scales
from walker.reporting.records import entries_of, grouped
from walker.reporting.report import write_report
from walker.runs.folder import CODE_FILE
from walker.runs.formats import write_json
from walker.support.program import command


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.name != ".lock"}


def test_a_sweep_names_its_best_run_and_leads_to_each_member(tmp_path):
    run = synthetic_sweep(tmp_path, {0.8: [250.0, 270.0], 1.2: [310.0]})
    page = Page(write_report([run]))
    assert page.conclusion == "A made-up verdict. The scores are on BipedalWalker-v3."
    assert "The best run, legs1.2-seed0, scores 310.0 (95% interval 285.6 to 312.2)" in page.text
    assert [row[:4] for row in page.rows("The sweep")] == [["0.8", "260", "240", "280"], ["1.2", "310", "–", "–"]]
    assert {"95% interval, low and high", "tied, worse"} <= set(page.facts)
    assert [Page(path).headings[0] for path in page.links.values()] == [
        "legs0.8-seed0",
        "legs0.8-seed1",
        "legs1.2-seed0",
    ]


def test_a_large_sweep_writes_some_pages_of_each_scale_and_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr("walker.reporting.report.MOST_MEMBER_PAGES", 3)
    run = synthetic_sweep(tmp_path, {0.8: [250.0, 260.0, 270.0], 1.2: [300.0, 305.0, 310.0]})
    links = Page(write_report([run])).links
    assert list(links) == ["legs0.8-seed0", "legs1.2-seed0", "legs1.2-seed2"]
    for path in links.values():
        path.write_bytes(path.read_bytes() + b"kept")
    os.utime(links["legs0.8-seed0"], (0, 0))
    write_report([run])
    assert [path.read_bytes().endswith(b"kept") for path in links.values()] == [False, True, True]
    monkeypatch.chdir(tmp_path)  # their commands were for another folder
    write_report([run])
    assert not any(path.read_bytes().endswith(b"kept") for path in links.values())


def test_a_batch_groups_its_seeds_and_lists_failed_and_waiting_runs(tmp_path):
    page = Page(write_report([synthetic_batch(tmp_path)]))
    assert "with lr varied, the mean scores are 311.0 for fast and 256.0 for slow." in page.conclusion
    assert "ranked apart. Of 9 runs: 7 finished, 1 failed, 1 not started." in page.conclusion
    assert [row[:3:2] for row in page.rows("The runs")[-3:]] == [
        [NAME, "finished"],
        ["=bad", "failed"],
        ["later", "not started"],
    ]
    assert page.rows("Failures") == [["=bad", MARKUP]]
    assert Page(page.links[NAME]).headings[0] == NAME
    assert page.rows("Scores")[0] == [
        "slow",
        "BipedalWalker-v3",
        "3",
        "256",
        "248.5",
        "263.5",
    ]  # 4.303 × 3 / √3 on either side
    assert series(page.charts["Fitness against steps"], "fast (3 seeds)")[-1]["y"] == 311
    assert ["fast", "env BipedalWalker-v3; lr 0.004"] in page.rows("Settings that differ")


def test_a_comparison_gives_its_verdict_and_its_differences(tmp_path):
    run = synthetic_comparison(tmp_path)
    page = Page(write_report([run]))
    assert page.conclusion.startswith(run.result()["verdict"])
    assert page.rows("Scores")[-1] == ["long minus short", "20", "17.73", "22.27", "beyond noise"]


def test_a_plan_is_headed_by_what_it_varied_and_not_by_its_two_highest(tmp_path):
    sides = {"a3c": ({}, [300.0]), "ppo": ({"algo": "ppo"}, [310.0])}
    sides |= {"x": ({"scale_legs": 1.2, "tau": 0.5}, [350.0]), "y": ({"gamma": 0.9, "hidden_size": 8}, [340.0])}
    assert Page(write_report([synthetic_plan(tmp_path, sides)])).conclusion.startswith(
        "On BipedalWalker-v3, with algo varied, the mean scores are 310.0 for ppo-seed1 and 300.0 for a3c-seed1. "
        "The highest of all is 350.0, for x-seed1."
    )


def test_unequal_budgets_are_not_ranked(tmp_path):
    sides = {"long": ({"total_steps": 800_000}, [350.0, 352.0]), "short": ({"total_steps": 200_000}, [300.0, 302.0])}
    conclusion = Page(write_report([synthetic_plan(tmp_path, sides)])).conclusion
    assert "301.0 for short after 200,000 steps and 351.0 for long after 800,000 steps" in conclusion
    assert "Their budgets differ, so they are not ranked." in conclusion


def test_a_group_with_a_run_that_did_not_walk_is_marked_and_not_ranked(tmp_path):
    sides = {"stock": ({}, [100.0, 110.0]), "long": ({"scale_legs": 1.5}, [350.0, -90.0])}
    page = Page(write_report([synthetic_plan(tmp_path, sides)]))
    assert page.conclusion == (
        "On BipedalWalker-v3, stock has a mean score of 105.0 over 2 runs. "
        "Not ranked, because a run did not learn to walk: long."
    )
    assert page.rows("Scores")[1] == ["long", "2", "–", "–", "–", "1 did not learn to walk"]
    assert [row[-1] for row in page.rows("The runs")] == ["–", "–", "–", WHY_NOT]
    chart = page.charts["Scores on BipedalWalker-v3"]
    assert [dot["tip"] for dot in series(chart, "did not learn to walk")] == [
        "long-seed2\nscore: -90\ndid not learn to walk"
    ]
    assert {mark["y"] for mark in series(chart, "mean, with its 95% interval")} == {0}


def test_two_seeds_are_both_drawn_and_their_interval_does_not_stretch_the_axis(tmp_path):
    page = Page(write_report([synthetic_plan(tmp_path, {"a": ({}, [20.0, 340.0])})]))
    assert page.rows("Scores")[0][-2:] == ["-1,853", "2,213"]
    assert domain(page.charts["Scores on BipedalWalker-v3"], "x") == [-60, 420]
    tips = [point["tip"] for point in series(page.charts["Fitness against steps"], "a (2 seeds)")]
    assert {tip.split("\n")[0] for tip in tips} == {"a-seed1", "a-seed2", "a (2 seeds)"}


def test_runs_that_differ_in_several_settings_are_not_a_test_of_one(tmp_path):
    small = fill_training(new_run(tmp_path, "train", "small-legs", scale_legs=0.8, lr=0.01, gamma=0.9), 250.0)
    large = fill_training(new_run(tmp_path, "train", "large-legs", scale_legs=1.2, lr=0.02, gamma=0.95), 300.0)
    conclusion = Page(write_report([small, large])).conclusion
    assert (
        "They differ in 3 settings (scale_legs, lr and gamma), so a gap cannot be put down to any one setting."
        in conclusion
    )


def test_an_evolutions_genes_are_among_the_settings_that_differ(tmp_path):
    training = fill_training(new_run(tmp_path, "train", "plain", lr=0.002), 300.0)
    genes = {
        "lr": {"scale": "log", "low": 0.001, "high": 0.004},
        "legs_2": {"scale": "linear", "low": 0.5, "high": 2.0},
    }
    evolution = new_run(tmp_path, "evolve", "search", lr=0.002, genes=genes)
    winner = {"best_candidate": 0, "best_genes": {"lr": 0.003, "legs_2": 1.5}, "baseline_steps": 0}
    evolution.finish(scored([320, 322]) | winner | {"ended_by": "generations"})
    _, bounds, found = Page(write_report([training, evolution])).rows("Settings that differ")
    assert all(words in bounds[1] for words in ("lr evolved, 0.001 to 0.004", "thigh length evolved, 0.5 to 2"))
    assert found == ["search", "lr 0.003; thigh length 1.5"]


def test_a_members_page_leads_to_its_group_and_stops_saying_that_it_runs(tmp_path):
    group = new_run(tmp_path, "batch", "plan")
    member = fill_training(new_member(group, "one"))
    write_table(group, "summary.csv", [{"name": "one", "state": "running"}])
    with group.held(), member.held():
        assert "it was running when" in Page(Page(write_report([group])).links["one"]).text
    page = Page(write_report([group]))
    assert page.conclusion.endswith("Of 1 run: 1 stopped.")
    own = Page(page.links["one"])
    assert own.links["plan"].samefile(page.path)
    assert own.commands == [command(f"batch --resume {group.logs}")]
    assert page.facts["steps so far"] == "1,000,000"


@pytest.mark.parametrize("saved", [{"effort_weight": 0.3, "lr": 0.002}, {}])
def test_a_sweeps_settings_are_those_that_its_members_had(tmp_path, saved):
    sweep = new_run(tmp_path, "sweep", "sweep", scale_legs=[1.0, 2.0], gamma=0.9, **saved)
    for scale, effort_weight in ((1.0, 0.3), (2.0, 0.05)):
        new_member(sweep, f"legs{scale:g}", scale_legs=scale, effort_weight=effort_weight, gamma=0.9, lr=0.001)
    page = Page(write_report([sweep]))
    assert "effort_weight" not in page.facts
    assert (page.facts["gamma"], page.facts["lr"], page.facts["scale_legs"]) == ("0.9", "0.001", "1, 2")
    assert page.rows("Settings that differ")[1] == ["scale_legs 2", "scale_legs 2; effort_weight 0.05"]


def test_a_batchs_range_of_steps_takes_in_the_member_that_was_starved(tmp_path):
    budgets = {"long": (800_000, 350.0), "short": (400_000, 300.0), "starved": (100_000, -90.0)}
    run = synthetic_plan(tmp_path, {name: ({"total_steps": steps}, [top]) for name, (steps, top) in budgets.items()})
    run.finish(run.result() | {"notes": ["Runs had from 400,000 to 800,000 steps, so their order is no test."]})
    text = Page(write_report([run])).text
    assert "Runs had from 100,000 to 800,000 steps" in text
    assert "from 400,000" not in text


def test_members_that_ran_out_of_time(tmp_path):
    group = new_run(tmp_path, "batch", "plan")
    fill_training(new_member(group, "cut", total_steps=4_000_000), 200.0, ended_by="max_seconds")
    new_member(group, "late", "evolve").finish(out_of_time(0))
    page = Page(write_report([group]))
    assert page.conclusion.endswith("Of 2 runs: 1 finished, 1 out of time.")
    assert [row[-1] for row in page.rows("The runs")] == [
        "It was cut off by max_seconds, 25% done: 1,000,000 of 4,000,000 steps.",
        "It was cut off by max_seconds after 0 generations, before it had a winner.",
    ]
    assert Page(page.links["late"]).conclusion.startswith("There is no winner: max_seconds ended the search")


def test_a_real_batch_whose_evolutions_had_no_time_to_find_a_winner(cli, inline):  # noqa: F811
    search = {name: value for name, value in LEAST.items() if name not in ("workers", "steps_per_candidate")}
    search |= {"command": "evolve", "max_seconds": 0.001}
    separate = search | {"name": "separate", "steps_per_candidate": 128}
    shared = search | {"name": "shared", "shared_policy": True, "total_steps": 10**6}
    del shared["final_steps"]
    Path("plan.toml").write_text(tomli_w.dumps({"run": [separate, shared]}))
    done = cli("batch", "plan.toml", "--workers", 1)
    assert (done.status, "Warning" in done.err) == (0, False), done.err
    page = Page("logs/plan/report.html")
    assert page.conclusion == "No run has a score. Of 2 runs: 2 out of time."
    for name, path in page.links.items():
        member = Page(path)
        assert member.conclusion.startswith("There is no winner: max_seconds ended the search")
        assert "he winner" not in member.text
        assert member.commands[0] == command(f"evolve --resume logs/plan/runs/{name}")
    assert [row["ended_by"] for row in walker.load_runs("logs/plan").runs] == ["max_seconds"] * 2


def test_a_side_or_a_scale_that_lost_a_training_has_no_verdict(tmp_path):
    comparison = synthetic_comparison(tmp_path)
    sides = {name: [scored([score, score + 1]) for score in (300, 310)] for name in ("long", "short")}
    sides["long"].append({"episode_scores": []})
    comparison.finish(comparison.result() | compare_groups(sides))
    rows = Page(write_report([comparison])).rows("Scores")
    assert {row[0]: row[-1] for row in rows} == {
        "long": "1 failed",
        "short": "–",
        "long minus short": "no verdict: a training failed",
    }

    sweep = synthetic_sweep(tmp_path, {0.8: [250.0], 1.2: [310.0]})
    trained = {0.8: [Trained(250.0, [])], 1.2: [Trained(310.0, [])]}
    sweep.finish(sweep.result() | judge_scales(trained, failed=[1.2]))
    page = Page(write_report([sweep]))
    assert page.rows("The sweep")[1][4] == "failed"
    assert "failed, as a verdict" in page.facts


def test_a_long_profile_is_named_by_the_part_that_is_walked(tmp_path):
    run = synthetic_plan(tmp_path, {"far": ({"terrain_points": [[0.0, 0.0], [200.0, 0.0]]}, [300.0])})
    assert re.search(r"the first \d+\.\d m of 200 m", Page(write_report([run])).conclusion)


def test_seeds_of_an_edited_reward_are_not_pooled(tmp_path):
    runs = [new_run(tmp_path, "train", f"own-seed{seed}", seed=seed, reward="own.py:reward") for seed in (1, 2, 3)]
    for run, digest in zip(runs, ("aaaaaaaa", "aaaaaaaa", "bbbbbbbb"), strict=True):
        write_json(run.logs / CODE_FILE, {"digests": {"reward": digest}})
    assert [len(group) for group in grouped(entries_of(runs)).values()] == [2, 1]


def test_two_profiles_of_one_length_are_ranked_apart(tmp_path):
    sides = {name: ({"terrain_points": [[0.0, 0.0], [20.0, rise]]}, [300.0]) for name, rise in (("a", 0.0), ("b", 1.0))}
    assert "The 2 courses are ranked apart." in Page(write_report([synthetic_plan(tmp_path, sides)])).conclusion


def test_a_cross_gives_its_table_of_bodies_by_worlds(tmp_path):
    page = Page(write_report([synthetic_cross(tmp_path)]))
    assert page.rows("Bodies by worlds")[:2] == [
        ["stock", "312.0 (286.6 to 337.4), worse", "301.0 (288.3 to 313.7), best"],
        ["moon", "351.0 (338.3 to 363.7), best (its own world)", "1 of 2 did not learn to walk"],
    ]
    names = page.charts["Each body, trained afresh in each world"]["params"][-1]["value"]
    assert names == ["stock in moon", "moon in moon", "stock in heavy", "moon in heavy"]
    assert "best run" not in page.text


def test_groups_are_named_by_their_runs_or_else_by_their_settings(tmp_path):
    settings = {"a-seed1": (1, 1), "a-seed2": (1, 2), "x": (1.5, 1), "y": (1.5, 2), "copy": (1.5, 2)}
    runs = [new_run(tmp_path, "train", name, scale_legs=legs, seed=seed) for name, (legs, seed) in settings.items()]
    groups = grouped(entries_of([*runs, runs[0]]))
    found = {label: [entry.name for entry in group] for label, group in groups.items()}
    assert found == {"a": ["a-seed1", "a-seed2"], "scale_legs 1.5": ["x", "y"], "copy": ["copy"]}


@pytest.fixture
def pair(cli, tmp_path):
    fill_training(new_run(tmp_path, "train", "a", scale_legs=1.5), 250.0)
    fill_training(new_run(tmp_path, "train", "b"), 310.0)
    assert cli("report", "a").out == f"Report: {Path('logs/a/report.html')}\n"
    return files_in(tmp_path)


def test_comparing_runs_replaces_no_page(cli, tmp_path, pair):
    paths = [cli("report", "a", "b").out.split()[-1] for _ in range(2)]
    assert len(set(paths)) == 2
    assert pair.items() <= files_in(tmp_path).items()
    page = Page(paths[0])
    assert "with scale_legs varied, the mean scores are 310.0 for b and 250.0 for a." in page.conclusion
    assert "does not test whether they really differ" in page.conclusion
    (tmp_path / "paper").mkdir()
    assert cli("report", "a", "b", "--out", "paper/both.html").status == 0
    assert Page("paper/both.html").links["a"].samefile("logs/a/report.html")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("report a b --out logs/a/report.html", "a file of the run a"),
        ("report a --out logs/b/report.html", "a file of the run b"),
        ("report a --out logs/a/metrics.csv", "must end in .html"),
        ("report a --out nowhere/page.html", "cannot write"),
        ("report a --network missing.py:make", "cannot read"),
        ("report a b --suite dcd", "give one run"),
        ("report a --episodes 3", "give --suite too"),
        ("report a --suite dcd", "no model"),
        ("plot a b", "needs --out"),
        ("plot a --out curves.jpg", "must end in .png"),
        ("plot a --out logs/a/sweep.png", "a file of the run a"),
        ("plot a --out curves.png --y entrpy", "did you mean entropy?"),
        ("plot a --out curves.png --x generation", "nothing to plot"),
    ],
)
def test_bad_options_change_nothing(cli, tmp_path, pair, arguments, cause):
    answer = cli(*arguments.split())
    assert (answer.status, cause in answer.err) == (2, True), answer.err
    assert files_in(tmp_path) == pair


@pytest.mark.parametrize("name", ["training", "levels", "evolution", "shared", "sweep", "batch", "compare"])
def test_each_run_of_the_second_release_has_its_page(cli, tmp_path, name):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "0.2.0", tmp_path, dirs_exist_ok=True)
    assert cli("report", name).status == 0
    page = Page(f"logs/{name}/report.html")
    assert page.films
    assert "did not learn to walk" not in page.text  # its results do not say
    assert ("may not walk at all" in page.conclusion) == (name in ("sweep", "batch", "compare"))  # those with scores


def test_the_runs_of_the_first_release_open_with_their_walkers(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "0.1.0", tmp_path, dirs_exist_ok=True)
    assert cli("report", "training", "evolution", "sweep", "--out", "all.html").status == 0
    page = Page("all.html")
    assert len(page.films) == 3
    assert "torque" not in page.text
