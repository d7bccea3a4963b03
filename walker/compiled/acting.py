"""Whole rollouts and test episodes: act, step the simulator, and normalise what it reports."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from walker.compiled.constants import LEAST_VARIANCE, OBSERVATION_CLIP
from walker.compiled.gaussian import log_prob, mean_of, std_of
from walker.compiled.interface import TILE, Cube, Matrix, Number, Simulation, Stack, Statistics
from walker.compiled.layers import forward
from walker.physics.lanes import ONE, ZERO, f32, kernel
from walker.physics.rules import RESTARTED, RUNNING
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS

CLIP, LEAST = f32(OBSERVATION_CLIP), f32(LEAST_VARIANCE)


@intrinsic  # type: ignore[untyped-decorator]
def step_simulator(typing: Any, simulation: Any, actions: Any, reports: Any) -> Any:
    """The simulator is compiled apart, so it is called by its address."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        step, blocks, block_count = cgutils.unpack_tuple(builder, values[0])
        given, written = (context.make_array(signature.args[n])(context, builder, values[n]) for n in (1, 2))
        result = cgutils.alloca_once(builder, step.type, size=2)  # and an exception, by Numba's convention
        pointers = [builder.ptrtoint(pointer, step.type) for pointer in (result, result, given.data, written.data)]
        count = builder.extract_value(given.shape, 0)
        arguments = [*pointers[:2], blocks, *pointers[2:], count, step.type(0), block_count]
        kind = ir.FunctionType(ir.IntType(32), [step.type] * len(arguments))
        builder.call(builder.inttoptr(step, kind.as_pointer()), arguments)
        return context.get_dummy_value()

    return types.none(simulation, actions, reports), emit


@kernel
def push_frames(before: Matrix, after: Matrix, reports: Matrix, seen: Statistics, contexts: Matrix) -> None:
    """Add each walker's observation to its stack. A new episode clears the stack, and takes its row of `contexts`."""
    stacked = before.shape[1] - contexts.shape[1]
    for walker in range(len(reports)):
        old, new, report = before[walker], after[walker], reports[walker]
        restarted = report[STATUS] == RESTARTED
        for index in range(stacked - OBSERVATION_SIZE):
            new[index] = ZERO if restarted else old[index + OBSERVATION_SIZE]
        newest = new[stacked - OBSERVATION_SIZE :]
        for index in range(OBSERVATION_SIZE):
            value = (report[index] - seen.mean[index]) / math.sqrt(seen.variance[index] + LEAST)
            newest[index] = -CLIP if value < -CLIP else CLIP if value > CLIP else value
        for index in range(contexts.shape[1]):
            new[stacked + index] = contexts[walker, index] if restarted else old[stacked + index]


@kernel
def collect(
    policy: Stack, seen: Statistics, contexts: Matrix, frames: Cube, noise: Cube, actions: Cube, log_probs: Matrix,
    reports: Cube, simulation: Simulation, std_floor: Number,
) -> None:  # fmt: skip
    for step in range(len(actions)):
        for first in range(0, frames.shape[1], TILE):
            head = policy.activations[0, forward(policy, 0, frames[step, first:]) :]
            for sample in range(min(TILE, frames.shape[1] - first)):
                squared, product, walker = ZERO, ONE, first + sample
                for motor in range(ACTION_SIZE):
                    std, draw = std_of(head, motor, sample, std_floor)[0], noise[step, walker, motor]
                    actions[step, walker, motor] = mean_of(head, motor, sample) + std * draw
                    squared, product = squared + draw * draw, product * std
                log_probs[step, walker] = log_prob(squared, product)
        step_simulator(simulation, actions[step], reports[step])
        push_frames(frames[step], frames[step + 1], reports[step], seen, contexts)


@kernel
def play(
    policy: Stack, seen: Statistics, contexts: Matrix, frames: Matrix, actions: Matrix, reports: Matrix, last: Matrix,
    simulation: Simulation, steps: int,
) -> None:  # fmt: skip
    """With no noise, for so many steps or until `last` holds the report that ended each walker's first episode."""
    for _ in range(steps):
        step_simulator(simulation, actions, reports)
        push_frames(frames, frames, reports, seen, contexts)
        playing = 0
        for walker in range(len(last)):
            if last[walker, STATUS] == RUNNING and reports[walker, STATUS] > RUNNING:
                for index in range(REPORT_WIDTH):
                    last[walker, index] = reports[walker, index]
            playing += last[walker, STATUS] == RUNNING
        if not playing:
            break
        for first in range(0, len(frames), TILE):
            head = policy.activations[0, forward(policy, 0, frames[first:]) :]
            for sample in range(min(TILE, len(frames) - first)):
                for motor in range(ACTION_SIZE):
                    actions[first + sample, motor] = mean_of(head, motor, sample)
