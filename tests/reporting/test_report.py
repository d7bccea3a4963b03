import html
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.conftest import TINY, flags
from tests.reporting.synthetic import new_run, synthetic_evolution, synthetic_sweep
from walker.reporting.axes import Axis
from walker.reporting.charts import Chart
from walker.reporting.report import closing_report, write_report
from walker.reporting.sweep_plot import write_sweep_plot
from walker.runs.folder import open_run
from walker.runs.tables import append_rows
from walker.support.observer import Observer

MARKUP = "<img src=x onerror=\"alert('é')\"> & {{ 7 }}"


class Page(HTMLParser):
    """Any page that a test opens must be self-contained, and free of numbers that are not numbers."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags = Path(path).read_text(encoding="utf-8"), set()
        self.feed(self.source)
        assert not self.tags & {"script", "img", "a", "iframe"}
        assert not re.search(r"\b(nan|inf|None)\b|https?:", self.source)
        self.headings = [html.unescape(text) for text in re.findall(r"<h[123]>(.*?)</h", self.source)]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def rows(self, section):
        part = self.source.split(f"<h2>{section}</h2>")[1].split("</section>")[0]
        rows = [re.findall(r"<td.*?>(.*?)</td>", row) for row in part.split("<tr>")[2:]]
        return [[html.unescape(cell) for cell in row] for row in rows]


def test_a_training_ends_with_its_report(trained):
    page = Page(Path(trained.logs) / "report.html")
    wanted = {"Return against steps", "Return against seconds", "The spread of the test episodes", "Joint angles"}
    assert wanted | {"This walker", "Settings"} <= set(page.headings)
    assert f"{trained.score:.1f} ± {trained.score_std:.1f}" in page.source
    assert sum(int(row[1]) for row in page.rows("The final test")) == 2


def test_a_runs_name_stays_text(cli, tmp_path):
    answer = cli(*flags(**TINY, name=MARKUP))
    path = Path("logs", MARKUP, "report.html")
    assert f"Report: {path}" in answer.out
    assert Page(path).headings[0] == MARKUP
    new_run(tmp_path, "train", "other", scale_legs=1.5)
    assert cli("report", "other", MARKUP).status == 0
    page = Page("logs/other/report.html")
    assert [row[1:4] for row in page.rows("The runs")] == [["other", "train", "stopped"], [MARKUP, "train", "finished"]]
    assert ["scale_legs", "1.5", "1"] in page.rows("Settings that differ")


@pytest.mark.parametrize("kind", ["train", "evolve", "sweep", "batch"])
def test_a_run_that_has_only_begun(tmp_path, kind):
    run = new_run(tmp_path, kind, "new")
    with run.held():
        page = Page(write_report([run]))
    assert "still running" in page.source
    assert " yet." in page.source


def test_a_killed_training_with_a_torn_row_and_a_damaged_model(trained, tmp_path):
    run = new_run(tmp_path, "train", "killed")
    (run.logs / "metrics.csv").write_bytes((Path(trained.logs) / "metrics.csv").read_bytes()[:-9])
    run.best_model.write_bytes(b"PK")
    page = Page(write_report([run]))
    assert "Training speed" in page.headings
    assert "truncated, damaged" in page.source
    assert "<dt>score" not in page.source


def test_an_evolution_of_1000_candidates(trained, tmp_path):
    run = synthetic_evolution(tmp_path, trained.model, generations=50, population=20)
    page = Page(write_report([run]))
    wanted = {"Fitness by generation", "Generation 0", "Generation 49", "The winner", "The baseline"}
    assert wanted | {f"Fitness against {gene}" for gene in run.result()["genes"]} <= set(page.headings)
    assert page.rows("Lineage")[-1][1] == str(run.result()["best_candidate"])
    assert len(page.source) < 10e6


def test_a_real_evolution_ends_with_its_report(cli):
    search = {"population": 2, "generations": 2, "steps_per_candidate": 1024, "final_steps": 0, "strategy": "nsga2"}
    assert cli("evolve", *flags(**search, name="search", test_episodes=1, tester_episodes=1, workers=1)).status == 0
    page, result = Page("logs/search/report.html"), open_run("search").result()
    assert {"Fitness against scale_legs", "Generation 1", "The baseline"} <= set(page.headings)
    assert page.headings.count("Joint angles") == 2
    assert {int(row[1]) for row in page.rows("The Pareto front")} <= set(result["pareto_front"])
    assert "| candidates/0 |" in cli("logs", "search", "--candidate", 0).out


def test_lineage_and_front_of_an_unfinished_evolution_worked_by_hand(tmp_path):
    run = new_run(tmp_path, "evolve", "search")
    columns = "generation", "candidate", "parents", "scale_legs", "fitness", "status", "leg_area"
    rows = [
        (0, 0, "", 1.0, 900, "ok", 3),  # lucky: its new test, below, is the one that counts
        (0, 1, "", 0.8, 50, "ok", 1),
        (0, 2, "", 1.1, 40, "ok", 2),
        (1, 3, "0", 1.0, 100, "elite", 3),
        (1, 4, "0 1", 0.9, 200, "ok", 4),
        (1, 5, "2", 1.2, None, "failed", 0.5),
    ]
    append_rows(run.logs / "candidates.csv", columns, [dict(zip(columns, row, strict=True)) for row in rows])
    page = Page(write_report([run]))
    assert [row[1] for row in page.rows("Lineage")] == ["0", "1", "4"]
    assert [(row[1], row[3]) for row in page.rows("The Pareto front")] == [("1", "50"), ("0", "100"), ("4", "200")]


def test_a_sweep_and_its_plot(tmp_path):
    run = synthetic_sweep(tmp_path, {0.8: [250.0, 270.0], 1.2: [310.0]})
    page = Page(write_report([run]))
    assert {"Score against leg scale", "Fitness against steps", "scale_legs 1.2"} <= set(page.headings)
    assert [row[:4] for row in page.rows("The sweep")] == [["0.8", "260", "240", "280"], ["1.2", "310", "–", "–"]]
    assert sorted(row[4] for row in page.rows("The runs")) == ["250.0 ± 4.0", "270.0 ± 4.0", "310.0 ± 4.0"]
    write_sweep_plot(run.result()["scales"], tmp_path / "sweep.png")
    pixels = np.asarray(Image.open(tmp_path / "sweep.png").convert("RGB"), int)
    assert (pixels[..., 0] - pixels[..., 2] > 100).sum() > 60  # the seeds' orange dots


def test_a_batch_lists_its_failed_and_waiting_runs(tmp_path):
    run = new_run(tmp_path, "batch", "plan")
    for name in ("=bad", "dropped from the plan"):
        new_run(tmp_path, "train", name, log_dir=str(run.logs / "runs"))
    rows = [{"name": "=bad", "state": "failed", "error": MARKUP}, {"name": "later", "state": "waiting"}]
    append_rows(run.logs / "summary.csv", ("name", "state", "error"), rows)
    page = Page(write_report([run]))
    assert [(row[1], row[3]) for row in page.rows("The runs")] == [("=bad", "failed"), ("later", "waiting")]
    assert page.rows("Failures") == [["=bad", MARKUP]]


def test_a_closing_report_that_fails_is_only_told(tmp_path):
    run, observer, notes = new_run(tmp_path, "train", "gone"), Observer(), []
    observer.note = notes.append
    shutil.rmtree(run.logs)
    closing_report(run, observer)
    assert len(notes) == 1
    assert "config.toml" in notes[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("result.json", b"{", "result.json is damaged"),
        ("result.json", b'{"format_version": 99}', "upgrade walker"),
        ("metrics.csv", "steps\n1\n".encode("utf-16"), "metrics.csv is not CSV in UTF-8"),
    ],
)
def test_a_damaged_file_is_named(cli, tmp_path, name, content, cause):
    (new_run(tmp_path, "train", "run").logs / name).write_bytes(content)
    answer = cli("report", "run")
    assert answer.status == 2
    assert cause in answer.err


def test_any_axis_holds_its_values_between_few_distinct_ticks():
    random = np.random.default_rng(0)
    for _ in range(600):
        centre, width = random.choice([0, 1, -1, 1]) * 10 ** random.uniform(-8, 13), 10 ** random.uniform(-9, 13)
        values = centre + width * random.random(random.integers(1, 4))
        axis = Axis(values, 100, 500, random.choice(["linear", "whole", "any"]))
        assert all(100 <= place <= 500 for place in axis.place(values))
        assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 9


def test_a_chart_with_nothing_finite_is_left_out():
    assert Chart("title", "x", "y").line([1, 2], [np.nan, np.inf]).figure() is None
