"""Charts, as Vega-Lite specs. Users' text is only ever a value or a title in one, never a field or an expression."""

import colorsys
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from walker.envs.courses import SOLVED_SCORE
from walker.reporting.wording import Record, fitness_is_return, fitness_label, shown, tooltip

Spec = dict[str, Any]
# Each stands out on white and on black.
COLOURS = ("#3579d1", "#e0701a", "#2f9e58", "#d6404a", "#9467cf", "#a5765c", "#d562b0", "#17a2b4", "#a3a318", "#6f7f95")
BLUE, ORANGE, GREEN, RED, PURPLE = COLOURS[:5]
GREY = "#98a1ad"
WIDTH, HEIGHT, ROW_HEIGHT = 520, 230, 24  # pixels
MOST_LINE_POINTS, MOST_DOTS, MOST_LEGEND_LETTERS = 400, 3000, 48
LOG_RATIO = 20  # a range this wide is drawn by powers of ten, where that is allowed
NUMBER_LABEL = "format(datum.value, abs(datum.value) >= 1e4 ? '~s' : '.6~g')"
STYLE = {
    "aria": False,  # its descriptions would put titles into expressions
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "title": {"fontSize": 14, "anchor": "start", "subtitleFontSize": 11},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#e6e9ee"},
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "orient": "bottom"},
}
MOST_WRITTEN_COLUMNS, MOST_HEIGHT, CELL_HEIGHT = 12, 420, 34
LEAST_WRITTEN_HEIGHT = 14  # pixels


def palette(count: int) -> Sequence[str]:
    """More than the usual colours run from blue to red, so that no two are alike."""
    if count <= len(COLOURS):
        return COLOURS
    shades = (colorsys.hls_to_rgb(0.7 * (1 - at / (count - 1)), 0.5, 0.65) for at in range(count))
    return [f"#{bytes(round(255 * part) for part in shade).hex()}" for shade in shades]


class Axis(NamedTuple):
    """`scale` is linear, whole (numbers) or any (may be logarithmic). With `names`, 0, 1, 2… stand for them."""

    label: str
    scale: str = "linear"
    names: Sequence[str] = ()

    def text(self, value: float) -> str:
        return self.names[round(value)] if self.names else shown(value)


