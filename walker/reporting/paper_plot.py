"""`plot`: learning curves over seeds."""

from collections.abc import Sequence

from walker.config.fields import suggestion
from walker.errors import InputError
from walker.reporting.chart import Axis, Chart, Spec
from walker.reporting.curves import CLOCKS, draw_curves
from walker.reporting.groups import Entry, entries_of, grouped
from walker.reporting.records import rows_of
from walker.reporting.scores import fitness_chart, fitness_label
from walker.runs.folder import RunFolder


def _columns(entry: Entry, table: str) -> list[str]:
    return [name for row in rows_of(entry.run, table)[:1] for name in row if name]


def learning_curves(runs: Sequence[RunFolder], x: str | None = None, y: str = "fitness") -> Spec:
    """With no `x`, evolutions alone go by generation, and anything else by steps."""
    entries = entries_of(runs)
    x = x or ("generation" if entries and all(entry.run.kind == "evolve" for entry in entries) else "steps")
    table, axis = ("metrics.csv", CLOCKS[x]) if x in CLOCKS else ("generations.csv", Axis("generation", "whole"))
    name = "best" if (x, y) == ("generation", "fitness") else y
    known = {column for entry in entries for column in _columns(entry, table)}
    if known and name not in known:
        raise InputError(f"--y {y} is not a column of {table}{suggestion(y, known)}")
    for entry in entries:
        if entry.result and not _columns(entry, table):
            raise InputError(f"{entry.name} has no {table}, so it has no curve against {x}: plot it apart")
    chart = Chart("", axis, Axis(y.replace("_", " ")))
    if entries and name in ("fitness", "best", "mean"):
        if len(kinds := {fitness_label(entry.settings) for entry in entries}) > 1:
            raise InputError(f"{' and '.join(sorted(kinds))} cannot share an axis: try --y episode_return")
        chart = fitness_chart("", axis, entries[0].settings, "" if name == "fitness" else f"{name} ")
    elif name == "episode_return":
        chart.solved()
    groups = grouped(entries)
    if not (spec := draw_curves(chart, groups, x, name).spec()):
        raise InputError(f"there is nothing to plot: no run has measured {y} yet")
    about = {"text": "Mean over seeds, with its 95% confidence interval", "fontSize": 12, "fontWeight": "normal"}
    del spec["title"]
    return spec | {"width": 440, "height": 260} | ({"title": about} if len(groups) < len(entries) else {})
