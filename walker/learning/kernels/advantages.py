"""From a rollout's reports to shaped rewards, running statistics, values and advantages."""

import math
from typing import NamedTuple

from walker.learning import constants
from walker.learning.constants import EXPLAINED_VARIANCE, FORWARD_SPEED, HIPS, HULL_ANGLE, KNEES, MEASURES
from walker.learning.kernels.binding import Cube, Doubles, Matrix, Number, Shapes, Vector, entry_point
from walker.learning.kernels.layers import TILE, Stack, forward, head_start, place_inputs
from walker.physics.constants import TIME_STEP
from walker.physics.geometry import cos_sin
from walker.physics.lanes import HALF, ONE, ZERO, f32, kernel
from walker.physics.rules import FELL, RESTARTED, REWARD_PER_METRE, RUNNING
from walker.physics.sensors import VX_UNIT
from walker.physics.state import EFFORT, REPORT_WIDTH, REWARD, STATUS, TRUE_OBSERVATION

CROUCHED = f32(constants.CROUCHED)
RISE = f32(constants.UPRIGHT - constants.CROUCHED)
FULL_UPRIGHT_BONUS = f32(constants.FULL_UPRIGHT_BONUS)
RAISED_HIP = f32(constants.RAISED_HIP)
RAISED_KNEE = f32(constants.RAISED_KNEE)
LEAST_VARIANCE = f32(constants.LEAST_VARIANCE)
CRITIC_SHAPES: Shapes = {
    "frames": ("samples", "inputs"),
    "surveys": ("samples", "survey"),
    "critic.places": ("inputs + survey",),
}


class Statistics(NamedTuple):
    """Running count, mean and variance of the observations or of the rewards."""

    samples: Vector
    mean: Vector
    variance: Vector


@kernel
def uprightness(report: Vector) -> Number:
    """Return 0 for a crouch, and up to 1 for a straight leg."""
    height = -ONE
    for leg in range(2):
        thigh = report[TRUE_OBSERVATION + HULL_ANGLE] + report[TRUE_OBSERVATION + HIPS[leg]]
        shin = thigh + report[TRUE_OBSERVATION + KNEES[leg]] - ONE
        height = max(height, HALF * (cos_sin(thigh)[0] + cos_sin(shin)[0]))
    return min(max((height - CROUCHED) / RISE, ZERO), ONE)


@kernel
def raised_legs(report: Vector) -> Number:
    """Return how many legs are held out straight in front of the hull."""
    count = ZERO
    for leg in range(2):
        if report[TRUE_OBSERVATION + HIPS[leg]] > RAISED_HIP and report[TRUE_OBSERVATION + KNEES[leg]] > RAISED_KNEE:
            count += ONE
    return count


@entry_point({"reports": ("samples", REPORT_WIDTH), "rewards": ("samples",)})
def shape_rewards(
    reports: Matrix, rewards: Vector, speed_limit: Number, upright_bonus: Number, effort_weight: Number,
    fall_penalty: Number, raised_leg_penalty: Number,
) -> None:  # fmt: skip
    """Write the learner's reward for each report, as `rewards.shaped_rewards` does."""
    for sample in range(len(reports)):
        report = reports[sample]
        excess_speed = max(report[TRUE_OBSERVATION + FORWARD_SPEED] / VX_UNIT - speed_limit, ZERO)
        reward = report[REWARD] + (ONE - effort_weight) * report[EFFORT] - REWARD_PER_METRE * TIME_STEP * excess_speed
        if upright_bonus > ZERO:
            always_paid = max(ONE - upright_bonus / FULL_UPRIGHT_BONUS, ZERO) * max(reward, ZERO)
            paid_upright = max(reward, ZERO) - always_paid + upright_bonus
            reward = min(reward, ZERO) + always_paid + uprightness(report) * paid_upright
        reward -= raised_leg_penalty * raised_legs(report)
        if report[STATUS] == RESTARTED:
            reward = ZERO
        elif report[STATUS] >= FELL:
            reward = -fall_penalty
        rewards[sample] = reward


@entry_point({
    "statistics.samples": (1,),
    "statistics.mean": ("size",),
    "statistics.variance": ("size",),
    "shifts": ("size",),
    "squares": ("size",),
})  # fmt: skip
def update_statistics(statistics: Statistics, samples: Matrix, shifts: Doubles, squares: Doubles) -> None:
    """Take in the first columns of `samples`. `shifts` and `squares` are room for their sums."""
    size = len(statistics.mean)
    count = len(samples)
    for index in range(size):
        shifts[index] = squares[index] = 0.0
    for sample in range(count):
        for index in range(size):
            shift = samples[sample, index] - statistics.mean[index]
            shifts[index] += shift
            squares[index] += shift * shift
    statistics.samples[0] += count
    share = count / statistics.samples[0]
    for index in range(size):
        mean_shift = shifts[index] / count
        change = squares[index] / count - statistics.variance[index] - share * mean_shift * mean_shift
        statistics.variance[index] += share * change
        statistics.mean[index] += share * mean_shift


