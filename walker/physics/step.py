"""One step of a block of walkers, stage by stage, in Box2D's order."""

from typing import Any

from walker.physics.collide import collide, slots_in_use
from walker.physics.constants import (
    ALLOWED_OVERLAP,
    BAUMGARTE,
    GRAVITY,
    POSITION_PASSES,
    SKIN,
    TIME_STEP,
    VELOCITY_PASSES,
)
from walker.physics.contacts import prepare_contacts, solve_contact, solve_contact_positions, store_impulses
from walker.physics.ground import NO_PIECE, cell_at
from walker.physics.hull import hull_gap, hull_origin
from walker.physics.impact import handle_impacts
from walker.physics.joints import SOLVE_ORDER, prepare_joint, solve_joint, solve_joint_position
from walker.physics.lanes import ONE, ZERO, Lane, Record, any_lane, each_lane, kernel, lookup, minimum
from walker.physics.motion import integrate
from walker.physics.rules import EFFORT_COST, RUNNING, record_step, walking_reward
from walker.physics.sensors import observe
from walker.physics.spawn import spawn
from walker.physics.state import ACTION_SIZE, HULL, REPORT_WIDTH, ZONE
from walker.physics.time_of_impact import TOO_CLOSE


@kernel
def begin_step(block: Record, first: int, actions: Any, lane: Lane) -> None:
    for one in each_lane(lane):
        for index in range(ACTION_SIZE):
            block.action[index, one] = actions[first + one, index] if first + one < len(actions) else ZERO
        if block.episode.status[one] > RUNNING:
            spawn(block, one)


@kernel
def find_contacts(block: Record, lane: Lane) -> None:
    for index in range(HULL):
        collide(block, block.bodies[index], NO_PIECE, lane)


@kernel
def count_slots(block: Record, lane: Lane) -> tuple[int, int, int, int]:
    return (
        slots_in_use(block.bodies[0], lane),
        slots_in_use(block.bodies[1], lane),
        slots_in_use(block.bodies[2], lane),
        slots_in_use(block.bodies[3], lane),
    )


@kernel
def solve_velocities(block: Record, lane: Lane) -> None:
    slots = count_slots(block, lane)
    for index in range(HULL + 1):
        block.bodies[index].vy[lane] += TIME_STEP * GRAVITY * block.physics.gravity[lane]
    for index in range(HULL):
        prepare_contacts(block.bodies[index], slots[index], True, lane)
    for index in SOLVE_ORDER:
        prepare_joint(block, index, block.action[index][lane], lane)
    for _ in range(VELOCITY_PASSES):
        solve_joint(block, SOLVE_ORDER[0], lane)
        solve_joint(block, SOLVE_ORDER[1], lane)
        solve_joint(block, SOLVE_ORDER[2], lane)
        solve_joint(block, SOLVE_ORDER[3], lane)
        for index in range(HULL):
            body = block.bodies[index]
            for slot in range(slots[index]):
                solve_contact(body, body.contacts[slot], lane)
    for index in range(HULL):
        store_impulses(block.bodies[index], slots[index], lane)


@kernel
def solve_positions(block: Record, lane: Lane) -> None:
    """Each walker stops at its own first pass that finds no error."""
    for index in range(HULL + 1):
        integrate(block.bodies[index], TIME_STEP, lane)
    slots, active = count_slots(block, lane), block.episode.steps[lane] >= ZERO
    for _ in range(POSITION_PASSES):
        unsolved = active ^ active
        for index in range(HULL):
            unsolved |= (
                solve_contact_positions(block.bodies[index], slots[index], BAUMGARTE, active, lane) > ALLOWED_OVERLAP
            )
        for index in SOLVE_ORDER:
            unsolved |= solve_joint_position(block, index, active, lane)
        active &= unsolved
        if not any_lane(active):
            break


@kernel
def solve_impacts(block: Record, lane: Lane) -> None:
    for index in range(HULL):
        handle_impacts(block, block.bodies[index], lane)


@kernel
def report_step(block: Record, lane: Lane) -> None:
    # Box2D notices a touch at the start of the next step, and a deeper one at once, as an impact.
    gap = hull_gap(block, lane)
    struck = (block.hull_gap[lane] <= SKIN) | (gap <= TOO_CLOSE)
    block.hull_gap[lane] = gap

    hull, effort = block.bodies[HULL], ZERO * gap
    for index in range(ACTION_SIZE):
        effort += EFFORT_COST * block.physics.torque[lane] * minimum(abs(block.action[index][lane]), ONE)
    x, y = hull_origin(hull, lane)
    observe(block, x, y, lane)
    block.report[ZONE][lane] = lookup(block.ground.zone, lane, cell_at(x))
    reward = walking_reward(block.episode, x, hull.angle[lane], effort, lane)
    record_step(block.episode, block.rules, block.report, (x, reward, effort, struck | (x < ZERO)), lane)


@kernel
def write_reports(block: Record, first: int, reports: Any, lane: Lane) -> None:
    for one in each_lane(lane):
        if first + one < len(reports):
            for index in range(REPORT_WIDTH):
                reports[first + one, index] = block.report[index, one]


@kernel
def step(block: Record, first: int, actions: Any, reports: Any, lane: Lane) -> None:
    """Lane 0 is row `first` of `actions` and `reports`. Lanes past their end are carried along."""
    begin_step(block, first, actions, lane)
    find_contacts(block, lane)
    solve_velocities(block, lane)
    solve_positions(block, lane)
    solve_impacts(block, lane)
    report_step(block, lane)
    write_reports(block, first, reports, lane)
