"""The rewards that a learner gets: Gymnasium's, shaped, and then passed through the user's `--reward`."""

from typing import NamedTuple

import torch
from torch import Tensor

from walker.errors import InputError, RunError
from walker.learning.constants import (
    CROUCHED,
    FORWARD_SPEED,
    FULL_UPRIGHT_BONUS,
    HIPS,
    HULL_ANGLE,
    KNEES,
    RAISED_HIP,
    RAISED_KNEE,
    UPRIGHT,
)
from walker.learning.schedule import Schedule
from walker.physics.constants import TIME_STEP
from walker.physics.rules import FELL, RESTARTED, REWARD_PER_METRE
from walker.physics.sensors import VX_UNIT
from walker.physics.state import ACTION_SIZE, EFFORT, REPORT_WIDTH, REWARD, STATUS, SURVEY, TRUE_OBSERVATION
from walker.support.user_code import UserCode


class Step(NamedTuple):
    """What the user's `--reward` is given, each as [step, walker, …].

    `observation` is raw and free of sensor noise. It follows `action`, which is as it was sent to the motors.
    """

    reward: Tensor
    observation: Tensor
    action: Tensor
    energy: Tensor
    fell: Tensor


def uprightness(reports: Tensor) -> Tensor:
    """Return 0 for a crouch, and up to 1 for a straight leg. A knee's observation is its angle plus 1."""
    angles = reports[..., TRUE_OBSERVATION:]
    thighs = [angles[..., HULL_ANGLE] + angles[..., hip] for hip in HIPS]
    heights = [
        (thigh.cos() + (thigh + angles[..., knee] - 1).cos()) / 2 for thigh, knee in zip(thighs, KNEES, strict=True)
    ]
    return ((torch.maximum(*heights) - CROUCHED) / (UPRIGHT - CROUCHED)).clamp(0, 1)


def raised_legs(reports: Tensor) -> Tensor:
    """Return how many legs are held out straight in front of the hull."""
    angles = reports[..., TRUE_OBSERVATION:]
    raised = [
        (angles[..., hip] > RAISED_HIP) & (angles[..., knee] > RAISED_KNEE)
        for hip, knee in zip(HIPS, KNEES, strict=True)
    ]
    return torch.stack(raised).sum(0)


def shaped_rewards(reports: Tensor, schedule: Schedule, speed_limit: float, upright_bonus: float = 0.0) -> Tensor:
    """Return Gymnasium's rewards with the motor cost and the penalties of `schedule`.

    Speed beyond `speed_limit` earns nothing. A discounted return rises with speed although the score does not, so
    without a limit the walker would learn to run until it falls. With an `upright_bonus`, a straight leg earns more
    than a crouch.
    """
    excess_speed = (reports[..., TRUE_OBSERVATION + FORWARD_SPEED] / float(VX_UNIT) - speed_limit).relu()
    rewards = reports[..., REWARD] + (1 - schedule.effort_weight) * reports[..., EFFORT]
    rewards -= float(REWARD_PER_METRE * TIME_STEP) * excess_speed
    if upright_bonus:
        always_paid = max(1 - upright_bonus / FULL_UPRIGHT_BONUS, 0.0) * rewards.relu()
        paid_upright = rewards.relu() - always_paid + upright_bonus
        rewards = rewards.clamp(max=0) + always_paid + uprightness(reports) * paid_upright
    rewards -= schedule.raised_leg_penalty * raised_legs(reports)
    status = reports[..., STATUS]
    return torch.where(status >= FELL, -schedule.fall_penalty, rewards).masked_fill_(status == RESTARTED, 0)


def user_rewards(
    code: UserCode, rewards: Tensor, actions: Tensor, reports: Tensor, error: type[Exception] = RunError
) -> Tensor:
    """Return what the user's function makes of the shaped `rewards`. It gets copies, which it may change."""
    function = code.load()
    status = reports[..., STATUS]
    observations = reports[..., TRUE_OBSERVATION:SURVEY].clone()
    energies = reports[..., EFFORT].clone()
    with code.blamed(error), torch.no_grad():
        result = function(Step(rewards.clone(), observations, actions.clamp(-1, 1), energies, status >= FELL))
    if not isinstance(result, Tensor) or result.shape != rewards.shape:
        found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
        raise code.fault(f"must return a tensor of [step, walker], here {list(rewards.shape)}, not {found}", error)
    result = result.detach().float().masked_fill(status == RESTARTED, 0)
    if not result.isfinite().all():
        raise code.fault("returned a reward that is NaN or infinite", error)
    return result


def check_reward(code: UserCode, steps: int, walkers: int) -> None:
    """Try the user's reward on made-up steps, before any work starts."""
    reports = torch.full((steps, walkers, REPORT_WIDTH), 0.5)
    reports[..., STATUS] = 0
    user_rewards(code, reports[..., REWARD], reports[..., :ACTION_SIZE], reports, InputError)
