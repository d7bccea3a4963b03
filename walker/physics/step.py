"""One step of a block of walkers, stage by stage, in Box2D's order."""

from typing import Any

from walker.physics.collide import collide
from walker.physics.constants import (
    POSITION_PASSES,
    SKIN,
)
from walker.physics.disturbances import add_sensor_noise, delay_action, push_hull
from walker.physics.ground import NO_PIECE, cell_at
from walker.physics.hull import hull_gap, hull_origin
from walker.physics.impact import TOO_CLOSE, handle_impacts
from walker.physics.lanes import ONE, ZERO, Lane, Record, any_lane, each_lane, kernel, lookup, minimum
from walker.physics.positions import move_bodies, solve_positions
from walker.physics.rules import EFFORT_COST, RUNNING, record_step, walking_reward
from walker.physics.sensors import observe
from walker.physics.spawn import spawn
from walker.physics.state import ACTION_SIZE, HULL, OBSERVATION_SIZE, SURVEY, SURVEY_SIZE, TRUE_OBSERVATION, ZONE
from walker.physics.survey import survey
from walker.physics.velocities import solve_velocities


@kernel
def begin_step(block: Record, first: int, actions: Any, lane: Lane) -> None:
    for one in each_lane(lane):
        for index in range(ACTION_SIZE):
            block.action[index, one] = actions[first + one, index] if first + one < len(actions) else ZERO
        if block.episode.status[one] > RUNNING:
            spawn(block, one)
            continue
        if block.disturbances.action_delay[one] > ZERO:
            delay_action(block, one)
        if block.disturbances.push[one] > ZERO:
            push_hull(block, one)


@kernel
def find_contacts(block: Record, lane: Lane) -> None:
    for index in range(HULL):
        collide(block, block.bodies[index], NO_PIECE, lane)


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
    if any_lane(block.surveys[lane] > ZERO):
        survey(block, x, y, lane)


@kernel
def write_reports(block: Record, first: int, reports: Any, lane: Lane) -> None:
    for one in each_lane(lane):
        if first + one < len(reports):
            report = reports[first + one]
            for index in range(OBSERVATION_SIZE):
                report[index] = report[TRUE_OBSERVATION + index] = block.report[index, one]
            for index in range(OBSERVATION_SIZE, TRUE_OBSERVATION):
                report[index] = block.report[index, one]
            if block.surveys[one] > ZERO:
                for index in range(SURVEY_SIZE):
                    report[SURVEY + index] = block.survey[index, one]
            if block.disturbances.sensor_noise[one] > ZERO:
                add_sensor_noise(block, report, one)


@kernel
def step(block: Record, first: int, actions: Any, reports: Any, lane: Lane) -> None:
    """Step a block, whose lane 0 is row `first` of `actions` and `reports`. Lanes past their end get no action."""
    begin_step(block, first, actions, lane)
    find_contacts(block, lane)
    solve_velocities(block, lane)
    move_bodies(block, lane)
    solve_positions(block, POSITION_PASSES, lane)
    solve_impacts(block, lane)
    report_step(block, lane)
    write_reports(block, first, reports, lane)
