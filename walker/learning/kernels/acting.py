"""Whole rollouts and test episodes: act, step the simulator, and normalise what it reports."""

import math
from typing import NamedTuple

from walker.learning.constants import LEAST_VARIANCE, OBSERVATION_CLIP
from walker.learning.kernels.advantages import Statistics
from walker.learning.kernels.binding import Cube, Integer, Matrix, Number, Shapes, entry_point
from walker.learning.kernels.gaussian import command_of, log_prob_of, mean_of, std_of
from walker.learning.kernels.layers import TILE, Stack, forward, head_start
from walker.physics.cpu import compiled_step
from walker.physics.lanes import ONE, ZERO, f32, kernel
from walker.physics.rules import RESTARTED, RUNNING
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE, REPORT_WIDTH, STATUS

CLIP = f32(OBSERVATION_CLIP)
STEPS_PER_CALL = 2**15  # the most to ask of one call, over all walkers: compiled code cannot be interrupted
ACTOR_SHAPES: Shapes = {
    "policy.places": ("inputs",),
    "observations.mean": (OBSERVATION_SIZE,),
    "observations.variance": (OBSERVATION_SIZE,),
    "contexts": ("walkers", "context"),
    "commands": ("walkers", ACTION_SIZE),
}


class Simulation(NamedTuple):
    """A fast simulator: the address of its compiled step, and the address and count of its blocks of walkers."""

    step: Integer
    blocks: Integer
    block_count: Integer


def step_simulator(simulation: Simulation, commands: Matrix, reports: Matrix) -> None:
    """Step every walker once. `compiler.py` has this call's compiled form."""
    addresses = simulation.blocks, commands.ctypes.data, reports.ctypes.data
    compiled_step()(*addresses, len(commands), 0, simulation.block_count)


@kernel
def push_frames(before: Matrix, after: Matrix, reports: Matrix, observations: Statistics, contexts: Matrix) -> None:
    """Add each walker's normalised observation to its stack of frames.

    A new episode clears the stack, and takes up the walker's row of `contexts`.
    """
    stacked = before.shape[1] - contexts.shape[1]
    for walker in range(len(reports)):
        old = before[walker]
        new = after[walker]
        report = reports[walker]
        restarted = report[STATUS] == RESTARTED
        for index in range(stacked - OBSERVATION_SIZE):
            new[index] = ZERO if restarted else old[index + OBSERVATION_SIZE]
        newest = new[stacked - OBSERVATION_SIZE :]
        for index in range(OBSERVATION_SIZE):
            std = math.sqrt(observations.variance[index] + f32(LEAST_VARIANCE))
            value = (report[index] - observations.mean[index]) / std
            newest[index] = -CLIP if value < -CLIP else CLIP if value > CLIP else value
        for index in range(contexts.shape[1]):
            new[stacked + index] = contexts[walker, index] if restarted else old[stacked + index]


@entry_point({
    **ACTOR_SHAPES,
    "frames": ("steps + 1", "walkers", "inputs"),
    "noise": ("steps", "walkers", ACTION_SIZE),
    "actions": ("steps", "walkers", ACTION_SIZE),
    "log_probs": ("steps", "walkers"),
    "reports": ("time steps", "walkers", REPORT_WIDTH),
})  # fmt: skip
def collect_rollout(
    policy: Stack, observations: Statistics, contexts: Matrix, frames: Cube, noise: Cube, actions: Cube,
    commands: Matrix, log_probs: Matrix, reports: Cube, simulation: Simulation, std_floor: Number, dead_zone: Number,
) -> None:  # fmt: skip
    """Walk from `frames[0]` under the Gaussian policy, with the given standard normal `noise`, and record each step.

    Each action is held for an equal share of the time steps in `reports`. `commands` is scratch room for what the
    motors are given.
    """
    walkers = frames.shape[1]
    repeat = len(reports) // len(actions)
    for step in range(len(actions)):
        for first in range(0, walkers, TILE):
            forward(policy, 0, frames[step, first:])
            head = policy.activations[0, head_start(policy) :]
            for sample in range(min(TILE, walkers - first)):
                walker = first + sample
                squared_noise = ZERO
                std_product = ONE
                for motor in range(ACTION_SIZE):
                    std = std_of(head, motor, sample, std_floor)[0]
                    draw = noise[step, walker, motor]
                    action = mean_of(head, motor, sample) + std * draw
                    actions[step, walker, motor] = action
                    commands[walker, motor] = command_of(action, dead_zone)
                    squared_noise += draw * draw
                    std_product *= std
                log_probs[step, walker] = log_prob_of(squared_noise, std_product)
        before = frames[step]
        for time in range(step * repeat, (step + 1) * repeat):
            step_simulator(simulation, commands, reports[time])
            push_frames(before, frames[step + 1], reports[time], observations, contexts)
            before = frames[step + 1]


@entry_point({
    **ACTOR_SHAPES,
    "frames": ("walkers", "inputs"),
    "reports": ("walkers", REPORT_WIDTH),
    "endings": ("walkers", REPORT_WIDTH),
})  # fmt: skip
def play_without_noise(
    policy: Stack, observations: Statistics, contexts: Matrix, frames: Matrix, commands: Matrix, reports: Matrix,
    endings: Matrix, simulation: Simulation, steps: Integer, dead_zone: Number,
) -> None:  # fmt: skip
    """Play `steps` steps, or until `endings` holds the report that ended each walker's first episode."""
    for _ in range(steps):
        step_simulator(simulation, commands, reports)
        push_frames(frames, frames, reports, observations, contexts)
        playing = 0
        for walker in range(len(endings)):
            if endings[walker, STATUS] == RUNNING and reports[walker, STATUS] > RUNNING:
                for index in range(REPORT_WIDTH):
                    endings[walker, index] = reports[walker, index]
            if endings[walker, STATUS] == RUNNING:
                playing += 1
        if not playing:
            break
        for first in range(0, len(frames), TILE):
            forward(policy, 0, frames[first:])
            head = policy.activations[0, head_start(policy) :]
            for sample in range(min(TILE, len(frames) - first)):
                for motor in range(ACTION_SIZE):
                    commands[first + sample, motor] = command_of(mean_of(head, motor, sample), dead_zone)
