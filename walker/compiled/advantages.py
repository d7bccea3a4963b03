"""From a rollout's reports to shaped rewards, returns and advantages, as algorithms/ has them in torch."""

import math
from typing import Any

from walker.compiled.constants import (
    CROUCHED,
    EXPLAINED_VARIANCE,
    FORWARD_SPEED,
    HIPS,
    HULL_ANGLE,
    KNEES,
    LEAST_VARIANCE,
    UPRIGHT,
)
from walker.compiled.interface import TILE, Cube, Doubles, Matrix, Number, Stack, Statistics, Vector
from walker.compiled.layers import forward
from walker.physics.constants import TIME_STEP
from walker.physics.geometry import cos_sin
from walker.physics.lanes import HALF, ONE, ZERO, f32, kernel
from walker.physics.rules import FELL, RESTARTED, REWARD_PER_METRE, RUNNING
from walker.physics.sensors import VX_UNIT
from walker.physics.state import EFFORT, REWARD, STATUS


@kernel
def uprightness(report: Vector) -> Number:
    height = -ONE
    for leg in range(2):
        thigh = report[HULL_ANGLE] + report[HIPS[leg]]
        height = max(height, HALF * (cos_sin(thigh)[0] + cos_sin(thigh + report[KNEES[leg]] - ONE)[0]))
    return min(max((height - f32(CROUCHED)) / f32(UPRIGHT - CROUCHED), ZERO), ONE)


@kernel
def shape_rewards(
    reports: Matrix, rewards: Vector, speed_limit: Number, upright_bonus: Number, effort_weight: Number,
    fall_penalty: Number,
) -> None:  # fmt: skip
    for sample in range(len(reports)):
        report = reports[sample]
        excess_speed = max(report[FORWARD_SPEED] / VX_UNIT - speed_limit, ZERO)
        reward = report[REWARD] + (ONE - effort_weight) * report[EFFORT] - REWARD_PER_METRE * TIME_STEP * excess_speed
        if upright_bonus > ZERO:
            reward = min(reward, ZERO) + uprightness(report) * (max(reward, ZERO) + upright_bonus)
        rewards[sample] = ZERO if report[STATUS] == RESTARTED else -fall_penalty if report[STATUS] >= FELL else reward


@kernel
def update_normaliser(seen: Statistics, samples: Matrix, sums: Doubles) -> None:
    """From the first columns of `samples`. `sums` is room for two numbers a column."""
    size, count = len(seen.mean), len(samples)
    firsts, seconds = sums[:size], sums[size:]
    for index in range(size):
        firsts[index] = seconds[index] = 0.0
    for sample in range(count):
        for index in range(size):
            shift = samples[sample, index] - seen.mean[index]
            firsts[index] += shift
            seconds[index] += shift * shift
    seen.samples[0] += count
    share = count / seen.samples[0]
    for index in range(size):
        shift = firsts[index] / count
        seen.variance[index] += share * (seconds[index] / count - seen.variance[index] - share * shift * shift)
        seen.mean[index] += share * shift


@kernel
def values(critic: Stack, frames: Matrix, out: Vector) -> None:
    for first in range(0, len(frames), TILE):
        head = critic.activations[0, forward(critic, 0, frames[first:]) :]
        for sample in range(min(TILE, len(frames) - first)):
            out[first + sample] = head[sample]


@kernel
def advantages(
    reports: Cube, rewards: Matrix, estimates: Matrix, gains: Matrix, returns: Matrix, weights: Matrix,
    measures: Vector, seen: Statistics, typical_reward: Number, gamma: Number, tau: Number,
) -> None:  # fmt: skip
    """GAE, standardised. Rewards are scaled to `typical_reward` by their running size, unless that is 0."""
    size = math.sqrt(seen.variance[0] + seen.mean[0] * seen.mean[0] + f32(LEAST_VARIANCE))
    scale = typical_reward / size if typical_reward > ZERO else ONE
    count: Any = 0.0
    total = squares = return_total = return_squares = 0.0
    for step in range(len(rewards) - 1, -1, -1):
        for walker in range(rewards.shape[1]):
            status, value = reports[step, walker, STATUS], estimates[step, walker]
            gain = scale * rewards[step, walker] - value
            if status < FELL:
                gain += gamma * estimates[step + 1, walker]
            if status == RUNNING and step + 1 < len(rewards):
                gain += gamma * tau * gains[step + 1, walker]
            weight = ZERO if status == RESTARTED else ONE
            gain *= weight
            gains[step, walker], returns[step, walker], weights[step, walker] = gain, value + gain, weight
            count, total, squares = count + weight, total + gain, squares + gain * gain
            return_total, return_squares = return_total + value + gain, return_squares + (value + gain) ** 2
    samples = rewards.size
    spread = return_squares / samples - (return_total / samples) ** 2
    measures[EXPLAINED_VARIANCE] = 1 - (squares / samples - (total / samples) ** 2) / (max(spread, 0.0) + 1e-8)
    mean = total / max(count, 1.0)
    per_std = 1 / math.sqrt(max(squares / max(count, 1.0) - mean * mean, 0.0) + 1e-8)
    for step in range(len(rewards)):
        for walker in range(rewards.shape[1]):
            gains[step, walker] = (gains[step, walker] - f32(mean)) * f32(per_std) * weights[step, walker]
