"""`step.py` for a processor: each stage runs over many walkers, a vector at a time.

A vector takes as long as its costliest lane. Few walkers have many contacts, or need many position passes, but
nearly every vector has one of them. So those are packed into as few vectors as will hold them, and then put back.
"""

from typing import Any

from numba import from_dtype, types
from numba.extending import intrinsic

from walker.physics.constants import POSITION_PASSES
from walker.physics.lanes import LANES, ONE, ZERO, Record, f32, kernel, where
from walker.physics.positions import move_bodies, solve_positions
from walker.physics.simd import WIDTH, lanes_from
from walker.physics.state import ACTION_SIZE, BLOCK, BODY, CONTACT, HULL, JOINT, PHYSICS, REPORT_WIDTH
from walker.physics.step import begin_step, find_contacts, report_step, solve_impacts, write_reports
from walker.physics.velocities import has_many_contacts, solve_velocities

ROW_BYTES = 4 * LANES
FIRST_PACKED, FIRST_CONTACT = (BODY.fields[name][1] // ROW_BYTES for name in ("x", "contacts"))  # type: ignore[index]
CONTACT_ROWS, JOINT_ROWS, PHYSICS_ROWS = (record.itemsize // ROW_BYTES for record in (CONTACT, JOINT, PHYSICS))
NOT_MOVED = f32(-1)
GROUP = 8 * LANES  # walkers that go through the stages together: more would not stay in the cache
FIRST_PASSES = 3  # position passes: most walkers need no more, and most of the others need them all


@intrinsic  # type: ignore[untyped-decorator]
def block_at(typing: Any, address: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return builder.gep(builder.bitcast(values[0], kind), [values[1]])

    return from_dtype(BLOCK)(address, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def rows_at(typing: Any, address: Any, count: Any, width: Any) -> Any:
    """Return the float32 rows at an address. Numba's `carray` needs the reference counting that is turned off."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows, size = context.make_array(signature.return_type)(context, builder), values[2].type(4)
        data, strides = builder.bitcast(values[0], rows.data.type), [builder.mul(values[2], size), size]
        context.populate_array(rows, data=data, shape=list(values[1:]), strides=strides, itemsize=size, meminfo=None)
        return rows._getvalue()

    return types.float32[:, ::1](address, types.intp, types.intp), emit


@kernel
def swap_fields(first: Record, lane: int, second: Record, other: int, start: int, stop: int) -> None:
    """Swap fields `start` to `stop`, counted in order, between one lane of each record."""
    here, there = rows_at(first, stop, LANES), rows_at(second, stop, LANES)
    for row in range(start, stop):
        here[row, lane], there[row, other] = there[row, other], here[row, lane]


@kernel
def swap_walkers(blocks: Any, one: int, another: int) -> None:
    """Swap two walkers, but only the fields that the two solvers read and write."""
    first, lane = block_at(blocks, one // LANES), one % LANES
    second, other = block_at(blocks, another // LANES), another % LANES
    for index in range(HULL + 1):
        here, there = first.bodies[index], second.bodies[index]
        slots = int(max(here.contact_count[lane], there.contact_count[other]))
        swap_fields(here, lane, there, other, FIRST_PACKED, FIRST_CONTACT + slots * CONTACT_ROWS)
    swap_fields(first.joints[0], lane, second.joints[0], other, 0, 4 * JOINT_ROWS)
    swap_fields(first.physics, lane, second.physics, other, 0, PHYSICS_ROWS)
    for index in range(ACTION_SIZE):
        first.action[index, lane], second.action[index, other] = second.action[index, other], first.action[index, lane]
    first.costly[lane], second.costly[other] = second.costly[other], first.costly[lane]


@kernel
def is_costly(blocks: Any, walker: int) -> Any:
    return block_at(blocks, walker // LANES).costly[walker % LANES] > ZERO


@kernel
def pack(blocks: Any, first: int, end: int) -> int:
    """Bring the costly ones among walkers `first` to `end` to the front. Return where their vectors end."""
    costly = 0
    for walker in range(first, end):
        costly += is_costly(blocks, walker)
    front, place = first + (costly + WIDTH - 1) // WIDTH * WIDTH, first
    for walker in range(front, end):
        moved_to = NOT_MOVED
        if is_costly(blocks, walker):
            while is_costly(blocks, place):
                place += 1
            swap_walkers(blocks, walker, place)
            moved_to = f32(place - first)
        block_at(blocks, walker // LANES).moved_to[walker % LANES] = moved_to
    return front


@kernel
def unpack(blocks: Any, first: int, front: int, end: int) -> None:
    for walker in range(front, end):
        moved_to = block_at(blocks, walker // LANES).moved_to[walker % LANES]
        if moved_to != NOT_MOVED:
            swap_walkers(blocks, walker, first + int(moved_to))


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
    """Step blocks `start` to `stop` of `count` walkers. The first three arguments are addresses."""
    given, written = rows_at(actions, count, ACTION_SIZE), rows_at(reports, count, REPORT_WIDTH)
    last = min(stop * LANES, count)
    for first in range(start * LANES, last, GROUP):
        end = min(first + GROUP, last)
        contact_stage(blocks, first, end, given)
        velocity_stage(blocks, first, end)
        position_stage(blocks, first, end)
        impact_stage(blocks, first, end)
        report_stage(blocks, first, end, written)
