"""Drawings of bodies, standing still."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from walker.config.course import CourseSettings
from walker.physics.body import HIP_DROP, HULL_OUTLINE, segment_sizes
from walker.reporting.page import Figure, Table

# For the four segments, then the hull.
PART_COLOURS = ("#e0701a", "#e0701a", "#3579d1", "#3579d1", "#8a5cdb")
SEGMENTS = ("first thigh", "first shin", "second thigh", "second shin")
STANCE = (0.5, 0.1, -0.15, -0.45)  # radians from straight down, so that no segment hides another
PICTURE_SIZE, FLOOR = 170, 146  # pixels


def legs_of(settings: Mapping[str, Any]) -> tuple[float, ...]:
    body = {name: settings[name] for name in ("scale_legs", "legs") if name in settings}
    return CourseSettings.build(body).leg_scales


def points_text(points: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def standing(legs: Sequence[float]) -> list[np.ndarray]:
    """Outlines in metres, with the lowest point on the floor."""
    outlines, top = [], np.zeros(2)
    for index, ((width, length), angle) in enumerate(zip(segment_sizes(legs), STANCE, strict=True)):
        top = top if index % 2 else np.array([0, -HIP_DROP])
        down, side = length * np.array([np.sin(angle), -np.cos(angle)]), np.array([np.cos(angle), np.sin(angle)])
        side *= width / 2
        outlines.append(np.array([top - side, top + side, top + side + down, top - side + down]))
        top = top + down
    floor = min(outline[:, 1].min() for outline in outlines)
    return [outline - (0, floor) for outline in (*outlines, HULL_OUTLINE)]


def body_figures(bodies: Iterable[tuple[str, Sequence[float], str]]) -> list[Figure]:
    """From each body's title, 8 scales and caption. All are drawn to one scale."""
    drawn = [(title, standing(legs), caption) for title, legs, caption in bodies]
    reach = max((np.abs(part * (2, 1)).max() for _, parts, _ in drawn for part in parts), default=1.0)
    zoom = (FLOOR - 8) / reach
    figures = []
    for title, parts, caption in drawn:
        pixels = [points_text(part * (zoom, -zoom) + (PICTURE_SIZE / 2, FLOOR)) for part in parts]
        content = {"parts": list(zip(pixels, PART_COLOURS, strict=True)), "metre": round(zoom, 1)}
        figures.append(Figure(title, "body", content | {"size": PICTURE_SIZE, "floor": FLOOR}, caption))
    return figures


def segment_table(bodies: Mapping[str, Sequence[float]]) -> Table:
    """From a name for each body to its 8 scales."""
    rows = [
        (f"{name} {side}", *(f"{legs[at]:.2f} ({np.ravel(segment_sizes(legs))[at]:.2f} m)" for legs in bodies.values()))
        for at, (name, side) in enumerate(product(SEGMENTS, ("width", "length")))
    ]
    return Table(("segment", *bodies), rows, "Multiples of the stock size (the first leg is orange)")
