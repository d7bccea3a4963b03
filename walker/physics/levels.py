"""The kinds of terrain row, and the space of levels (Parker-Holder and others, 2022). Lengths are in cells."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from walker.physics.lanes import HALF, Record, f32, kernel, where
from walker.physics.rng import uniform, uniform_int
from walker.physics.terrain import CELL, GRASS, PIT, STAIRS, STUMP, Terrain

LEVEL_LOW = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
LEVEL_HIGH = (10.0, 10.0, 10.0, 5.0, 5.0, 5.0, 5.0, 9.0)
LEVEL_NAMES = ("R", "P1", "P2", "S1", "S2", "H1", "H2", "N")

TRACK_HEIGHT_LIMITS, TRACK_SPACING_LIMITS = (-3.0, 9.0), (0.0, 20.0)  # cells, and metres
TESTED_HEIGHTS, TESTED_SPACINGS = (0.0, 3.0), (0.0, 6.0)  # the ranges of the benchmark's test set

# The columns of a terrain row. Each kind of obstacle has two, and the last says how to read the rest.
PIT_ENDS, STUMP_ENDS, STAIR_ENDS, STAIR_LIMIT, ROW_KIND = 1, 3, 5, 7, 8
TRACK_HEIGHT_ENDS, TRACK_SPACING_ENDS = 0, 2
DIALS_ROW, LEVEL_ROW, ANY_LEVEL_ROW, TRAIL_ROW, TRACK_ROW = range(5)
NARROWEST_PIT, LOWEST_STEP = f32(0.8), f32(0.2)  # a kind whose upper end is under this is off
_LOW, _RANGE = tuple(map(f32, LEVEL_LOW)), tuple(map(f32, np.subtract(LEVEL_HIGH, LEVEL_LOW)))


@dataclass(frozen=True)
class Level:
    """One kind of course. Each obstacle draws its size between the two ends of its kind, which come in any order."""

    roughness: float
    pit_from: float
    pit_to: float
    stump_from: float
    stump_to: float
    stair_from: float
    stair_to: float
    stair_limit: float

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(level_rows([*vars(self).values()]), dtype)

    @property
    def has_obstacles(self) -> bool:
        row = np.asarray(self, np.float32)
        stumps, stairs, pits = kinds_on(row)
        return bool(stumps or pits or (stairs and most_treads(row)))


@dataclass(frozen=True)
class AnyLevel:
    """The whole space: each episode draws its own level, uniformly, and writes it into the row."""

    has_obstacles = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([*LEVEL_LOW, ANY_LEVEL_ROW], dtype)


@dataclass(frozen=True)
class OnTrail:
    """The user's own ground, which a simulator is given once, as a `Trail`. This says how an episode varies it."""

    lowest: float = 1.0  # each episode multiplies all heights by a number from `lowest` to `highest`
    highest: float = 1.0
    stretch: float = 0.0  # the chance that a cell away from the obstacles is doubled or left out
    roughness: float = 0.0  # of bumps added to those cells; Gymnasium's grass has 1
    elsewhere: float = 0.0  # the chance that an episode starts part of the way along, and goes round

    has_obstacles = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array([*astuple(self), 0, 0, 0, TRAIL_ROW], dtype)


@dataclass(frozen=True)
class Track:
    """A course of Stump Tracks, which tracks.py lays. Each episode draws what is None from the test set's range."""

    height: float | None = None  # cells: the mean of the stumps' heights
    spacing: float | None = None  # m from one stump's end to the next one's start

    has_obstacles = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        heights = TESTED_HEIGHTS if self.height is None else (self.height, self.height)
        spacings = TESTED_SPACINGS if self.spacing is None else (self.spacing, self.spacing)
        return np.array([*heights, *spacings, 0, 0, 0, 0, TRACK_ROW], dtype)


ANY_LEVEL = AnyLevel()
ANY_TRACK = Track()
EXACT_TRAIL = OnTrail()
VARIED_TRAIL = OnTrail(lowest=0.7, highest=1.15, stretch=0.2, roughness=0.5, elsewhere=0.5)  # for training
TerrainSpec: TypeAlias = Terrain | Level | AnyLevel | OnTrail | Track


def level_rows(levels: ArrayLike) -> np.ndarray:
    """Return levels, […, 8], as the terrain rows that batches take, whose ninth column marks them as levels."""
    numbers = np.asarray(levels, float)
    return np.concatenate([numbers, np.full((*numbers.shape[:-1], 1), LEVEL_ROW)], axis=-1)


def terrain_of_row(row: Sequence[float]) -> TerrainSpec:
    """Return the terrain that a row describes. A row of only 8 numbers holds dials."""
    kind = row[ROW_KIND] if len(row) > ROW_KIND else DIALS_ROW
    if kind == ANY_LEVEL_ROW:
        return ANY_LEVEL
    if kind == TRAIL_ROW:
        return OnTrail(*map(float, row[: len(fields(OnTrail))]))
    if kind == TRACK_ROW:
        ranges = (row[ends : ends + 2] for ends in (TRACK_HEIGHT_ENDS, TRACK_SPACING_ENDS))
        return Track(*(float(low) if low == high else None for low, high in ranges))
    return (Level if kind == LEVEL_ROW else Terrain)(*map(float, row[:ROW_KIND]))


@kernel
def draw_level(rng: Record, row: Any, lane: int) -> None:
    for column in range(ROW_KIND):
        row[column] = _LOW[column] + _RANGE[column] * uniform(rng, lane)


@kernel
def kinds_on(row: Any) -> tuple[int, int, int]:
    """Return 1 or 0 for whether the level has stumps, stairs and pits."""
    return (
        1 if max(row[STUMP_ENDS], row[STUMP_ENDS + 1]) >= LOWEST_STEP else 0,
        1 if max(row[STAIR_ENDS], row[STAIR_ENDS + 1]) >= LOWEST_STEP else 0,
        1 if max(row[PIT_ENDS], row[PIT_ENDS + 1]) >= NARROWEST_PIT else 0,
    )


@kernel
def most_treads(row: Any) -> int:
    return int(row[STAIR_LIMIT] + HALF) - 1


@kernel
def draw_level_obstacle(rng: Record, row: Any, lane: int) -> tuple[int, Any, int]:
    """Return a kind, size and count, as `terrain.draw_obstacle` does. A stump's count is its stretch's points."""
    stumps, stairs, pits = kinds_on(row)
    if stumps + stairs + pits == 0:
        return GRASS, CELL, 0
    choice = uniform_int(rng, lane, 1, stumps + stairs + pits)
    kind = STUMP if choice <= stumps else STAIRS if choice <= stumps + stairs else PIT
    ends = STUMP_ENDS if kind == STUMP else STAIR_ENDS if kind == STAIRS else PIT_ENDS
    size = row[ends] + (row[ends + 1] - row[ends]) * uniform(rng, lane)
    if kind == STAIRS:
        rise = where(uniform(rng, lane) < HALF, -size, size) * CELL
        return STAIRS, rise, uniform_int(rng, lane, 0, most_treads(row))
    return kind, where(kind == STUMP, size * CELL, size), uniform_int(rng, lane, 5, 9)
