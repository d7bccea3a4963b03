import os
import shutil
from pathlib import Path

import pytest

from tests.reporting.reading import Page, series
from tests.reporting.synthetic import (
    MARKUP,
    NAME,
    fill_training,
    new_run,
    synthetic_batch,
    synthetic_comparison,
    synthetic_sweep,
)
from walker.reporting.records import entries_of, grouped
from walker.reporting.report import write_report


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.name != ".lock"}


def test_a_sweep_names_its_best_run_and_leads_to_each_member(tmp_path):
    run = synthetic_sweep(tmp_path, {0.8: [250.0, 270.0], 1.2: [310.0]})
    page = Page(write_report([run]))
    assert page.conclusion == "A made-up verdict. The scores are on BipedalWalker-v3."
    assert "The best run, legs1.2-seed0, scores 310.0 ± 4.0" in page.text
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
        path.write_text("kept")
    os.utime(links["legs0.8-seed0"], (0, 0))
    write_report([run])
    assert [path.read_text(encoding="utf-8") == "kept" for path in links.values()] == [False, True, True]


def test_a_batch_groups_its_seeds_and_lists_failed_and_waiting_runs(tmp_path):
    page = Page(write_report([synthetic_batch(tmp_path)]))
    assert (
        "On BipedalWalker-v3, fast has the highest mean score: 311.0 over 3 trainings, against 256.0" in page.conclusion
    )
    assert "ranked apart. Of 9 runs: 7 finished, 1 failed, 1 waiting." in page.conclusion
    assert [row[:3:2] for row in page.rows("The runs")[-3:]] == [
        [NAME, "finished"],
        ["=bad", "failed"],
        ["later", "waiting"],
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
    assert ["fast", "env BipedalWalker-v3 lr 0.004"] in page.rows("Settings that differ")


def test_a_comparison_gives_its_verdict_and_its_differences(tmp_path):
    run = synthetic_comparison(tmp_path)
    page = Page(write_report([run]))
    assert page.conclusion.startswith(run.result()["verdict"])
    assert page.rows("Scores")[-1] == ["long minus short", "20", "17.73", "22.27", "yes"]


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
    assert page.conclusion.startswith(
        "On BipedalWalker-v3, b has the highest mean score: 310.0 over 1 training, against"
    )
    assert "no test of the difference" in page.conclusion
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


def test_the_runs_of_the_first_release_open_with_their_walkers(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "0.1.0", tmp_path, dirs_exist_ok=True)
    assert cli("report", "training", "evolution", "sweep", "--out", "all.html").status == 0
    page = Page("all.html")
    assert len(page.films) == 3
    assert "torque" not in page.text
