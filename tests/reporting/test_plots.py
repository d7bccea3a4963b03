from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.reporting.reading import domain, guides, series
from tests.reporting.synthetic import (
    MARKUP,
    fill_training,
    new_run,
    synthetic_cross,
    synthetic_evolution,
    synthetic_sweep,
    write_table,
)
from walker.errors import InputError
from walker.reporting.chart import Axis, Chart, palette
from walker.reporting.plots import heat_map, learning_curves, write_heat_map, write_sweep_plot
from walker.support.observer import Observer


def test_a_mean_curve_and_its_interval_worked_by_hand(tmp_path):
    curves = {1: [(0, 0), (10, 10), (20, 20)], 2: [(0, 2), (20, 22), (40, 50)], 3: [(0, 4), (20, 24)]}
    runs = [new_run(tmp_path, "train", f"run-seed{seed}", seed=seed) for seed in curves]
    for run, points in zip(runs, curves.values(), strict=True):
        write_table(run, "metrics.csv", [{"steps": steps, "fitness": fitness} for steps, fitness in points])
    spec = learning_curves(runs, Observer())
    points = series(spec, "run (3 seeds)")
    margin = 4.3027 * 2 / 3**0.5
    band = [(point["x"], point["y"], point["y2"]) for point in points[:3]]
    np.testing.assert_allclose(band, [(x, x + 2 - margin, x + 2 + margin) for x in (0, 10, 20)], atol=1e-3)
    seeds_then_mean = [*curves[1], *curves[2], *curves[3], (0, 2), (10, 12), (20, 22)]
    assert [(point["x"], point["y"]) for point in points[3:]] == seeds_then_mean
    assert spec["title"]["text"] == "run-seed1, run-seed2 and run-seed3"
    assert guides(spec) == [{"y": 300}]


def test_evolutions_go_by_generation_and_unlike_fitnesses_share_no_axis(tmp_path):
    spec = learning_curves([synthetic_evolution(tmp_path, 3, 6)], Observer())
    assert [point["x"] for point in series(spec, "search")] == [0, 1, 2]
    runs = [fill_training(new_run(tmp_path, "train", name, fitness=name)) for name in ("speed", "return")]
    with pytest.raises(InputError, match="cannot share an axis"):
        learning_curves(runs, Observer())
    assert len(series(learning_curves(runs, Observer(), y="episode_return"), "speed")) == 10


def test_a_run_with_no_curve_is_named_and_not_counted_as_a_seed(tmp_path):
    runs = [new_run(tmp_path, "train", f"run-seed{seed}", seed=seed) for seed in (1, 2, 3)]
    observer, notes = Observer(), []
    observer.note = notes.append
    assert series(learning_curves([*map(fill_training, runs[:2]), runs[2]], observer), "run (2 seeds)")
    assert notes == ["Left out, with no fitness in a metrics.csv: run-seed3."]


def test_many_groups_get_as_many_colours():
    assert all(len(set(palette(count))) >= count for count in range(1, 101))


def test_a_chart_with_nothing_finite_is_left_out():
    assert Chart("title", Axis("x"), Axis("y")).solved().line([1, 2], [np.nan, np.inf]).spec() is None


def test_an_axis_with_one_value_still_reaches_300():
    assert domain(Chart("title", Axis("x"), Axis("y")).solved().dots([1], [120]).spec(), "y") == [120, 300]


def test_a_point_beyond_the_view_sits_at_its_edge_and_keeps_its_value():
    chart = Chart("title", Axis("x"), Axis("y", view=(320, np.inf))).solved().dots([1, 2], [-100, 350], "dots")
    fallen, walker = series(chart.spec(), "dots")
    assert (fallen["y"], fallen["shape"], fallen["tip"]) == (320, "triangle-down", "dots\nx: 1\ny: -100")
    assert (walker["y"], walker["shape"]) == (350, "circle")
    assert (domain(chart.spec(), "y"), guides(chart.spec())) == ([320, 350], [])
    assert chart.notes() == ["A triangle at the edge is a point beyond the axis."]


def test_a_heat_map_tells_close_values_apart():
    rows = [{"x": x, "score": score} for x, score in ((1.0002, 5.0), (1.0001, None), (1000.0, float("nan")))]
    spec = heat_map(rows, "x", None, "score", "title")
    assert spec["encoding"]["x"]["scale"]["domain"] == ["1.0001", "1.0002", "1000"]
    assert [cell["x"] for cell in spec["data"]["values"]] == ["1.0002"]


def test_a_heat_map_stars_the_cells_where_it_does_not_walk():
    spec = heat_map(
        [{"x": 1, "score": 310.0, "walks": True}, {"x": 2, "score": -90.0, "walks": False}], "x", None, "score", ""
    )
    assert [cell["text"] for cell in spec["data"]["values"]] == ["310", "-90*"]


@pytest.mark.slow
def test_pictures_in_each_format(cli, tmp_path):
    run = synthetic_sweep(tmp_path, {0.8: [250.0, 270.0], 1.2: [310.0]})
    assert cli("plot", "sweep", "--out", "curves.PDF").out == "Plot: curves.PDF\n"
    assert (tmp_path / "curves.PDF").read_bytes().startswith(b"%PDF")
    write_sweep_plot(run.result()["scales"], tmp_path / "sweep.png")
    pixels = np.asarray(Image.open(tmp_path / "sweep.png").convert("RGB"), int)
    assert (pixels[..., 0] - pixels[..., 2] > 100).sum() > 600  # the seeds' orange dots
    synthetic_cross(tmp_path)
    assert cli("plot", "cross", "--out", "cross.svg").status == 0
    texts = set(ElementTree.parse(tmp_path / "cross.svg").getroot().itertext())
    assert {"moon in heavy", "did not learn to walk", "The bodies from the batch worlds, and the stock body"} <= texts
    rows = [{MARKUP: x, "a.b": y, "score": 100 * x + y} for x in (1, 2) for y in (3, 4)]
    write_heat_map(rows, MARKUP, "a.b", "score", MARKUP, tmp_path / "grid.svg")
    texts = list(ElementTree.parse(tmp_path / "grid.svg").getroot().itertext())
    assert {"103", "104", "203", "204", "a.b"} <= set(texts)
    assert texts.count(MARKUP) == 2
