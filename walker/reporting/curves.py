"""Learning curves over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from walker.evaluation.statistics import t_critical
from walker.reporting.chart import Axis, Chart, palette
from walker.reporting.formats import counted, tooltip
from walker.reporting.groups import Entry, Groups
from walker.reporting.records import column, rows_of
from walker.reporting.scores import Record, fitness_label, search_settings

CLOCKS = {"steps": Axis("environment steps"), "seconds": Axis("seconds of training")}
AXES = CLOCKS | {"generation": Axis("generation", "whole")}
POINTS = 120
ABOUT = "A line is the mean over seeds, and its band the 95% interval of that mean."


class Mean(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def table_for(x: str) -> str:
    return "metrics.csv" if x in CLOCKS else "generations.csv"


def curve_of(entry: Entry, x: str, y: str) -> np.ndarray:
    """Its points, a row each."""
    rows = rows_of(entry.run, table_for(x))
    points = np.column_stack([column(rows, x), column(rows, y)])
    points = points[np.isfinite(points).all(1)]
    return np.asarray(points[np.argsort(points[:, 0], kind="stable")])


def by_fitness(groups: Groups, x: str) -> list[tuple[Record, Groups]]:
    """Those whose fitness against `x` is of one kind, with settings that name the kind."""
    kinds: dict[str, tuple[Record, dict[str, Sequence[Entry]]]] = {}
    for label, group in groups.items():
        settings = search_settings(group[0].settings) if x == "generation" else group[0].settings
        kinds.setdefault(fitness_label(settings), (settings, {}))[1][label] = group
    return list(kinds.values())


def mean_curve(curves: Sequence[np.ndarray]) -> Mean:
    """Of two curves or more, and only where all have been measured: a mean of the survivors would mislead."""
    start, end = max(curve[0, 0] for curve in curves), min(curve[-1, 0] for curve in curves)
    x = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    x = x[(x >= start) & (x <= end)]
    x = np.linspace(start, end, POINTS) if len(x) > POINTS else x
    y = np.array([np.interp(x, *curve.T) for curve in curves])
    margin = t_critical(len(curves) - 1) * y.std(0, ddof=1) / np.sqrt(len(curves))
    return Mean(x, y.mean(0), y.mean(0) - margin, y.mean(0) + margin)


def draw_curves(chart: Chart, groups: Groups, x: str, y: str, order: Sequence[str] = ()) -> Chart:
    """Where some seeds go on after others have ended, they are drawn singly. `order` fixes the labels' colours."""
    colours = dict(zip(order or groups, palette(len(order or groups)), strict=False))
    for label, group in groups.items():
        colour = colours[label]
        curves = [curve for entry in group if len(curve := curve_of(entry, x, y))]
        if len(curves) == 1:
            chart.line(curves[0][:, 0], curves[0][:, 1], label, colour)
        elif curves:
            label, mean = f"{label} ({counted(len(curves), 'seed')})", mean_curve(curves)
            names = (x, "mean", "low", "high")
            tips = [f"{label}\n{tooltip(dict(zip(names, point, strict=True)))}" for point in zip(*mean, strict=True)]
            chart.band(mean.x, mean.low, mean.high, label, colour).line(mean.x, mean.mean, label, colour, tips)
            for curve in curves:
                later = curve[curve[:, 0] >= mean.x[-1]] if len(mean.x) else curve
                if len(later) > bool(len(mean.x)):
                    chart.line(later[:, 0], later[:, 1], label, colour, thin=True)
    return chart
