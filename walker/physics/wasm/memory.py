"""The memory that the WebAssembly module works on, and a description of it that JavaScript can follow."""

from typing import Any

import numpy as np

from walker.physics.lanes import LANES
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH

# A block of walkers, with a row of actions and a row of reports for each of its lanes.
MEMORY = np.dtype(
    [("block", BLOCK), ("actions", np.float32, (LANES, ACTION_SIZE)), ("reports", np.float32, (LANES, REPORT_WIDTH))],
    align=True,
)


def layout_of(dtype: np.dtype[Any]) -> dict[str, Any]:
    """Describe a type in plain values: a record by its fields, an array by its items, and a number by its name."""
    if dtype.fields is not None:
        return {"fields": {name: layout_of(field[0]) | {"offset": field[1]} for name, field in dtype.fields.items()}}
    if dtype.subdtype is not None:
        base, (length, *inner) = dtype.subdtype
        item = np.dtype((base, tuple(inner)))
        return {"length": length, "stride": item.itemsize, "item": layout_of(item)}
    return {"number": dtype.name}
