"""Charts of several runs: their learning curves and their scores, over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from walker.evaluation.statistics import mean_interval, t_critical
from walker.reporting.chart import BLUE, ORANGE, Axis, Chart, palette
from walker.reporting.records import Entry, Groups, column, rows_of
from walker.reporting.wording import Record, counted, fitness_label, search_settings, tooltip

CLOCKS = {"steps": Axis("environment steps"), "seconds": Axis("seconds of training")}
AXES = CLOCKS | {"generation": Axis("generation", "whole")}
POINTS = 120
ABOUT = "A line is the mean over seeds, and its band the 95% interval of that mean."
MEAN = "mean, with its 95% interval"
TITLE = "Score against leg scale"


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


def seeds_chart(title: str, groups: Mapping[str, Sequence[tuple[str, float]]]) -> Chart:
    """A row for each group, from the name and the score of each of its trainings."""
    scored = {label: group for label, group in groups.items() if group}
    chart = Chart(title, Axis("score"), Axis("", names=list(scored))).solved("x")
    means = {
        at: (label, mean_interval([score for _, score in group]).plain())
        for at, (label, group) in enumerate(scored.items())
        if len(group) > 1
    }
    tips = [f"{label}\n{tooltip(mean)}" for label, mean in means.values()]
    chart.spans("rule", [(mean["low"], at, mean["high"], at) for at, (_, mean) in means.items()], MEAN, BLUE, tips)
    chart.rings(np.array([mean["mean"] for _, mean in means.values()]), list(means), MEAN, BLUE, tips)
    each = [(score, at, name) for at, group in enumerate(scored.values()) for name, score in group]
    tips = [f"{name}\n{tooltip({'score': score})}" for score, _, name in each]
    return chart.dots([one[0] for one in each], [one[1] for one in each], "one training", ORANGE, tips)


def sweep_chart(scales: Sequence[Mapping[str, Any]]) -> Chart:
    """`scales` are as in a sweep's result.json. One with a single seed has no interval."""
    scored = sorted((scale for scale in scales if scale["scores"]), key=lambda scale: scale["scale_legs"])
    x, means = ([scale[name] for scale in scored] for name in ("scale_legs", "mean"))
    tips = [tooltip({name: scale.get(name) for name in ("scale_legs", "mean", "low", "high")}) for scale in scored]
    chart = Chart(TITLE, Axis("scale_legs"), Axis("score on Box2D")).solved()
    intervals = [(scale["scale_legs"], scale["low"], scale["scale_legs"], scale["high"]) for scale in scored]
    chart.spans("rule", intervals, MEAN, BLUE, tips).line(x, means, MEAN, BLUE, tips)
    seeds = [(scale["scale_legs"], score) for scale in scored for score in scale["scores"]]
    return chart.dots([seed[0] for seed in seeds], [seed[1] for seed in seeds], "one seed", ORANGE)
