"""Charts as inline SVG. Matplotlib would cost a short training a tenth of its time, just to import."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from walker.reporting.axes import Axis
from walker.reporting.page import Figure

COLOURS = ("#2563b0", "#e0701a", "#2a9150", "#c8323c", "#8456bd", "#8a5a44", "#d562b0", "#17a2b4", "#a3a318", "#444")
GREY = "#a3abb5"
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 290, 72, 494, 14, 240
INSET = 8  # pixels between the frame and the outer ticks, so that no mark lies on the frame
MOST_LINE_POINTS, MOST_DOTS, BINS = 400, 3000, 20


class Mark(NamedTuple):
    """A `line` joins its points. `links` and `boxes` take them in pairs. `dots` and `rings` stand alone."""

    kind: str
    points: np.ndarray
    colour: str


class Chart:
    """Points that are not finite are left out. Marks of one label share a colour and an entry in the legend."""

    def __init__(self, title: str, x_label: str, y_label: str, x_scale: str = "linear", y_scale: str = "linear"):
        self._title, self._labels, self._scales = title, (x_label, y_label), {"x": x_scale, "y": y_scale}
        self._marks: list[Mark] = []
        self._legend: dict[str, str] = {}
        self._places: dict[str, Sequence[str]] = {}

    def _add(self, kind: str, points: np.ndarray, label: str, colour: str | None) -> Self:
        if len(points):
            colour = colour or COLOURS[len(self._legend) % len(COLOURS)]
            self._marks.append(Mark(kind, points, self._legend.setdefault(label, colour)))
        return self

    def line(self, x: ArrayLike, y: ArrayLike, label: str = "", colour: str | None = None) -> Self:
        """A long one is drawn through the means of neighbouring points."""
        points = _finite(x, y)
        if len(points) > MOST_LINE_POINTS:
            points = np.array([part.mean(0) for part in np.array_split(points, MOST_LINE_POINTS)])
        return self._add("line" if len(points) > 1 else "dots", points, label, colour)

    def dots(self, x: ArrayLike, y: ArrayLike, label: str = "", colour: str | None = None) -> Self:
        points = _finite(x, y)
        return self._add("dots", points[:: len(points) // (MOST_DOTS + 1) + 1], label, colour)

    def rings(self, x: ArrayLike, y: ArrayLike, label: str = "", colour: str | None = None) -> Self:
        return self._add("rings", _finite(x, y), label, colour)

    def pairs(self, kind: str, pairs: Sequence[Sequence[float]], label: str = "", colour: str | None = None) -> Self:
        """Each is x, y of one end or corner, then of the other."""
        ends = np.array(pairs, float).reshape(-1, 4)
        return self._add(kind, ends[np.isfinite(ends).all(1)].reshape(-1, 2), label, colour)

    def histograms(self, samples: Mapping[str, Sequence[float]]) -> Self:
        """They share their bins."""
        edges = np.histogram_bin_edges([value for values in samples.values() for value in values], BINS)
        for label, values in samples.items():
            counts = np.histogram(values, edges)[0]
            self.pairs("boxes", [(edges[at], 0, edges[at + 1], counts[at]) for at in np.flatnonzero(counts)], label)
        return self

    def name_places(self, axis: str, names: Sequence[str]) -> Self:
        """Where x or y is a choice: the names of 0, 1, 2 and so on."""
        self._places[axis] = names
        return self

    def _axis(self, name: str, values: np.ndarray, start: float, end: float) -> Axis:
        if not (places := self._places.get(name)):
            return Axis(values, start, end, self._scales[name])
        axis = Axis(np.array([-0.5, len(places) - 0.5]), start, end, "linear")
        axis.ticks = list(zip(axis.place(range(len(places))), places, strict=True))
        return axis

    def figure(self, caption: str = "") -> Figure | None:
        if not self._marks:
            return None
        points = np.concatenate([mark.points for mark in self._marks])
        across = self._axis("x", points[:, 0], LEFT + INSET, RIGHT - INSET)
        up = self._axis("y", points[:, 1], BOTTOM - INSET, TOP + INSET)
        marks = [
            (
                mark.kind,
                mark.colour,
                list(zip(across.place(mark.points[:, 0]), up.place(mark.points[:, 1]), strict=True)),
            )
            for mark in self._marks
        ]
        content = {"marks": marks, "across": across, "up": up, "labels": self._labels}
        content |= {"size": (WIDTH, HEIGHT), "frame": (LEFT, RIGHT, TOP, BOTTOM)}
        legend = {label: colour for label, colour in self._legend.items() if label}
        return Figure(self._title, "chart.svg", content, legend=legend, caption=caption)


def _finite(x: ArrayLike, y: ArrayLike) -> np.ndarray:
    points = np.column_stack([np.asarray(x, float), np.asarray(y, float)])
    return np.asarray(points[np.isfinite(points).all(1)])


def score_spread(samples: Mapping[str, Sequence[float]]) -> Figure | None:
    chart = Chart("The spread of the test episodes", "return of a Box2D episode", "episodes", y_scale="whole")
    return chart.histograms(samples).figure()
