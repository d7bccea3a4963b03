"""Figures of several panels, and the panels that colour a plane by a value.

A page shows each panel as a figure of its own. A picture sets them out together, under one title and one legend.
"""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from walker.reporting.chart import NUMBER_LABEL, WIDTH, Spec
from walker.reporting.page import Figure
from walker.reporting.wording import sentences
from walker.tasks.rungs import parameter_of_space

MOST_COLUMNS = 4
MOST_PAGE_PANELS = 24  # of one figure: a browser takes a while over each
PANEL_SIZES = {1: (440, 260), 2: (280, 220), 3: (220, 180), 4: (170, 150)}  # pixels, by the number of columns
AXIS_WIDTH, LETTER_WIDTH = 60, 5  # pixels, roughly, which decide where a picture's notes wrap
LOW_PANEL, SMALL_HEIGHT = 130, 170  # pixels: in a picture of many rows, and in a page's row of four


class Panels(NamedTuple):
    """One figure. Each of its `specs` has a title, and `notes` say what they all show."""

    title: str
    specs: Sequence[Spec]
    notes: Sequence[str]
    columns: int = 1

    def figures(self) -> list[Figure]:
        """Return the panels for a page. The notes are given once, and go into each panel that is saved."""
        shown = self.specs[:MOST_PAGE_PANELS]
        more = f"Only {len(shown)} of {len(self.specs)} panels are shown here." if len(shown) < len(self.specs) else ""
        is_small = self.columns == MOST_COLUMNS
        figures = []
        for spec in shown:
            full_title = ": ".join(filter(None, (self.title, spec["title"].replace("\n", ", "))))
            content = spec | {"title": full_title, "usermeta": {"notes": list(self.notes)}}
            if len(shown) == 1:
                return [Figure(full_title, "chart", content, sentences(*self.notes))]
            size = {"height": SMALL_HEIGHT} if is_small else {}
            figures.append(Figure(spec["title"], "chart", content | size, is_small=is_small))
        return [Figure(self.title, "words", None, sentences(*self.notes, more)), *figures]


def columns_for(count: int) -> int:
    """Return the columns in which this many panels leave the fewest gaps."""
    return count if count <= MOST_COLUMNS else min((4, 3), key=lambda columns: -count % columns)


def picture_of(figures: Sequence[Panels]) -> Spec:
    """Return one spec with these figures, one under another."""
    blocks: list[Spec] = []
    params = {}  # Vega-Lite takes them only at the top
    for figure in figures:
        width, height = PANEL_SIZES[figure.columns]
        if len(figure.specs) > 2 * figure.columns:  # or it would not fit on a printed page
            height = min(height, LOW_PANEL)
        panels = []
        for spec in figure.specs:
            own = {param["name"]: param for param in spec.get("params", [])}
            row_names = own.get("y_names", {}).get("value")
            panel = {name: part for name, part in spec.items() if name not in ("params", "title")}
            panel |= {"width": width} if row_names else {"width": width, "height": height}
            if row_names:  # each list of names needs a parameter of its own
                name = f"names{len(blocks)}"
                params[name] = {"name": name, "value": row_names}
                rows = panel["encoding"]["y"]
                rows = rows | {"axis": rows["axis"] | {"labelExpr": f"{name}[datum.value]"}}
                panel["encoding"] = panel["encoding"] | {"y": rows}
            if spec["title"]:
                lines = spec["title"].split("\n")
                panel["title"] = {"text": lines, "fontSize": 12, "frame": "group", "limit": width + 40}
            panels.append(panel)
        letters = figure.columns * (width + AXIS_WIDTH) // LETTER_WIDTH
        title = {"text": figure.title, "subtitle": textwrap.wrap(sentences(*figure.notes), letters), "offset": 12}
        blocks.append({"title": title, "concat": panels, "columns": figure.columns})
    apart = {"scale": {"color": "independent", "fill": "independent"}}
    return {"params": [{"name": "room", "value": WIDTH}, *params.values()], "vconcat": blocks, "resolve": apart}


def parameter_title(name: str) -> str:
    """Return the title of an axis for one of the world's parameters."""
    unit = parameter_of_space(name).unit
    return f"{name} ({unit})" if unit else name


class Side(NamedTuple):
    """One axis of a coloured plane, with the edges of its cells."""

    title: str
    edges: np.ndarray
    is_whole: bool = False

    def channel(self, field: str, padding: int = 0) -> Spec:
        scale = {"domain": [float(self.edges[0]), float(self.edges[-1])], "zero": False, "nice": False}
        axis: Spec = {"title": self.title, "labelExpr": NUMBER_LABEL, "tickCount": 5, "grid": False}
        axis["titlePadding"] = 7
        if self.is_whole:
            axis["values"] = list(range(int(np.ceil(self.edges[0])), int(self.edges[-1]) + 1))
        return {"field": field, "type": "quantitative", "scale": scale | {"padding": padding}, "axis": axis}

    def span(self, cell: int) -> str:
        """Return words for the values that one cell holds."""
        low, high = self.edges[cell : cell + 2]
        return f"{(low + high) / 2:.0f}" if self.is_whole else f"{low:,.6g} to {high:,.6g}"


def colour_scale(title: str, scheme: str, ticks: Sequence[float], label: str) -> Spec:
    """Return a colour channel from the first tick to the last. `label` is the Vega expression for a tick's text."""
    scale = {"scheme": scheme, "domain": [ticks[0], ticks[-1]], "clamp": True}
    legend: Spec = {"title": title, "values": list(ticks), "labelExpr": label, "titleLimit": 300}
    legend |= {"type": "gradient", "gradientLength": 170, "gradientThickness": 10, "format": "~g"}
    return {"field": "value", "type": "quantitative", "scale": scale, "legend": legend}


def _plane(title: str, rows: Sequence[Spec], mark: Spec, encoding: Spec) -> Spec:
    layer = {"data": {"values": rows}, "mark": mark, "encoding": encoding | {"tooltip": {"field": "tip"}}}
    return {"title": title, "width": WIDTH, "height": 260, "layer": [layer]}


def cells_panel(title: str, x: Side, y: Side, values: np.ndarray, tips: ArrayLike, colour: Spec) -> Spec:
    """Return a plane of cells. `values` and `tips` are indexed by [x, y], and a cell whose value is NaN stays empty."""
    texts = np.asarray(tips)
    rows = []
    for i, j in np.argwhere(np.isfinite(values)):
        numbers = {"x": x.edges[i], "x2": x.edges[i + 1], "y": y.edges[j], "y2": y.edges[j + 1], "value": values[i, j]}
        rows.append({name: float(f"{number:.7g}") for name, number in numbers.items()} | {"tip": str(texts[i, j])})
    encoding = {"x": x.channel("x"), "y": y.channel("y"), "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    # The cells overlap a little, or viewers would leave hairlines between them.
    mark = {"type": "rect", "x2Offset": 0.7, "y2Offset": -0.7}
    return _plane(title, rows, mark, encoding | {"fill": colour})


def dots_panel(title: str, x: Side, y: Side, rows: Sequence[Spec], colour: Spec) -> Spec:
    """Return a plane of dots. Each row has `x`, `y`, a `value` and a `tip`."""
    size = 90 if len(rows) <= 200 else 25
    mark = {
        "type": "circle",
        "size": size,
        "opacity": 1,
        "stroke": "#888",
        "strokeWidth": 0.5,
    }
    return _plane(title, rows, mark, {"x": x.channel("x", 8), "y": y.channel("y", 8), "fill": colour})
