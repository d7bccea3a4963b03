"""A sweep's scores against leg scale."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.reporting.chart import BLUE, ORANGE, WIDTH, Axis, Chart
from walker.reporting.formats import tooltip
from walker.reporting.plots import write_picture

TITLE, MEAN = "Score against leg scale", "mean, with its 95% confidence interval"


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


def write_sweep_plot(scales: Sequence[Mapping[str, Any]], path: Path) -> None:
    empty = {"title": TITLE, "width": WIDTH, "data": {"values": [{}]}, "mark": {"type": "text", "text": "No scores"}}
    write_picture(sweep_chart(scales).spec() or empty, path)
