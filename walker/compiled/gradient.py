"""The gradient of `Learner.loss`, for the policy losses of A3C and PPO."""

import math
from typing import Any

from walker.compiled import constants
from walker.compiled.constants import CLIP_FRACTION, ENTROPY, KL, POLICY_LOSS, VALUE_LOSS
from walker.compiled.gaussian import evaluate
from walker.compiled.interface import TILE, TILES, Matrix, Number, Stack, Vector
from walker.compiled.layers import backward, clear_head_grad, forward
from walker.physics.lanes import ONE, TWO, ZERO, Real, f32, kernel
from walker.physics.state import ACTION_SIZE

LARGEST_LOG_RATIO, SATURATION_COEF = f32(constants.LARGEST_LOG_RATIO), f32(constants.SATURATION_COEF)
FURTHEST_MEAN, FURTHEST_SPREAD = f32(constants.FURTHEST_MEAN), f32(constants.FURTHEST_SPREAD)


@kernel
def objective(log_prob: Real, old_log_prob: Real, advantage: Real, clip_range: Real) -> tuple[Real, Real, bool]:
    """Also its derivative by `log_prob`, and whether the ratio is past the clip. A clip of 0 gives A3C's."""
    if clip_range == ZERO:
        return log_prob * advantage, advantage, False
    log_ratio = log_prob - old_log_prob
    ratio = math.exp(LARGEST_LOG_RATIO if log_ratio > LARGEST_LOG_RATIO else log_ratio)
    free, clipped = ratio * advantage, min(max(ratio, ONE - clip_range), ONE + clip_range) * advantage
    is_flat = clipped < free or log_ratio > LARGEST_LOG_RATIO
    return min(free, clipped), ZERO if is_flat else free, abs(ratio - ONE) > clip_range


@kernel
def write_head_grad(
    grad: Vector, head: Vector, sample: int, terms: Vector, dlogp: Real, bonus: Real, share: Real
) -> None:
    for motor in range(ACTION_SIZE):
        at_mean, at_spread = motor * TILE + sample, (ACTION_SIZE + motor) * TILE + sample
        mean_excess = head[at_mean] - min(max(head[at_mean], -FURTHEST_MEAN), FURTHEST_MEAN)
        spread_excess = max(head[at_spread] - FURTHEST_SPREAD, ZERO)
        spread_gain = dlogp * terms[ACTION_SIZE + motor] + bonus * terms[2 * ACTION_SIZE + motor]
        grad[at_mean] = share * (SATURATION_COEF * mean_excess - dlogp * terms[motor])
        grad[at_spread] = share * (SATURATION_COEF * spread_excess - spread_gain)


@kernel
def gradient(
    policy: Stack, critic: Stack, terms: Vector, measures: Vector, out: Vector, value_loss_coef: Number,
    frames: Matrix, actions: Matrix, old_log_probs: Vector, advantages: Vector, returns: Vector, weights: Vector,
    clip_range: Number, std_floor: Number, entropy_coef: Number,
) -> None:  # fmt: skip
    """`terms` is room for what `evaluate` writes."""
    for index in range(len(out)):
        out[index] = ZERO
    count = len(frames)
    share = ONE / f32(count)
    objectives = entropies = clips = errors = 0.0
    for start in range(0, count, TILES * TILE):
        tiles = min(TILES, (count - start + TILE - 1) // TILE)
        for tile in range(tiles):
            first = start + tile * TILE
            outputs = forward(policy, tile, frames[first:])
            head, grad = policy.activations[tile, outputs:], policy.grads[tile, outputs:]
            clear_head_grad(policy, tile)
            for sample in range(min(TILE, count - first)):
                at = first + sample
                log_prob, entropy = evaluate(head, sample, actions[at], std_floor, terms)
                gain, dlogp, is_clipped = objective(log_prob, old_log_probs[at], advantages[at], clip_range)
                write_head_grad(grad, head, sample, terms, dlogp, entropy_coef, share)
                objectives, entropies, clips = objectives + gain, entropies + entropy, clips + is_clipped
        backward(policy, tiles, out)
        for tile in range(tiles):
            first = start + tile * TILE
            outputs = forward(critic, tile, frames[first:])
            head, grad = critic.activations[tile, outputs:], critic.grads[tile, outputs:]
            clear_head_grad(critic, tile)
            for sample in range(min(TILE, count - first)):
                error = (head[sample] - returns[first + sample]) * weights[first + sample]
                grad[sample] = TWO * value_loss_coef * share * error
                errors += error * error
        backward(critic, tiles, out)
    measures[POLICY_LOSS], measures[VALUE_LOSS] = -objectives * share, errors * share
    measures[ENTROPY], measures[CLIP_FRACTION] = entropies * share, clips * share


@kernel
def divergence(
    policy: Stack, terms: Vector, measures: Vector, frames: Matrix, actions: Matrix, old_log_probs: Vector,
    std_floor: Number,
) -> None:  # fmt: skip
    total: Any = 0.0
    for first in range(0, len(frames), TILE):
        head = policy.activations[0, forward(policy, 0, frames[first:]) :]
        for sample in range(min(TILE, len(frames) - first)):
            log_prob = evaluate(head, sample, actions[first + sample], std_floor, terms)[0]
            log_ratio = min(log_prob - old_log_probs[first + sample], LARGEST_LOG_RATIO)
            total += math.expm1(log_ratio) - log_ratio
    measures[KL] = total / len(frames)
