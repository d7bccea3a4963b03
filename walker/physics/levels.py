"""The terrain space of curriculum research (Parker-Holder and others, 2022). Lengths are in cells."""

from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LEVEL_LOW = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
LEVEL_HIGH = (10.0, 10.0, 10.0, 5.0, 5.0, 5.0, 5.0, 9.0)


@dataclass(frozen=True)
class Level:
    """Each obstacle draws its size between the two ends of its kind, which may come in either order."""

    roughness: float
    pit_from: float
    pit_to: float
    stump_from: float
    stump_to: float
    stair_from: float
    stair_to: float
    stair_limit: float

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(level_rows(astuple(self)), dtype)


def level_rows(levels: ArrayLike) -> np.ndarray:
    """[…, 8] as the terrain rows that batches take, whose ninth column marks them as levels."""
    numbers = np.asarray(levels, float)
    return np.concatenate([numbers, np.ones((*numbers.shape[:-1], 1))], axis=-1)
