"""Run with NUMBA_ENABLE_CUDASIM=1: steps the kernel in Numba's CUDA simulator from states that the CPU reached.

It saves both reports of each step, for the test to compare.
"""

import sys

import numpy as np
import torch
from numba import cuda

from walker.learning import simulators as batch
from walker.physics.batch import WalkerBatch, terrain_rows
from walker.physics.cuda.kernel import step_walkers
from walker.physics.lanes import LANES
from walker.physics.levels import Track
from walker.physics.rules import Rules
from walker.physics.state import ACTION_SIZE, BLOCK, REPORT_WIDTH
from walker.physics.terrain import HARDCORE_COURSE

CALM, DISTURBED = [0, 0, 0], [2, 0.05, 1]
LEGS = [[1.0] * 14 + CALM, [1.2, 0.9] * 7 + DISTURBED]
OTHER_LEGS = [[0.8] * 14 + DISTURBED, [1.1] * 14 + CALM]
COURSES = [terrain_rows(course) for course in (Track(1, 0.2), HARDCORE_COURSE)]
WINDOW = 30
# The first episode's start; its end by stagnation, with the feet down; and the next one's start.
COMPARED = (0, 1, WINDOW - 1, WINDOW, WINDOW + 1)


def simulated_step(blocks, actions, reports):
    records = blocks.numpy().reshape(-1).view(BLOCK)
    cuda.jit(step_walkers)[len(records), LANES](records, actions.numpy(), reports.numpy())


def main(path):
    batch.step_on = lambda device: simulated_step
    arguments = [3, 4], LEGS, COURSES, Rules(1000, WINDOW, 5.0)
    cpu, gpu = WalkerBatch(*arguments), batch.GpuBatch(*arguments, torch.device("cpu"))
    cpu.start_surveying()
    gpu.start_surveying()
    reports = np.zeros((2, max(COMPARED) + 1, 2, REPORT_WIDTH), np.float32)
    for step in range(max(COMPARED) + 1):
        actions = np.random.default_rng(step).uniform(-0.5, 0.5, (2, ACTION_SIZE)).astype(np.float32)
        if step == WINDOW - 1:
            assert gpu.restore(cpu.snapshot())
            for each in (cpu, gpu):
                each.assign(OTHER_LEGS, COURSES[::-1])
        cpu.step(actions, reports[0, step])
        if step in COMPARED:
            gpu.step(torch.from_numpy(actions), torch.from_numpy(reports[1, step]))
    states = [each.snapshot()["walkers"] for each in (cpu, gpu)]
    tables = {name: [state[f"ground.{name}"] for state in states] for name in ("height", "zone", "box")}
    np.savez(path, reports=reports[:, COMPARED], **tables)


if __name__ == "__main__":
    main(sys.argv[1])
