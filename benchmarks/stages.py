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
from walker.physics.compiler import compile_entry
from walker.physics.cpu import MachineCode
from walker.physics.rules import Rules
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH
from walker.physics.vector_step import (
    contact_stage,
    impact_stage,
    position_stage,
    report_stage,
    rows_at,
    velocity_stage,
)
from walker.runs.models import Model

STAGES = ("contact_stage", "velocity_stage", "position_stage", "impact_stage", "report_stage")


def run_stage(blocks: Any, actions: Any, reports: Any, count: int, stage: int, _: int) -> None:
    """Like `vector_step.step_blocks` for one group of walkers, with an index into STAGES in place of the blocks."""
    if stage == 0:
        contact_stage(blocks, 0, count, rows_at(actions, count, ACTION_SIZE))
    elif stage == 1:
        velocity_stage(blocks, 0, count)
    elif stage == 2:
        position_stage(blocks, 0, count)
    elif stage == 3:
        impact_stage(blocks, 0, count)
    else:
        report_stage(blocks, 0, count, rows_at(reports, count, REPORT_WIDTH))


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
