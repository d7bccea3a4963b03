"""`plot`: learning curves over seeds."""

from collections.abc import Sequence

from walker.config.fields import suggestion
from walker.errors import InputError
from walker.reporting.chart import Axis, Chart, Spec
from walker.reporting.curves import AXES, by_fitness, curve_of, draw_curves, table_for
from walker.reporting.groups import Groups, entries_of, grouped
from walker.reporting.records import rows_of
from walker.reporting.scores import fitness_chart, fitness_label
from walker.runs.folder import RunFolder
from walker.support.observer import Observer


def _chart(groups: Groups, x: str, y: str) -> Chart:
    if y not in ("fitness", "best", "mean"):
        chart = Chart("", AXES[x], Axis(y.replace("_", " ")))
        return chart.solved() if y == "episode_return" else chart
    kinds = [settings for settings, _ in by_fitness(groups, x)]
    if len(kinds) > 1:
        raise InputError(f"{' and '.join(map(fitness_label, kinds))} cannot share an axis: try --y episode_return")
    return fitness_chart("", AXES[x], kinds[0], "" if y == "fitness" else f"{y} ")


def learning_curves(runs: Sequence[RunFolder], observer: Observer, x: str | None = None, y: str = "fitness") -> Spec:
    """With no `x`, evolutions alone go by generation, and anything else by steps."""
    entries = entries_of(runs)
    x = x or ("generation" if entries and all(entry.run.kind == "evolve" for entry in entries) else "steps")
    table, y = table_for(x), "best" if (x, y) == ("generation", "fitness") else y
    known = {name for entry in entries for row in rows_of(entry.run, table)[:1] for name in row if name}
    if known and y not in known:
        raise InputError(f"--y {y} is not a column of {table}{suggestion(y, known)}")
    if not (drawn := [entry for entry in entries if len(curve_of(entry, x, y))]):
        raise InputError(f"there is nothing to plot: no run has {y} in a {table}")
    groups = grouped(drawn)
    spec = draw_curves(_chart(groups, x, y), groups, x, y).spec() or {}
    if left_out := [entry.name for entry in entries if entry not in drawn]:
        observer.note(f"Left out, with no {y} in a {table}: {', '.join(left_out)}.")
    about = {"text": "Mean over seeds, with its 95% confidence interval", "fontSize": 12, "fontWeight": "normal"}
    del spec["title"]
    return spec | {"width": 440, "height": 260} | ({"title": about} if len(groups) < len(drawn) else {})
