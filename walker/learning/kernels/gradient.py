"""The gradient of the actor-critic loss of `Learner.descend`, for the policy losses of A3C and PPO."""

import math

from walker.learning import constants
from walker.learning.constants import CLIP_FRACTION, ENTROPY, KL, MEASURES, POLICY_LOSS, VALUE_LOSS
from walker.learning.kernels.advantages import CRITIC_SHAPES
from walker.learning.kernels.binding import Matrix, Number, Vector, entry_point
from walker.learning.kernels.gaussian import DERIVATIVES, log_prob_and_entropy
from walker.learning.kernels.layers import (
    TILE,
    TILES,
    Stack,
    backward,
    clear_head_grad,
    forward,
    head_start,
    place_inputs,
)
from walker.physics.lanes import ONE, TWO, ZERO, f32, kernel
from walker.physics.state import ACTION_SIZE

LARGEST_LOG_RATIO = f32(constants.LARGEST_LOG_RATIO)
SATURATION_COEF = f32(constants.SATURATION_COEF)
FURTHEST_MEAN = f32(constants.FURTHEST_MEAN)
FURTHEST_SPREAD = f32(constants.FURTHEST_SPREAD)
SAMPLE_SHAPES = {
    "policy.places": ("inputs",),
    "frames": ("samples", "inputs"),
    "actions": ("samples", ACTION_SIZE),
    "old_log_probs": ("samples",),
    "derivatives": (DERIVATIVES,),
    "measures": (len(MEASURES),),
}


@kernel
def policy_objective(
    log_prob: Number, old_log_prob: Number, advantage: Number, clip_range: Number
) -> tuple[Number, Number, bool]:
    """Return one sample's objective, its derivative by `log_prob`, and whether the ratio is past the clip.

    It is PPO's clipped objective, or A3C's where `clip_range` is 0.
    """
    if clip_range == ZERO:
        return log_prob * advantage, advantage, False
    log_ratio = log_prob - old_log_prob
    ratio = math.exp(LARGEST_LOG_RATIO if log_ratio > LARGEST_LOG_RATIO else log_ratio)
    unclipped = ratio * advantage
    clipped = min(max(ratio, ONE - clip_range), ONE + clip_range) * advantage
    is_flat = clipped < unclipped or log_ratio > LARGEST_LOG_RATIO
    return min(unclipped, clipped), ZERO if is_flat else unclipped, abs(ratio - ONE) > clip_range


@kernel
def write_head_grad(
    grad: Vector, head: Vector, sample: int, derivatives: Vector, slope: Number, entropy_coef: Number, share: Number
) -> None:
    """Write the loss's gradient by one sample's 8 head outputs. `slope` is the objective's by the log-probability."""
    for motor in range(ACTION_SIZE):
        at_mean = motor * TILE + sample
        mean_excess = head[at_mean] - min(max(head[at_mean], -FURTHEST_MEAN), FURTHEST_MEAN)
        at_spread = (ACTION_SIZE + motor) * TILE + sample
        spread_excess = max(head[at_spread] - FURTHEST_SPREAD, ZERO)
        spread_gain = slope * derivatives[ACTION_SIZE + motor] + entropy_coef * derivatives[2 * ACTION_SIZE + motor]
        grad[at_mean] = share * (SATURATION_COEF * mean_excess - slope * derivatives[motor])
        grad[at_spread] = share * (SATURATION_COEF * spread_excess - spread_gain)


@entry_point({
    **SAMPLE_SHAPES,
    **dict.fromkeys(("advantages", "returns", "valid"), ("samples",)),
    **CRITIC_SHAPES,
})  # fmt: skip
def loss_gradient(
    policy: Stack, frames: Matrix, surveys: Matrix, critic: Stack, actions: Matrix, old_log_probs: Vector,
    advantages: Vector, returns: Vector, valid: Vector, derivatives: Vector, measures: Vector, gradient: Vector,
    value_loss_coef: Number, clip_range: Number, std_floor: Number, entropy_coef: Number,
) -> None:  # fmt: skip
    """Write the mean loss's `gradient` over a batch, and the losses to `measures`. `derivatives` is scratch room."""
    for index in range(len(gradient)):
        gradient[index] = ZERO
    count = len(frames)
    share = ONE / f32(count)
    objectives = entropies = clips = squared_errors = 0.0
    for start in range(0, count, TILES * TILE):
        tiles = min(TILES, (count - start + TILE - 1) // TILE)
        for tile in range(tiles):
            first = start + tile * TILE
            forward(policy, tile, frames[first:])
            head = policy.activations[tile, head_start(policy) :]
            clear_head_grad(policy, tile)
            grad = policy.grads[tile, head_start(policy) :]
            for sample in range(min(TILE, count - first)):
                row = first + sample
                log_prob, entropy = log_prob_and_entropy(head, sample, actions[row], std_floor, derivatives)
                objective, slope, clipped = policy_objective(log_prob, old_log_probs[row], advantages[row], clip_range)
                write_head_grad(grad, head, sample, derivatives, slope, entropy_coef, share)
                objectives += objective
                entropies += entropy
                clips += clipped
        backward(policy, tiles, gradient)

        for tile in range(tiles):
            first = start + tile * TILE
            place_inputs(critic, tile, surveys[first:], frames.shape[1])
            forward(critic, tile, frames[first:])
            values = critic.activations[tile, head_start(critic) :]
            clear_head_grad(critic, tile)
            grad = critic.grads[tile, head_start(critic) :]
            for sample in range(min(TILE, count - first)):
                error = (values[sample] - returns[first + sample]) * valid[first + sample]
                grad[sample] = TWO * value_loss_coef * share * error
                squared_errors += error * error
        backward(critic, tiles, gradient)
    measures[POLICY_LOSS] = -objectives * share
    measures[VALUE_LOSS] = squared_errors * share
    measures[ENTROPY] = entropies * share
    measures[CLIP_FRACTION] = clips * share


@entry_point(SAMPLE_SHAPES)
def approx_kl(
    policy: Stack, frames: Matrix, actions: Matrix, old_log_probs: Vector, derivatives: Vector, measures: Vector,
    std_floor: Number,
) -> None:  # fmt: skip
    """Write to `measures` the approximate KL divergence from the policy that chose `actions` to this one."""
    total: Number = 0.0
    for first in range(0, len(frames), TILE):
        forward(policy, 0, frames[first:])
        head = policy.activations[0, head_start(policy) :]
        for sample in range(min(TILE, len(frames) - first)):
            log_prob = log_prob_and_entropy(head, sample, actions[first + sample], std_floor, derivatives)[0]
            log_ratio = min(log_prob - old_log_probs[first + sample], LARGEST_LOG_RATIO)
            total += math.expm1(log_ratio) - log_ratio
    measures[KL] = total / len(frames)
