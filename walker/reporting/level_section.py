"""How the ground grew under a curriculum of levels."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from walker.envs.box2d_ground import TERRAIN_STEP, draw_ground
from walker.physics.body import STOCK_LEGS
from walker.physics.levels import LEVEL_HIGH, LEVEL_LOW, Level
from walker.reporting.bodies import PART_COLOURS, standing
from walker.reporting.chart import Axis, Chart
from walker.reporting.curves import CLOCKS
from walker.reporting.formats import shown
from walker.reporting.motion import svg_points
from walker.reporting.page import Figure, Section, charted
from walker.reporting.records import Row, column, number, rows_of
from walker.runs.folder import RunFolder

SIZES = {"roughness": "roughness", "pit": "pit opening", "stump": "stump height", "stair": "stair height"}
PICTURES, FIRST_CELL, LAST_CELL = 6, 14, 90
MARGIN = 0.5  # m


def _level(row: Row) -> list[float]:
    """Empty if the row holds none: a user's own curriculum may log anything."""
    numbers = [number(row.get(field.name)) for field in fields(Level)]
    return numbers if np.all(np.clip(numbers, LEVEL_LOW, LEVEL_HIGH) == numbers) else []


def _picture(row: Row) -> Figure:
    level, cells = _level(row), np.arange(FIRST_CELL, LAST_CELL + 1)
    ground = draw_ground(Level(*level), seed=0)
    grass, firsts = (
        np.column_stack([cells * TERRAIN_STEP, ground.height[0, cells]]),
        cells[ground.box[0, cells] == cells],
    )
    sides = np.array([ground[f"box_{side}"][0, firsts] for side in ("left", "right", "bottom", "top")]).T
    boxes = [np.array([(left, low), (right, low), (right, top), (left, top)]) for left, right, low, top in sides]
    walker = [part + grass[3] for part in standing(STOCK_LEGS)]
    heights = np.concatenate([grass, *boxes, *walker])[:, 1]
    (left, _), (right, _), low, top = grass[0], grass[-1], heights.min() - MARGIN, heights.max() + MARGIN
    content = {
        "view": svg_points(np.array([(left, top), (right - left, low - top)])),
        "earth": svg_points(np.vstack([grass, (right, low), (left, low)])),
        "boxes": list(map(svg_points, boxes)),
        "parts": list(zip(map(svg_points, walker), PART_COLOURS, strict=True)),
    }
    caption = f"--level {' '.join(f'{value:.2f}'.rstrip('0').rstrip('.') for value in level)}"
    if np.isfinite(covered := number(row.get("covered"))):
        caption += f"\nIn training, the walker covered {covered:z.0%} of it."
    return Figure(f"At {shown(number(row['steps']))} steps", "ground", content, caption)


def level_section(run: RunFolder, metrics: Sequence[Row]) -> Section:
    """At each check, the first row of levels.csv is the level most worth playing."""
    firsts = {row["steps"]: row for row in rows_of(run, "levels.csv")[::-1] if "steps" in row}
    checks = sorted((row for row in firsts.values() if _level(row)), key=lambda row: number(row["steps"]))
    kept = np.linspace(0, len(checks) - 1, min(len(checks), PICTURES)).round().astype(int)
    pictured = {tuple(_level(checks[at])): checks[at] for at in kept}  # a level that stays ahead is drawn once
    chart = Chart("The levels in the pool", CLOCKS["steps"], Axis("mean size, as in --level"))
    for name, label in SIZES.items():
        chart.line(column(metrics, "steps"), column(metrics, f"mean_{name}"), label)
    return Section(
        "The ground",
        "Each picture is the start of the level that the curriculum then found most worth playing, with a stock walker "
        "for scale. To watch the model on one, give its --level to play.",
        figures=[charted(chart), *map(_picture, sorted(pictured.values(), key=lambda row: number(row["steps"])))],
    )
