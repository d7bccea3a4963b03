"""Where a step's time goes, stage by stage, with 256 walkers walking on one core.

    python -m benchmarks.stages [--model MODEL] [--env ENV] [--steps 3000]

It compiles a simulator of its own, which runs one stage a call. That takes most of a minute.
"""

import time
from functools import cache
from typing import Any

import numpy as np

from benchmarks.simulator import WALKERS, batch_policy, one_core, read_courses
from walker.envs.courses import COURSES, choose_terrain
from walker.physics.batch import fresh_blocks
from walker.physics.body import STOCK_BODY
from walker.physics.compiler import block_at, compile_entry, rows_at
from walker.physics.cpu import MachineCode
from walker.physics.lanes import LANES
from walker.physics.rules import Rules
from walker.physics.simd import EVERY_LANE
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH
from walker.physics.step import (
    begin_step,
    find_contacts,
    report_step,
    solve_impacts,
    solve_positions,
    solve_velocities,
    write_reports,
)
from walker.runs.models import Model

STAGES = (
    "begin_step", "find_contacts", "solve_velocities", "solve_positions", "solve_impacts", "report_step",
    "write_reports",
)  # fmt: skip


def run_stage(blocks: Any, actions: Any, reports: Any, count: int, stage: int, stop: int) -> None:
    """Like `compiler.step_blocks`, with an index into STAGES in place of the first block."""
    given, written = rows_at(actions, count, ACTION_SIZE), rows_at(reports, count, REPORT_WIDTH)
    for index in range(stop):
        block = block_at(blocks, index)
        if stage == 0:
            begin_step(block, index * LANES, given, EVERY_LANE)
        elif stage == 1:
            find_contacts(block, EVERY_LANE)
        elif stage == 2:
            solve_velocities(block, EVERY_LANE)
        elif stage == 3:
            solve_positions(block, EVERY_LANE)
        elif stage == 4:
            solve_impacts(block, EVERY_LANE)
        elif stage == 5:
            report_step(block, EVERY_LANE)
        else:
            write_reports(block, index * LANES, written, EVERY_LANE)


@cache
def compiled_stages() -> MachineCode:
    return MachineCode(compile_entry(run_stage))


def time_stages(model: Model, env: str, steps: int) -> dict[str, float]:
    """Microseconds of CPU time for one walker's step."""
    course, run, act = COURSES[env], compiled_stages(), batch_policy(model, WALKERS)
    blocks = fresh_blocks(range(WALKERS), STOCK_BODY, choose_terrain(course.hardcore), Rules(course.max_steps))
    actions, reports = np.zeros((WALKERS, ACTION_SIZE), np.float32), np.zeros((WALKERS, REPORT_WIDTH), np.float32)
    memory, seconds = (blocks.ctypes.data, actions.ctypes.data, reports.ctypes.data), dict.fromkeys(STAGES, 0.0)
    with one_core():
        for _ in range(steps):
            for stage, name in enumerate(STAGES):
                started = time.process_time()
                run(*memory, WALKERS, stage, len(blocks))
                seconds[name] += time.process_time() - started
            actions[:] = act(reports[:, :OBSERVATION_SIZE])
    return {name: 1e6 * spent / (steps * WALKERS) for name, spent in seconds.items()}


def print_stages(times: dict[str, float]) -> None:
    total = sum(times.values())
    print("| stage | µs a step | share |\n|---|---|---|")
    for name, spent in (times | {"all": total}).items():
        print(f"| {name} | {spent:.2f} | {spent / total:.0%} |")


def main() -> None:
    models, steps = read_courses(__doc__)
    for env, model in models.items():
        print(f"\n{env}, driven by {model.path}\n", flush=True)
        print_stages(time_stages(model, env, steps))


if __name__ == "__main__":
    main()
