"""Decides how fast the body grows and when the schedules start, from how well the walkers walk.

The body and its physics start as ones that are easy to walk with. They grow towards the ones that the user asked for,
as long as the walkers keep walking.

The schedules raise the cost of motors and of falls, which would teach a beginner to give up. So they wait until the
walkers walk with the full-grown body.

Both the growth and the schedules have a deadline, so that they are complete when the training's steps are spent.
"""

import math
from typing import Any

import numpy as np

from walker.config.training import NEAR_STOCK, TrainConfig
from walker.learning.schedule import Schedule, schedule_at
from walker.physics.body import STOCK_BODY, Body, part_way
from walker.physics.rules import REWARD_PER_METRE
from walker.training.shared import SharedPace, SharedState

# The walkers count as walking while their recent speed and their distance between failures both exceed these.
WALKING_SPEED = 0.02  # m a step, which is 1 m/s
METRES_BETWEEN_FAILURES = 15.0  # on open grass: an obstacle may beat a good walker
MEMORY_STEPS = 40_000  # the time constant of those two running means
WATCHED = ("steps", "metres", "effort", "grass_failures")
STUCK_STEPS = 1_000_000  # after this many steps without walking, the training counts as stuck

GROWTH_STEPS = 1_000_000  # the steps of walking that it takes to grow by a `Body.distance_from` of 1
# If the growth lags, it is forced to go from none to complete between these two shares of total_steps.
GROWTH_FORCED_FROM = 0.3
GROWTH_DEADLINE = 0.6
SCHEDULE_DEADLINE = 0.75

FINE_TUNING_START = 0.75  # a fine-tuning skips this share of the schedules
LR_WARM_UP_STEPS = 200_000  # a fine-tuning's learning rate rises over these steps
NOISE_WARM_UP_STEPS = 1_000_000  # and its noise over these, because the gait has to change to bear it

MOST_WALKERS_AT_FULL_PACE = 512  # of one worker


def _stretched(steps: int, config: TrainConfig) -> float:
    """Return one of the spans of steps above, made longer for a worker with very many walkers, as on a GPU.

    Otherwise the span would be over after a few updates, and before a single episode had ended.
    """
    return steps * max(config.num_envs / MOST_WALKERS_AT_FULL_PACE, 1)


def grown(bodies: np.ndarray, pace: SharedPace) -> np.ndarray:
    """Return these bodies at the present stage of their growth from `pace.origin`. The growth is geometric."""
    return bodies if pace.growth == 1 else part_way(pace.origin, bodies, pace.growth)


def schedules_start(config: TrainConfig, pace: SharedPace) -> float:
    """Return the step at which the schedules start: when the walkers first walked, or else at the deadline."""
    deadline = SCHEDULE_DEADLINE * config.total_steps
    return deadline if pace.walking_since is None else min(pace.walking_since, deadline)


def _warming_up(config: TrainConfig, schedule: Schedule, steps: int) -> Schedule:
    """Return a fine-tuning's schedule with its learning rate and its noise brought in gradually.

    The critic and the optimiser need time to settle. The noise starts at final_std_floor, where a training on this
    kind of ground ends. A sudden rise can make most episodes fall, and the updates from those can spoil the gait.
    """

    def share_of(warm_up_steps: int) -> float:
        span = min(_stretched(warm_up_steps, config), config.total_steps / 2)
        return min(steps / span, 1.0)

    extra_noise = share_of(NOISE_WARM_UP_STEPS) * (schedule.std_floor - config.final_std_floor)
    return schedule._replace(
        lr=share_of(LR_WARM_UP_STEPS) * schedule.lr, std_floor=config.final_std_floor + extra_noise
    )


def paced_schedule(config: TrainConfig, shared: SharedState) -> Schedule:
    """Return the values in force now. Once the schedules start, they run over the steps that are left."""
    pace = shared.pace
    steps = shared.steps
    start = schedules_start(config, pace)
    done = min(max((steps - start) / (config.total_steps - start), 0.0), 1.0)
    if pace.is_fine_tuning:
        schedule = _warming_up(config, schedule_at(config, FINE_TUNING_START + done * (1 - FINE_TUNING_START)), steps)
    else:
        schedule = schedule_at(config, done)
    if not config.cap_effort:
        return schedule
    # Motors that cost more than the distance earns would teach the walker to stand still.
    limit = max(pace.effort_limit, config.effort_weight)
    return schedule._replace(effort_weight=min(schedule.effort_weight, limit))


def is_stuck(config: TrainConfig, shared: SharedState) -> bool:
    """Return whether the walkers have gone so long without walking that they are unlikely to learn it now."""
    return shared.steps - shared.pace.last_walked > max(_stretched(STUCK_STEPS, config), config.total_steps / 10)


class Pace:
    """Decides, on rank 0, how far the body has grown and when the schedules start. All ranks read `shared.pace`."""

    def __init__(self, config: TrainConfig, shared: SharedState) -> None:
        self._config = config
        self._target = config.typical_body
        self._shared = shared
        self._pace = shared.pace
        self._seen = np.zeros(len(WATCHED))
        self._recent = np.zeros(len(WATCHED))

    def start_afresh(self, loaded: Body | None) -> None:
        """Start the growth from the `loaded` model's body, or else from the stock body.

        Nothing grows if the target body is near enough already.
        """
        config = self._config
        origin = loaded or STOCK_BODY
        near = 0.0 if loaded else NEAR_STOCK
        if config.curriculum != "none" and self._target.distance_from(origin) > near:
            self._pace.origin[:] = origin.measurements
            self._pace.growth = 0.0

    def start_fine_tuning(self) -> None:
        """Skip the growth and most of the schedules, for a loaded model that already walks with the target body."""
        self._pace.is_fine_tuning = True
        self._pace.walking_since = 0

    def update(self) -> None:
        """Update the growth and the schedules' start from the steps that were taken since the last call."""
        totals = self._shared.totals()
        now = np.array([totals[name] for name in WATCHED])
        news = now - self._seen
        steps = int(now[0])
        new_steps = news[0]
        if not new_steps:
            return
        self._seen = now
        self._recent = self._recent * math.exp(-new_steps / _stretched(MEMORY_STEPS, self._config)) + news
        recent_steps, metres, effort, failures = self._recent
        walks = metres > WALKING_SPEED * recent_steps and metres > METRES_BETWEEN_FAILURES * (failures + 1)
        self._pace.effort_limit = float(REWARD_PER_METRE) * max(metres, 0.0) / max(effort, 1e-9)
        if walks:
            self._pace.last_walked = steps
        if self._pace.growth < 1:
            self._grow(steps, new_steps if walks else 0)
        elif walks and self._pace.walking_since is None:
            self._pace.walking_since = steps

    def _grow(self, steps: int, steps_walked: float) -> None:
        config = self._config
        distance = self._target.distance_from(Body.from_row(self._pace.origin.tolist()))
        needed = _stretched(GROWTH_STEPS, config) * distance
        earned = self._pace.growth + steps_walked / max(needed, 1)
        spent = steps / config.total_steps
        if config.curriculum_ramp is None:
            forced = (spent - GROWTH_FORCED_FROM) / (GROWTH_DEADLINE - GROWTH_FORCED_FROM)
        else:
            forced = spent / config.curriculum_ramp
        self._pace.growth = min(max(earned, forced), 1.0)

    def snapshot(self) -> dict[str, Any]:
        return {"seen": self._seen, "recent": self._recent}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._seen = np.array(snapshot["seen"])
        self._recent = np.array(snapshot["recent"])
