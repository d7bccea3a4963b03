"""Charts as picture files, for a paper."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.config.fields import suggestion
from walker.errors import InputError, RunError
from walker.reporting.chart import STYLE, WIDTH, Axis, Chart, Spec, fitness_chart, heat_map
from walker.reporting.group_charts import AXES, TITLE, by_fitness, curve_of, draw_curves, sweep_chart, table_for
from walker.reporting.records import Groups, entries_of, grouped, rows_of
from walker.reporting.wording import fitness_label
from walker.runs.folder import RunFolder
from walker.runs.outputs import write_output
from walker.support.observer import Observer

CONVERTER = Path(__file__).with_name("converter.py")


def _without_hover(spec: Spec) -> Spec:
    layers = [_without_hover(layer) for layer in spec.get("layer", []) if not layer.get("name", "").startswith("hover")]
    return spec | {"layer": layers} if layers else spec


def write_picture(spec: Spec, path: str | Path) -> None:
    """As SVG or PDF if the name ends so, or else as PNG."""
    text = json.dumps(_without_hover(spec) | {"config": STYLE, "padding": 10}, ensure_ascii=False)
    command = [sys.executable, "-P", "-X", "utf8", str(CONVERTER), Path(path).suffix.lower()]
    child = subprocess.run(command, input=text.encode(errors="replace"), capture_output=True)
    if child.returncode:
        errors = child.stderr.decode(errors="replace").strip() or f"status {child.returncode}"
        raise RunError(f"cannot draw {path}: {errors.splitlines()[-1]}")
    write_output(Path(path), child.stdout)


def write_heat_map(
    rows: Sequence[Mapping[str, Any]], x: str, y: str | None, value: str, title: str, path: str | Path
) -> None:
    write_picture(heat_map(rows, x, y, value, title), path)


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


def write_sweep_plot(scales: Sequence[Mapping[str, Any]], path: Path) -> None:
    empty = {"title": TITLE, "width": WIDTH, "data": {"values": [{}]}, "mark": {"type": "text", "text": "No scores"}}
    write_picture(sweep_chart(scales).spec() or empty, path)
