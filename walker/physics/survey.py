"""The survey: what the critic may be told of the ground, beyond what the lidar sees. No policy ever reads it.

Its numbers are, in order: the ground's height at points a cell apart, from behind the hull to well ahead of it; for
each foot, the heights around it and how far it is ahead of the hull; and how near the walker is to stagnating. Each is
scaled to be about 1, so it needs no running statistics.
"""

from typing import Any

from walker.physics.geometry import cos_sin
from walker.physics.ground import PER_CELL, piece_kinds
from walker.physics.lanes import HALF, ONE, ZERO, Lane, Real, Record, clamp, f32, floor, kernel, lookup, maximum, where
from walker.physics.state import SURVEY_SIZE

HULL_POINTS, CELLS_BEHIND_HULL = 13, f32(3)
FOOT_POINTS, CELLS_BEHIND_FOOT = 4, f32(1)
FOOT_NUMBERS = FOOT_POINTS + 1
STANCE = f32(0.85)  # the hull's usual height above the ground, as a share of a leg's length
HULL_GAIN, FOOT_GAIN, WAITING_GAIN = f32(1.5), f32(2), f32(3)
LARGEST = f32(4)

Point = tuple[Real, Real]


@kernel
def top_of_cell(ground: Record, cell: Real, lane: Lane) -> Real:
    """Return the height of the ground at the middle of a cell, or of the cell's box if that is higher."""
    top = HALF * (lookup(ground.height, lane, cell) + lookup(ground.height, lane, cell + ONE))
    if piece_kinds(ground, lane) > 1:
        top = where(lookup(ground.box, lane, cell) >= ZERO, maximum(top, lookup(ground.box_top, lane, cell)), top)
    return top


@kernel
def survey_heights(
    ground: Record, out: Any, origin: Point, cells_behind: Real, gain: Real, lane: Lane
) -> None:  # fmt: skip
    """Fill `out` with heights above `origin`, a cell apart. Between two cells' middles, the height changes evenly."""
    x, y = origin
    place = x * PER_CELL - cells_behind - HALF
    cell = floor(place)
    share = place - cell
    left = top_of_cell(ground, cell, lane)
    for index in range(len(out)):
        cell = cell + ONE
        right = top_of_cell(ground, cell, lane)
        out[index][lane] = clamp(gain * (left + share * (right - left) - y), -LARGEST, LARGEST)
        left = right


@kernel
def survey_foot(ground: Record, out: Any, shin: Record, hull_x: Real, lane: Lane) -> None:
    cos, sin = cos_sin(shin.angle[lane])
    x = shin.x[lane] + sin * shin.half_length[lane]
    y = shin.y[lane] - cos * shin.half_length[lane]
    survey_heights(ground, out[:FOOT_POINTS], (x, y), CELLS_BEHIND_FOOT, FOOT_GAIN, lane)
    out[FOOT_POINTS][lane] = x - hull_x


@kernel
def survey(block: Record, x: Real, y: Real, lane: Lane) -> None:
    """Fill `block.survey`, for a hull whose origin is at (x, y)."""
    ground, out, bodies = block.ground, block.survey, block.bodies
    leg_length = (bodies[0].half_length[lane] + bodies[1].half_length[lane]) / HALF
    survey_heights(ground, out[:HULL_POINTS], (x, y - STANCE * leg_length), CELLS_BEHIND_HULL, HULL_GAIN, lane)
    for leg in range(2):
        survey_foot(ground, out[HULL_POINTS + leg * FOOT_NUMBERS :], bodies[2 * leg + 1], x, lane)
    waited_share = block.episode.waited[lane] / maximum(block.rules.stagnation_window[lane], ONE)
    out[SURVEY_SIZE - 1][lane] = where(block.rules.stagnation_window[lane] > ZERO, WAITING_GAIN * waited_share, ZERO)
