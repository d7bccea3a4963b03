"""A grid of cells, coloured by value."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from walker.reporting.chart import WIDTH, Spec
from walker.reporting.formats import shown, tooltip

MOST_WRITTEN_COLUMNS, MOST_HEIGHT, CELL_HEIGHT = 12, 420, 34
LEAST_WRITTEN_HEIGHT = 14  # pixels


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
