"""The settings that change in the course of a training. They follow its steps, never the clock."""

import math
from typing import NamedTuple

from walker.config.training import TrainConfig

GAIT_SETTLED = 1 / 3  # by this share of the schedules, a walker has the gait that it will keep


class Schedule(NamedTuple):
    """The values in force for one iteration."""

    lr: float
    entropy_coef: float
    std_floor: float
    effort_weight: float
    fall_penalty: float
    raised_leg_penalty: float = 0.0


def schedule_at(config: TrainConfig, done: float) -> Schedule:
    """Return the values when this share of the schedules is `done`. Each moves from its option to its final one.

    `done` is not the share of total_steps: `paced_schedule` in training/pace.py holds it back until the walkers walk.
    """

    def between(start: float, end: float, power: int = 1) -> float:
        return start + done**power * (end - start)

    # Each worker's gradient is stale by the others' steps. Muon's steps never shrink by themselves, so they overshoot.
    lr = config.lr / math.sqrt(config.workers) if config.optimizer == "Muon" else config.lr
    return Schedule(
        between(lr, 0.0) if config.lr_schedule == "linear" else lr,
        between(config.entropy_coef, 0.0),
        between(config.std_floor, config.final_std_floor),
        between(config.effort_weight, config.final_effort_weight),
        # It rises late, because an early penalty teaches a walker to stand still.
        between(config.fall_penalty, config.final_fall_penalty, power=2),
        # It ends early, because a walker also raises a leg to get over an obstacle.
        config.raised_leg_penalty * max(1 - done / GAIT_SETTLED, 0.0),
    )
