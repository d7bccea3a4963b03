"""`step.py` for a processor: each stage runs over many walkers, a vector at a time, so that they can be packed."""

from typing import Any

from walker.physics.constants import POSITION_PASSES
from walker.physics.lanes import LANES, ONE, ZERO, kernel, where
from walker.physics.memory import block_at, rows_at
from walker.physics.packing import pack, unpack
from walker.physics.positions import move_bodies, solve_positions
from walker.physics.simd import WIDTH, lanes_from
from walker.physics.state import ACTION_SIZE, REPORT_WIDTH
from walker.physics.step import begin_step, find_contacts, report_step, solve_impacts, write_reports
from walker.physics.velocities import has_many_contacts, solve_velocities

GROUP = 8 * LANES  # walkers that go through the stages together: more would not stay in the cache
FIRST_PASSES = 3  # position passes: most walkers need no more, and most of the others need them all


@kernel
def contact_stage(blocks: Any, first: int, end: int, actions: Any) -> None:
    for walker in range(first, end, WIDTH):
        block, lane = block_at(blocks, walker // LANES), lanes_from(walker % LANES)
        begin_step(block, walker - walker % LANES, actions, lane)
        find_contacts(block, lane)
        block.costly[lane] = where(has_many_contacts(block, lane), ONE, ZERO)


@kernel
def velocity_stage(blocks: Any, first: int, end: int) -> None:
    front = pack(blocks, first, end)
    for walker in range(first, end, WIDTH):
        block, lane = block_at(blocks, walker // LANES), lanes_from(walker % LANES)
        solve_velocities(block, lane)
    unpack(blocks, first, front, end)


@kernel
def position_stage(blocks: Any, first: int, end: int) -> None:
    front = end
    for packed in (False, True):
        if packed:
            front = pack(blocks, first, end)
        for walker in range(first, front, WIDTH):
            block, lane = block_at(blocks, walker // LANES), lanes_from(walker % LANES)
            if not packed:
                move_bodies(block, lane)
            solve_positions(block, POSITION_PASSES - FIRST_PASSES if packed else FIRST_PASSES, lane)
    unpack(blocks, first, front, end)


@kernel
def impact_stage(blocks: Any, first: int, end: int) -> None:
    for walker in range(first, end, WIDTH):
        block, lane = block_at(blocks, walker // LANES), lanes_from(walker % LANES)
        solve_impacts(block, lane)


@kernel
def report_stage(blocks: Any, first: int, end: int, reports: Any) -> None:
    for walker in range(first, end, WIDTH):
        block, lane = block_at(blocks, walker // LANES), lanes_from(walker % LANES)
        report_step(block, lane)
        write_reports(block, walker - walker % LANES, reports, lane)


def step_blocks(blocks: Any, actions: Any, reports: Any, count: int, start: int, stop: int) -> None:
    """Steps blocks `start` to `stop` of `count` walkers. The first three arguments are addresses."""
    given, written = rows_at(actions, count, ACTION_SIZE), rows_at(reports, count, REPORT_WIDTH)
    last = min(stop * LANES, count)
    for first in range(start * LANES, last, GROUP):
        end = min(first + GROUP, last)
        contact_stage(blocks, first, end, given)
        velocity_stage(blocks, first, end)
        position_stage(blocks, first, end)
        impact_stage(blocks, first, end)
        report_stage(blocks, first, end, written)