class Chart:
    """Points that are not finite are left out. Marks of one label share a colour and an entry in the legend.

    `tips` are the points' tooltips; without them, each gives its label and its two values.
    """

    def __init__(self, title: str, x: Axis, y: Axis) -> None:
        self.title, self._axes = title, {"x": x, "y": y}
        self._layers: list[Spec] = []
        self._guides: list[Spec] = []
        self._colours: dict[str, str] = {}
        self._values: dict[str, list[float]] = {"x": [], "y": []}
        self._banded: list[float] = []

    def _rows(self, columns: dict[str, ArrayLike], label: str, tips: Sequence[str] | None) -> list[Spec]:
        points = np.column_stack([np.asarray(values, float) for values in columns.values()])
        rows = []
        for index in np.flatnonzero(np.isfinite(points).all(1)).tolist():
            row: Spec = dict(zip(columns, (float(f"{value:.7g}") for value in points[index]), strict=True))
            lines = [label, *(f"{axis.label}: {axis.text(row[name])}" for name, axis in self._axes.items())]
            rows.append(row | {"tip": "\n".join(filter(None, lines)) if tips is None else tips[index]})
        return rows

    def _add(self, rows: list[Spec], label: str, colour: str | None, *marks: Spec) -> Self:
        if rows:
            colour = self._colours.setdefault(label, colour or COLOURS[len(self._colours) % len(COLOURS)])
            for name, values in self._values.items() if marks[0]["mark"]["type"] != "area" else ():
                values += [row[key] for row in rows for key in (name, f"{name}2") if key in row]
            encoding: Spec = {"color": {"datum": label} if label else {"value": colour}}
            encoding |= {name: {"field": name} for name in ("x2", "y2") if name in rows[0]}
            self._layers.append({"data": {"values": rows}, "encoding": encoding, "layer": list(marks)})
        return self

    def line(
        self,
        x: ArrayLike,
        y: ArrayLike,
        label: str = "",
        colour: str | None = None,
        tips: Sequence[str] | None = None,
        thin: bool = False,
    ) -> Self:
        """A long one with no tips is drawn through the means of neighbouring points."""
        points = np.column_stack([np.asarray(x, float), np.asarray(y, float)])
        if tips is None and len(finite := points[np.isfinite(points).all(1)]) > MOST_LINE_POINTS:
            points = np.array([part.mean(0) for part in np.array_split(finite, MOST_LINE_POINTS)])
        rows = self._rows({"x": points[:, 0], "y": points[:, 1]}, label, tips)
        if len(rows) == 1:
            return self._add(rows, label, colour, _with_tips("circle", size=50, opacity=1))
        stroke = {"type": "line", "strokeJoin": "round", "strokeWidth": 0.8 if thin else 2}
        # Unseen points carry the tooltips. A saved picture leaves them out.
        hover = _with_tips("circle", size=160, opacity=0) | {"name": f"hover{len(self._layers)}"}
        return self._add(rows, label, colour, {"mark": stroke}, hover)

    def dots(
        self, x: ArrayLike, y: ArrayLike, label: str = "", colour: str | None = None, tips: Sequence[str] | None = None
    ) -> Self:
        rows = self._rows({"x": x, "y": y}, label, tips)
        mark = _with_tips("circle", size=24 if len(rows) > 200 else 60, opacity=0.85)
        return self._add(rows[:: len(rows) // (MOST_DOTS + 1) + 1], label, colour, mark)

    def rings(
        self, x: ArrayLike, y: ArrayLike, label: str = "", colour: str | None = None, tips: Sequence[str] | None = None
    ) -> Self:
        mark = _with_tips("point", size=190, strokeWidth=2, opacity=1)
        return self._add(self._rows({"x": x, "y": y}, label, tips), label, colour, mark)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, label: str = "", colour: str | None = None) -> Self:
        rows = self._rows({"x": x, "y": low, "y2": high}, label, [""] * np.size(x))
        self._banded += [row[name] for row in rows for name in ("y", "y2")]
        return self._add(rows, label, colour, {"mark": {"type": "area", "fillOpacity": 0.2, "clip": True}})

    def spans(
        self,
        mark: str,
        ends: Sequence[Sequence[float | None]],
        label: str = "",
        colour: str | None = None,
        tips: Sequence[str] | None = None,
    ) -> Self:
        """A `rule` or a `rect` for each row of `ends`: x and y of one end or corner, then of the other."""
        columns = dict(zip(("x", "y", "x2", "y2"), np.asarray(ends, float).reshape(-1, 4).T, strict=True))
        look = {"strokeWidth": 2, "opacity": 0.7} if mark == "rule" else {"opacity": 0.85}
        return self._add(self._rows(dict(columns), label, tips), label, colour, _with_tips(mark, **look))

    def guide(self, axis: str, value: float, text: str = "") -> Self:
        """A dashed line across the chart."""
        (other,) = self._axes.keys() - {axis}
        place = {"align": "left", "baseline": "bottom", "dx": 4, "dy": -3} if axis == "y" else {"baseline": "bottom"}
        rule = {"mark": {"type": "rule", "strokeDash": [5, 4], "color": GREY}, "encoding": {other: None}}
        words: Spec = {"mark": {"type": "text", "fontSize": 11} | place, "encoding": {other: {"value": 0}}}
        words["encoding"] |= {"text": {"value": text}}
        self._guides.append({"data": {"values": [{axis: value}]}, "layer": [rule, words]})
        return self

    def solved(self, axis: str = "y") -> Self:
        return self.guide(axis, SOLVED_SCORE, f"{SOLVED_SCORE:g}")

    def _channel(self, name: str) -> Spec:
        guides = [row[name] for guide in self._guides for row in guide["data"]["values"] if name in row]
        axis, low, high = self._axes[name], min(self._values[name] + guides), max(self._values[name] + guides)
        scale: Spec = {"zero": False, "padding": 10, "nice": False}
        ticks: Spec = {"title": axis.label or None, "labelExpr": NUMBER_LABEL, "tickCount": 6, "labelSeparation": 6}
        if axis.names:
            places = list(range(len(axis.names)))
            scale = {"domain": [-0.5, len(places) - 0.5], "zero": False, "nice": False, "reverse": name == "y"}
            ticks = {"title": axis.label or None, "values": places, "labelExpr": f"{name}_names[datum.value]"}
            ticks |= {"labelLimit": 150, "labelOverlap": name == "x"}
        elif axis.scale == "any" and low > 0 and high > LOG_RATIO * low:
            scale = {"type": "log", "padding": 10, "nice": False}
            ticks = {"title": f"{axis.label} (log scale)", "tickCount": 3, "format": "~g"}
        elif name == "y" and self._banded:  # a band over two seeds can be so wide that it would flatten the lines
            reach = (high - low) / 4 or np.inf
            ends = [low, high, *np.clip(self._banded, low - reach, high + reach).tolist()]
            scale["domain"] = [min(ends), max(ends)]
        elif low == high:
            scale["domain"] = [low - max(abs(low) / 10, 1), high + max(abs(low) / 10, 1)]
        if axis.scale == "whole" and high - low < 6:
            ticks["values"] = list(range(round(low), round(high) + 1))
        return {"field": name, "type": "quantitative", "scale": scale, "axis": ticks}

    def spec(self) -> Spec | None:
        """None if there is nothing to draw."""
        if not self._layers:
            return None
        labels = {label: colour for label, colour in self._colours.items() if label}
        entry = 30 + 6.5 * min(max(map(len, labels), default=0), MOST_LEGEND_LETTERS)
        legend: Spec = {
            "title": None,
            "labelLimit": {"expr": "room - 90"},  # the page sets `room` to the width that it has
            "symbolLimit": 40,
            "symbolType": "circle",
            "symbolOpacity": 1,
        }
        legend |= {"columns": {"expr": f"max(1, floor((room - 60) / {entry}))"}}
        colours = {"scale": {"domain": list(labels), "range": list(labels.values())}, "legend": legend}
        for layer in self._layers:
            if "datum" in layer["encoding"]["color"]:
                layer["encoding"]["color"] |= colours
        rows = len(self._axes["y"].names)
        names = [{"name": f"{name}_names", "value": list(axis.names)} for name, axis in self._axes.items()]
        return {
            "title": self.title,
            "width": WIDTH,
            "height": max(rows * ROW_HEIGHT, 70) if rows else HEIGHT,
            "params": [{"name": "room", "value": WIDTH}, *names],
            "encoding": {name: self._channel(name) for name in self._axes},
            "layer": self._guides + self._layers,
        }


def _with_tips(mark: str, **look: object) -> Spec:
    return {"mark": {"type": mark} | look, "encoding": {"tooltip": {"field": "tip"}}}


def _places(rows: Sequence[Mapping[str, Any]], name: str | None) -> dict[Any, str]:
    """Each value's label, in order. Labels are as long as it takes to tell the values apart."""
    if name is None:
        return {None: ""}
    values = list(dict.fromkeys(row[name] for row in rows))
    if any(isinstance(value, str) for value in values):
        return {value: str(value) for value in values}
    digits = next(count for count in range(3, 18) if len({f"{value:.{count}g}" for value in values}) == len(values))
    return {value: f"{float(f'{value:.{digits}g}'):.15g}" for value in sorted(values)}


def heat_map(rows: Sequence[Mapping[str, Any]], x: str, y: str | None, value: str, title: str) -> Spec:
    """`x`, `y` and `value` are keys of the rows. A row with no value leaves its cell empty."""
    across, up = _places(rows, x), _places(rows, y)
    filled = [row for row in rows if row[value] is not None and math.isfinite(row[value])]
    values = [row[value] for row in filled]
    middle, largest = (min(values, default=0) + max(values, default=0)) / 2, max(map(abs, values), default=0)
    cells = [
        {"x": across[row[x]], "y": up[row[y] if y else None], "value": row[value], "tip": tooltip(row)}
        | {"text": f"{row[value]:z.0f}" if largest >= 30 else shown(round(row[value], 2))}
        | {"ink": "black" if row[value] >= middle else "white"}
        for row in filled
    ]
    colour = {"field": "value", "type": "quantitative", "scale": {"scheme": "viridis"}, "legend": {"title": value}}
    layers: list[Spec] = [{"mark": "rect", "encoding": {"color": colour}}]
    height = min(CELL_HEIGHT * len(up), MOST_HEIGHT)
    if len(across) <= MOST_WRITTEN_COLUMNS and height >= LEAST_WRITTEN_HEIGHT * len(up):
        words = {"text": {"field": "text"}, "color": {"value": {"expr": "datum.ink"}}}
        layers.append({"mark": {"type": "text", "fontSize": 11}, "encoding": words})
    ticks = {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 4, "grid": True, "tickBand": "extent"}
    return {
        "title": title,
        "width": WIDTH,
        "height": height,
        "data": {"values": cells},
        "encoding": {
            "x": {"field": "x", "scale": {"domain": list(across.values())}, "axis": ticks | {"title": x}},
            "y": {"field": "y", "scale": {"domain": list(up.values())[::-1]}, "axis": y and ticks | {"title": y}},
            "tooltip": {"field": "tip"},
        },
        "layer": layers,
    }


ENDING_COLOURS = {"finished": BLUE, "fell": RED, "timed_out": ORANGE}
EPISODE = Axis("test episode, by its seed", "whole")


def fitness_chart(title: str, x: Axis, settings: Record, prefix: str = "") -> Chart:
    chart = Chart(title, x, Axis(prefix + fitness_label(settings)))
    return chart.solved() if fitness_is_return(settings) else chart
