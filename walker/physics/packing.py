"""Gathers costly walkers into as few vectors as will hold them, and puts them back.

A vector takes as long as its costliest lane. Few walkers have many contacts, or need many position passes, but
nearly every vector has one of them. Packed together, they leave the other vectors with little to do.
"""

from typing import Any

from walker.physics.lanes import LANES, ZERO, Record, f32, kernel
from walker.physics.memory import block_at, rows_at
from walker.physics.simd import WIDTH
from walker.physics.state import ACTION_SIZE, BODY, CONTACT, HULL, JOINT, PHYSICS

ROW_BYTES = 4 * LANES
FIRST_PACKED, FIRST_CONTACT = (BODY.fields[name][1] // ROW_BYTES for name in ("x", "contacts"))  # type: ignore[index]
CONTACT_ROWS, JOINT_ROWS, PHYSICS_ROWS = (record.itemsize // ROW_BYTES for record in (CONTACT, JOINT, PHYSICS))
NOT_MOVED = f32(-1)


@kernel
def swap_fields(first: Record, lane: int, second: Record, other: int, start: int, stop: int) -> None:
    """Of the records' fields, counted in order."""
    here, there = rows_at(first, stop, LANES), rows_at(second, stop, LANES)
    for row in range(start, stop):
        here[row, lane], there[row, other] = there[row, other], here[row, lane]


@kernel
def swap_walkers(blocks: Any, one: int, another: int) -> None:
    """Only what the two solvers read and write changes places."""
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
    """Bring the costly ones among walkers `first` to `end` to the front. Returns where their vectors end."""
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
