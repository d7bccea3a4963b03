"""Lays out a course from a terrain row: grass, and the obstacles that its dials or its level draw."""

from typing import Any

from walker.physics.lanes import ONE, TWO, ZERO, Record, f32, kernel, where
from walker.physics.levels import ANY_LEVEL_ROW, DIALS_ROW, ROW_KIND, draw_level, draw_level_obstacle
from walker.physics.rng import uniform, uniform_int
from walker.physics.state import CELLS, POINTS
from walker.physics.terrain import (
    BASE_HEIGHT,
    CELL,
    GRASS,
    PIT,
    PIT_DEPTH,
    ROUGHNESS,
    STAIR_CELLS,
    STAIRS,
    START_PAD,
    STUMP,
    THINNEST_BOX,
    add_box,
    clear_ground,
    draw_obstacle,
    mark_zone,
    set_height,
)

SLOPE_MEMORY, SLOPE_PULL, SLOPE_NOISE = f32(0.8), f32(0.01), f32(1 / 30)


@kernel
def add_stump(ground: Record, lane: int, start: int, y: Any, height: Any, points: int, is_level: bool) -> int:
    """Lay a stump. Like `add_pit` and `add_stairs`, return the number of ground heights that were set."""
    end = start + (1 if is_level else points)
    add_box(ground, lane, f32(start), end, y, y + max(height, THINNEST_BOX))
    mark_zone(ground, lane, start, end, STUMP)
    for offset in range(points):
        set_height(ground, lane, start + offset, y)
    return points


@kernel
def add_pit(ground: Record, lane: int, start: int, y: Any, gap: Any) -> int:
    span = int(gap) + (1 if gap > int(gap) else 0) + 2
    floor = y - PIT_DEPTH
    add_box(ground, lane, f32(start), start + 1, floor, y)
    add_box(ground, lane, f32(start + 1) + gap, start + span, floor, y)
    mark_zone(ground, lane, start, start + span + 1, PIT)
    for offset in range(span + 1):
        set_height(ground, lane, start + offset, where(0 < offset < span, floor, y))
    return span + 1


@kernel
def add_stairs(ground: Record, lane: int, start: int, y: Any, rise: Any, treads: int, is_level: bool) -> int:
    thickness, cells = max(where(is_level, THINNEST_BOX, CELL), abs(rise)), treads * STAIR_CELLS
    for tread in range(treads):
        left, top = start + tread * STAIR_CELLS, y + f32(tread) * rise
        add_box(ground, lane, f32(left), left + STAIR_CELLS, top - thickness, top)
    if treads > 0:
        mark_zone(ground, lane, start, start + cells, STAIRS)
    points, direction = cells + (1 if is_level else 0), -1 if rise < ZERO else 1
    set_height(ground, lane, start, y)
    for offset in range(1, points):
        if is_level:  # the ground runs along each tread's top going up, and along its underside going down
            risen = f32((offset - 1) // STAIR_CELLS + (1 if direction < 0 else 0))
        else:  # it runs through the stairs as a ramp, one cell late going up and one early going down
            risen = f32((offset - direction) / STAIR_CELLS)
        set_height(ground, lane, start + offset, y + rise * risen)
    return points


@kernel
def add_obstacle(ground: Record, rng: Record, row: Any, lane: int, start: int, y: Any) -> int:
    is_level = row[ROW_KIND] != DIALS_ROW
    kind, size, count = draw_level_obstacle(rng, row, lane) if is_level else draw_obstacle(rng, row, lane)
    if kind == GRASS:
        return 0
    if kind == STUMP:
        return add_stump(ground, lane, start, y, size, count, is_level)
    if kind == PIT:
        return add_pit(ground, lane, start, y, size)
    return add_stairs(ground, lane, start, y, size, count, is_level)


@kernel
def lay_ground(ground: Record, rng: Record, row: Any, lane: int) -> None:
    """Lay a lane's course. Stretches of grass, a damped random walk, alternate with sites for an obstacle."""
    if row[ROW_KIND] == ANY_LEVEL_ROW:
        draw_level(rng, row, lane)
    # A level's roughness multiplies the whole slope. The dial never strengthens the pull to the starting height.
    roughness = row[ROUGHNESS]
    pull_scale = where(row[ROW_KIND] == DIALS_ROW, min(roughness, ONE), roughness)
    clear_ground(ground, lane)
    for point in range(START_PAD):
        ground.height[lane, point] = BASE_HEIGHT
    point, slope, y = START_PAD, ZERO, BASE_HEIGHT
    while point < POINTS:
        point += add_obstacle(ground, rng, row, lane, point, y)
        y = ground.height[lane, min(point, CELLS) - 1]
        for offset in range(uniform_int(rng, lane, 5, 9)):
            if offset > 0:
                pull = where(y < BASE_HEIGHT, SLOPE_PULL, where(y > BASE_HEIGHT, -SLOPE_PULL, ZERO))
                noise = (TWO * uniform(rng, lane) - ONE) * SLOPE_NOISE * roughness
                slope = SLOPE_MEMORY * slope + pull * pull_scale + noise
                y += slope
            set_height(ground, lane, point, y)
            point += 1
