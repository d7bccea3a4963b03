"""The policy's distribution, from its head's output for one tile."""

import math

from walker.compiled.constants import LOG_ROOT_TWO_PI
from walker.compiled.interface import TILE, Vector
from walker.physics.lanes import HALF, ONE, TWO, ZERO, Real, f32, kernel
from walker.physics.state import ACTION_SIZE

LOG_NORMALISER = f32(ACTION_SIZE * LOG_ROOT_TWO_PI)
LINEAR_SOFTPLUS = f32(20)  # beyond this, it equals its argument in float32


@kernel
def mean_of(head: Vector, motor: int, sample: int) -> Real:
    """tanh, by way of exp, which the maths library does several times as fast."""
    return ONE - TWO / (math.exp(TWO * head[motor * TILE + sample]) + ONE)


@kernel
def std_of(head: Vector, motor: int, sample: int, std_floor: Real) -> tuple[Real, Real]:
    """Also gives its derivative by the head's output."""
    spread = head[(ACTION_SIZE + motor) * TILE + sample]
    if spread > LINEAR_SOFTPLUS:
        return spread + std_floor, ONE
    power = math.exp(spread)
    return math.log(ONE + power) + std_floor, power / (ONE + power)


@kernel
def log_prob(squared_noise: Real, std_product: Real) -> Real:
    return -HALF * squared_noise - math.log(std_product) - LOG_NORMALISER


@kernel
def evaluate(head: Vector, sample: int, action: Vector, std_floor: Real, terms: Vector) -> tuple[Real, Real]:
    """An action's log-probability, and the entropy.

    `terms` gets the log-probability's derivatives by the head's 8 outputs, and then the entropy's by the last 4.
    """
    squared, product = ZERO, ONE
    for motor in range(ACTION_SIZE):
        mean = mean_of(head, motor, sample)
        std, std_grad = std_of(head, motor, sample, std_floor)
        per_std = ONE / std
        noise = (action[motor] - mean) * per_std
        squared, product = squared + noise * noise, product * std
        terms[motor] = noise * per_std * (ONE - mean * mean)
        terms[ACTION_SIZE + motor] = (noise * noise - ONE) * per_std * std_grad
        terms[2 * ACTION_SIZE + motor] = per_std * std_grad
    result = log_prob(squared, product)
    return result, HALF * (f32(ACTION_SIZE) - squared) - result
