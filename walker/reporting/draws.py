"""The figure of where a teacher drew its tasks as the training went, from tasks.csv."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from walker.reporting.chart import Spec
from walker.reporting.group_charts import CLOCKS, with_seeds
from walker.reporting.panels import MOST_COLUMNS, Panels, Side, cells_panel, colour_scale, columns_for, parameter_title
from walker.reporting.records import Entry, Groups, column, rows_of
from walker.reporting.wording import tooltip, training_ranges
from walker.tasks.rungs import parameter_of_space

DRAWS_FILE = "tasks.csv"
TITLE = "Where the teacher drew"
VALUE_CELLS = 12
STAGES = 4  # of a training, for a space of two parameters
MOST_TIME_CELLS, DRAWS_FOR_A_TIME_CELL = 24, 150
DENSITY = "draws, as a multiple of uniform"


class Draws(NamedTuple):
    """The sampled episodes of one group's seeds: the steps at which each ended, and its point of the space."""

    label: str
    ranges: dict[str, tuple[float, float]]
    steps: np.ndarray
    points: np.ndarray

    def side(self, name: str) -> Side:
        """Return the axis of one parameter. It takes in any draws that a user's teacher made outside the space."""
        values = [*self.ranges[name], *self.values(name)]
        low, high = min(values), max(values)
        if parameter_of_space(name).is_whole:
            return Side(parameter_title(name), np.arange(low - 0.5, high + 1), is_whole=True)
        return Side(parameter_title(name), np.linspace(low, high, VALUE_CELLS + 1))

    def values(self, name: str) -> np.ndarray:
        return self.points[:, list(self.ranges).index(name)]

    def uniform_share(self, name: str) -> float:
        """Return the share of uniform draws from the space that would fall into one cell of a parameter's axis."""
        low, high = self.ranges[name]
        edges = self.side(name).edges
        return float((edges[1] - edges[0]) / (high - low + parameter_of_space(name).is_whole))


class Plane(NamedTuple):
    """A panel that has no colours yet. `density` is 1 where a cell got as many draws as uniform ones would give it."""

    title: str
    x: Side
    y: Side
    density: np.ndarray

    def spec(self, colour: Spec) -> Spec:
        def tip(i: int, j: int) -> str:
            place = {self.x.title: self.x.span(i), self.y.title: self.y.span(j)}
            return tooltip(place | {DENSITY: round(float(self.density[i, j]), 2)})

        across, up = self.density.shape
        tips = [[tip(i, j) for j in range(up)] for i in range(across)]
        return cells_panel(self.title, self.x, self.y, self.density, tips, colour)


def has_draws(entry: Entry) -> bool:
    return (entry.run.logs / DRAWS_FILE).is_file()


def _draws_of(label: str, group: Sequence[Entry]) -> Draws | None:
    """Pool the seeds of a group. Return None if none of them has a draw on record."""
    tables = [rows for entry in group if (rows := rows_of(entry.run, DRAWS_FILE))]
    if not tables:
        return None
    ranges = training_ranges(group[0].settings)
    rows = [row for table in tables for row in table]
    numbers = np.column_stack([column(rows, name) for name in ("steps", *ranges)])
    numbers = numbers[np.isfinite(numbers).all(1)]
    if not ranges or not len(numbers):
        return None
    return Draws(with_seeds(label, len(tables)), ranges, numbers[:, 0], numbers[:, 1:])


def _shares(counts: np.ndarray, axis: int | None) -> np.ndarray:
    """Return counts as shares of their sum along an axis. Where there are none, the shares are NaN."""
    totals = counts.sum(axis, keepdims=True)
    return np.asarray(counts / np.where(totals > 0, totals, np.nan))


def _steps_text(steps: float) -> str:
    size, letter = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if steps >= pair[0]), (1, ""))
    return f"{steps / size:.3g}{letter}"


def _stages(draws: Draws) -> list[Plane]:
    """Return the plane of a space of two parameters, for each stage of the training."""
    x, y = map(draws.side, draws.ranges)
    times = np.linspace(0, max(draws.steps.max(), 1), STAGES + 1)
    counts, _ = np.histogramdd(np.column_stack([draws.steps, draws.points]), [times, x.edges, y.edges])
    uniform = np.prod([draws.uniform_share(name) for name in draws.ranges])
    spans = [f"{_steps_text(times[stage])} to {_steps_text(times[stage + 1])} steps" for stage in range(STAGES)]
    return [
        Plane(f"{draws.label}\n{span}".strip(), x, y, _shares(stage, None) / uniform)
        for span, stage in zip(spans, counts, strict=True)
    ]


def _over_time(draws: Draws, name: str) -> Plane:
    """Return the plane of one parameter against steps."""
    cells = int(np.clip(len(draws.steps) // DRAWS_FOR_A_TIME_CELL, STAGES, MOST_TIME_CELLS))
    time = Side(CLOCKS["steps"].label, np.linspace(0, max(draws.steps.max(), 1), cells + 1))
    side = draws.side(name)
    counts, _, _ = np.histogram2d(draws.steps, draws.values(name), [time.edges, side.edges])
    title = ": ".join(filter(None, (draws.label, name)))
    return Plane(title, time, side, _shares(counts, 1) / draws.uniform_share(name))


def _figure(teachers: Sequence[Draws]) -> Panels:
    """Return the figure of teachers whose spaces have the same parameters."""
    names = list(teachers[0].ranges)
    if len(names) == 2:
        planes = [plane for draws in teachers for plane in _stages(draws)]
        columns = STAGES
    else:
        planes = [_over_time(draws, name) for name in names for draws in teachers]
        columns = len(teachers) if 1 < len(teachers) <= MOST_COLUMNS else columns_for(len(planes))
    densities = np.concatenate([plane.density.ravel() for plane in planes])
    highest = max(2, int(np.ceil(np.nanquantile(densities, 0.99))))  # a few crowded cells must not pale the rest
    label = f"datum.value == {highest} ? '≥{highest}' : datum.value"
    colour = colour_scale(DENSITY, "lighttealblue", (0, 1, highest), label)
    episodes = sum(len(draws.steps) for draws in teachers)
    notes = [f"From a sample of {episodes:,} training episodes in all, and not from a test."]
    return Panels(TITLE, [plane.spec(colour) for plane in planes], notes, columns)


def draws_figures(groups: Groups) -> list[Panels]:
    """Return a figure for each kind of space that these groups trained on."""
    by_space: dict[tuple[str, ...], list[Draws]] = {}
    for label, group in groups.items():
        if draws := _draws_of(label, group):
            by_space.setdefault(tuple(draws.ranges), []).append(draws)
    return [_figure(teachers) for teachers in by_space.values()]
