"""The policy's Gaussian over the four motors, from its head's outputs for one tile."""

import math

from walker.learning.constants import LOG_ROOT_TWO_PI
from walker.learning.kernels.binding import Number, Vector
from walker.learning.kernels.layers import TILE
from walker.physics.lanes import HALF, ONE, TWO, ZERO, f32, kernel
from walker.physics.state import ACTION_SIZE

LOG_NORMALISER = f32(ACTION_SIZE * LOG_ROOT_TWO_PI)
LINEAR_SOFTPLUS = f32(20)  # beyond this, it equals its argument in float32
DERIVATIVES = 3 * ACTION_SIZE  # that `log_prob_and_entropy` writes


@kernel
def mean_of(head: Vector, motor: int, sample: int) -> Number:
    """Return a motor's mean action: tanh, by way of exp, which the maths library does several times as fast."""
    return ONE - TWO / (math.exp(TWO * head[motor * TILE + sample]) + ONE)


@kernel
def command_of(action: Number, dead_zone: Number) -> Number:
    """Return what a motor is given for an action, as `motor_commands` does."""
    return (action - min(max(action, -dead_zone), dead_zone)) / (ONE - dead_zone)


@kernel
def std_of(head: Vector, motor: int, sample: int, std_floor: Number) -> tuple[Number, Number]:
    """Return a motor's standard deviation, and its derivative by the head's output."""
    spread = head[(ACTION_SIZE + motor) * TILE + sample]
    if spread > LINEAR_SOFTPLUS:
        return spread + std_floor, ONE
    power = math.exp(spread)
    return math.log(ONE + power) + std_floor, power / (ONE + power)


@kernel
def log_prob_of(squared_noise: Number, std_product: Number) -> Number:
    """Return an action's log-probability, from the sum of its squared z-scores and the product of its stds."""
    return -HALF * squared_noise - math.log(std_product) - LOG_NORMALISER


@kernel
def log_prob_and_entropy(
    head: Vector, sample: int, action: Vector, std_floor: Number, derivatives: Vector
) -> tuple[Number, Number]:
    """Return an action's log-probability, and the policy's entropy.

    `derivatives` gets the log-probability's by the head's 8 outputs, and then the entropy's by the last 4.
    """
    squared_noise = ZERO
    std_product = ONE
    for motor in range(ACTION_SIZE):
        mean = mean_of(head, motor, sample)
        std, std_grad = std_of(head, motor, sample, std_floor)
        per_std = ONE / std
        noise = (action[motor] - mean) * per_std
        squared_noise += noise * noise
        std_product *= std
        derivatives[motor] = noise * per_std * (ONE - mean * mean)
        derivatives[ACTION_SIZE + motor] = (noise * noise - ONE) * per_std * std_grad
        derivatives[2 * ACTION_SIZE + motor] = per_std * std_grad
    log_prob = log_prob_of(squared_noise, std_product)
    entropy = HALF * (f32(ACTION_SIZE) - squared_noise) - log_prob
    return log_prob, entropy
