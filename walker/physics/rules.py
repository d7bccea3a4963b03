"""Rewards, and how episodes end. Both simulators record their steps through `record_step`."""

from typing import NamedTuple

from walker.physics import state
from walker.physics.body import MOTOR_TORQUE, PIXELS_PER_METRE
from walker.physics.lanes import ONE, ZERO, Lane, Mask, Real, Record, f32, kernel, where
from walker.physics.terrain import FINISH_X

# The step after an ending ignores its action, and gives the next episode's first observation.
RESTARTED, RUNNING, FINISHED, TIMED_OUT, FELL, STAGNATED = range(-1, 5)
ENDINGS = {FELL: "fell", STAGNATED: "stagnated", FINISHED: "finished", TIMED_OUT: "timed_out"}

REWARD_PER_METRE = f32(130 / PIXELS_PER_METRE)
TILT_COST = f32(5)
EFFORT_COST = f32(0.00035 * MOTOR_TORQUE)  # of one motor at full torque for one step
PENALTY = f32(-100)


class Rules(NamedTuple):
    """When an episode is cut short. With a window of 0 there is no stagnation rule, as in Gymnasium."""

    max_steps: int
    stagnation_window: int = 0
    stagnation_distance: float = 0.0


@kernel
def walking_reward(episode: Record, x: Real, angle: Real, effort: Real, lane: Lane) -> Real:
    gain = REWARD_PER_METRE * (x - episode.last_x[lane])
    gain -= TILT_COST * (abs(angle) - episode.last_tilt[lane])
    episode.last_x[lane], episode.last_tilt[lane] = x, abs(angle)
    return gain - effort


@kernel
def has_stagnated(episode: Record, rules: Record, x: Real, fresh: Mask, lane: Lane) -> Mask:
    """Return whether a whole window has passed without the walker reaching its next milestone."""
    reached = fresh | (x >= episode.milestone[lane])
    episode.milestone[lane] = where(reached, x + rules.stagnation_distance[lane], episode.milestone[lane])
    episode.waited[lane] = where(reached, ZERO, episode.waited[lane] + ONE)
    window = rules.stagnation_window[lane]
    return (window > ZERO) & (episode.waited[lane] >= window)


@kernel
def record_step(
    episode: Record, rules: Record, report: Record, outcome: tuple[Real, Real, Real, Mask], lane: Lane
) -> None:
    """Book a step's outcome (x, reward, effort, fell), and fill in the rest of its report."""
    x, reward, effort, fell = outcome
    fresh = episode.status[lane] > RUNNING
    steps = where(fresh, ZERO, episode.steps[lane] + ONE)
    status = where(steps >= rules.max_steps[lane], TIMED_OUT, RUNNING)
    status = where(has_stagnated(episode, rules, x, fresh, lane), STAGNATED, status)
    status = where(fresh, RESTARTED, where(fell, FELL, where(x > FINISH_X, FINISHED, status)))
    reward = where(fresh, ZERO, where(status >= FELL, PENALTY, reward))

    episode.status[lane], episode.steps[lane] = status, steps
    episode.total[lane] = where(fresh, ZERO, episode.total[lane] + reward)
    episode.effort[lane] = where(fresh, ZERO, episode.effort[lane] + effort)
    report[state.REWARD][lane], report[state.STATUS][lane] = reward, status
    report[state.EFFORT][lane], report[state.POSITION][lane] = effort, x
    report[state.EPISODE_RETURN][lane] = episode.total[lane]
    report[state.EPISODE_STEPS][lane] = steps
    report[state.EPISODE_EFFORT][lane] = episode.effort[lane]