@entry_point({**CRITIC_SHAPES, "values": ("samples",)})
def estimate_values(frames: Matrix, surveys: Matrix, critic: Stack, values: Vector) -> None:
    """Write the critic's value of each row of `frames` and `surveys`."""
    for first in range(0, len(frames), TILE):
        place_inputs(critic, 0, surveys[first:], frames.shape[1])
        forward(critic, 0, frames[first:])
        head = critic.activations[0, head_start(critic) :]
        for sample in range(min(TILE, len(frames) - first)):
            values[first + sample] = head[sample]


@kernel
def outcome_of_action(reports: Cube, rewards: Matrix, walker: int, gamma: Number) -> tuple[Number, Number]:
    """Return the reward and the status of one action, from its time steps, as `advantages.outcomes_of_actions` does."""
    reward = ZERO
    status = f32(RUNNING)
    discount = ONE
    for time in range(len(rewards)):
        if status == RUNNING:
            reward += discount * rewards[time, walker]
            status = reports[time, walker, STATUS]
        elif status < FELL:  # truncated or restarted in an earlier time step
            status = f32(RESTARTED)
        discount *= gamma
    return reward, status


@entry_point({
    "reports": ("time steps", "walkers", REPORT_WIDTH),
    "rewards": ("time steps", "walkers"),
    "values": ("steps + 1", "walkers"),
    **dict.fromkeys(("advantages", "returns", "valid"), ("steps", "walkers")),
    "measures": (len(MEASURES),),
})  # fmt: skip
def estimate_advantages(
    reports: Cube, rewards: Matrix, values: Matrix, advantages: Matrix, returns: Matrix, valid: Matrix,
    measures: Vector, reward_statistics: Statistics, typical_reward: Number, gamma: Number, tau: Number,
) -> None:  # fmt: skip
    """Write standardised GAE `advantages`, the `returns`, and `valid`, which is 0 for the step between two episodes.

    Rewards are scaled so that their running size becomes `typical_reward`, unless that is 0.
    """
    steps, walkers = advantages.shape
    repeat = len(rewards) // steps
    discount = decay = ONE  # from one action to the next
    for _ in range(repeat):
        discount *= gamma
        decay *= gamma * tau
    mean_reward = reward_statistics.mean[0]
    reward_size = math.sqrt(reward_statistics.variance[0] + mean_reward * mean_reward + LEAST_VARIANCE)
    scale = typical_reward / reward_size if typical_reward > ZERO else ONE
    count: Number = 0.0
    total = squares = return_total = return_squares = 0.0
    for step in range(steps - 1, -1, -1):
        held = slice(step * repeat, (step + 1) * repeat)
        held_reports = reports[held]
        held_rewards = rewards[held]
        for walker in range(walkers):
            reward, status = outcome_of_action(held_reports, held_rewards, walker, gamma)
            value = values[step, walker]
            terminated = status >= FELL
            advantage = scale * reward - value
            if not terminated:
                advantage += discount * values[step + 1, walker]
            if status == RUNNING and step + 1 < steps:
                advantage += decay * advantages[step + 1, walker]
            is_valid = ZERO if status == RESTARTED else ONE
            advantage *= is_valid
            advantages[step, walker] = advantage
            returns[step, walker] = value + advantage
            valid[step, walker] = is_valid
            count += is_valid
            total += advantage
            squares += advantage * advantage
            return_total = return_total + value + advantage
            return_squares += (value + advantage) ** 2

    samples = advantages.size
    unexplained = squares / samples - (total / samples) ** 2
    return_variance = return_squares / samples - (return_total / samples) ** 2
    measures[EXPLAINED_VARIANCE] = 1 - unexplained / (max(return_variance, 0.0) + 1e-8)

    mean = total / max(count, 1.0)
    per_std = 1 / math.sqrt(max(squares / max(count, 1.0) - mean * mean, 0.0) + 1e-8)
    for step in range(steps):
        for walker in range(walkers):
            advantages[step, walker] = (advantages[step, walker] - f32(mean)) * f32(per_std) * valid[step, walker]
