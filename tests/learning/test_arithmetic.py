"""Rewards, advantages, PPO's clip and the normaliser, against numbers worked by hand."""

import numpy as np
import pytest
import torch

from walker.config.training import TrainConfig
from walker.learning.advantages import Experience, generalised_advantages, outcomes_of_actions, standardise
from walker.learning.algorithms import clipped_loss
from walker.learning.constants import OBSERVATION_CLIP
from walker.learning.kernels.advantages import shape_rewards
from walker.learning.kernels.binding import BoundKernel
from walker.learning.layers import Normaliser, normalise
from walker.learning.rewards import shaped_rewards
from walker.learning.schedule import Schedule, schedule_at
from walker.physics.rules import FELL, FINISHED, RESTARTED, RUNNING, STAGNATED, TIMED_OUT
from walker.physics.state import EFFORT, REPORT_WIDTH, REWARD, STATUS, TRUE_OBSERVATION


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


@pytest.mark.parametrize(("ending", "at_the_end"), [(FELL, -2), (STAGNATED, -2), (TIMED_OUT, 2), (FINISHED, 2)])
def test_advantages_with_an_ending_in_the_middle(ending, at_the_end):
    # The ending's error is 2 − 4, and 0.5 × 8 more if the walker could have gone on.
    rewards, values = column(1, 2, 0, 3, 1), column(2, 4, 8, 1, 2, 6)
    status = column(RUNNING, ending, RESTARTED, RUNNING, RUNNING)
    found = generalised_advantages(rewards, values, status, gamma=0.5, tau=0.5)[:, 0].tolist()
    assert found[:2] == [(1 + 2 - 2) + 0.25 * at_the_end, at_the_end]
    assert found[3:] == [(3 + 1 - 1) + 0.25 * 2, 1 + 3 - 2]


@pytest.mark.parametrize(
    ("statuses", "reward", "outcome"),
    [
        ((RUNNING, RUNNING, RUNNING), 8 + 4 + 2, RUNNING),
        ((RUNNING, RUNNING, FINISHED), 8 + 4 + 2, FINISHED),
        ((RUNNING, RUNNING, FELL), 8 + 4 + 2, FELL),
        ((RUNNING, STAGNATED, RESTARTED), 8 + 4, STAGNATED),
        ((FELL, RESTARTED, RUNNING), 8, FELL),  # the next episode's reward is not this action's
        ((RUNNING, TIMED_OUT, RESTARTED), 8 + 4, RESTARTED),  # the next frame is of another episode
        ((RESTARTED, RUNNING, STAGNATED), 8, RESTARTED),
    ],
)
def test_an_action_that_is_held_for_three_steps(statuses, reward, outcome):
    found = outcomes_of_actions(column(8, 8, 8), column(*statuses), gamma=0.5, repeat=3)
    assert [each.item() for each in found] == [reward, outcome]


def test_an_action_that_was_cut_short_passes_nothing_back():
    found = generalised_advantages(column(1, 50), column(2, 4, 8), column(RUNNING, RESTARTED), gamma=0.5, tau=0.5)
    assert found[:, 0].tolist() == [1 + 2 - 2, 0]


def test_standardising_passes_over_the_step_between_episodes():
    assert standardise(column(1, 1000, 3), column(1, 0, 1))[:, 0].tolist() == pytest.approx([-1, 0, 1])
    assert standardise(column(5, 5), column(0, 0))[:, 0].tolist() == [0, 0]


def test_the_clip_holds_only_where_the_policy_has_gained():
    for ratio, advantage, objective, dlogp in [
        (2, 1, 1.2, 0),
        (2, -1, -2, -2),
        (0.5, 1, 0.5, 0.5),
        (0.5, -1, -0.8, 0),
        (1.1, 2, 2.2, 2.2),
    ]:
        log_prob = column(ratio).log().requires_grad_()
        batch = Experience(*[column(0)] * len(Experience._fields))._replace(advantages=column(advantage))
        (found := -clipped_loss(log_prob, batch, 0.2)).backward()
        assert (found.item(), log_prob.grad.item()) == pytest.approx((objective, dlogp))


@pytest.mark.parametrize(
    ("status", "speed", "expected"),
    [
        (RUNNING, 2, 0.3 - 2 * 0.05),  # Gymnasium has charged the effort once, and the weight of 3 adds two more
        (RUNNING, 5, 0.2 - 2 * 130 / 30 / 50),  # 2 m/s over the limit, for a fiftieth of a second
        (FINISHED, -5, 0.2),
        (TIMED_OUT, 2, 0.2),
        (FELL, 5, -7),
        (STAGNATED, 0, -7),
        (RESTARTED, 5, 0),
    ],
)
def test_shaped_rewards(status, speed, expected):
    report = torch.zeros(REPORT_WIDTH)
    report[[REWARD, EFFORT, STATUS, TRUE_OBSERVATION + 2]] = torch.tensor([0.3, 0.05, status, 0.12 * speed])
    schedule = Schedule(lr=0, entropy_coef=0, std_floor=0, effort_weight=3, fall_penalty=7)
    assert shaped_rewards(report[None], schedule, speed_limit=3).item() == pytest.approx(expected, abs=1e-6)


def test_the_normaliser_has_the_moments_of_all_that_it_has_seen():
    samples = np.random.default_rng(0).normal([3, -1], [2, 0.5], (500, 2)).astype(np.float32)
    normaliser = Normaliser(2)
    for part in np.split(samples, [1, 8, 300]):
        normaliser.update(torch.from_numpy(part))
    np.testing.assert_allclose(normaliser.mean, samples.mean(0), rtol=1e-5)
    np.testing.assert_allclose(normaliser.variance, samples.var(0), rtol=1e-4)
    assert normalise(torch.tensor([1e9, -1e9]), *normaliser.affine()).tolist() == [OBSERVATION_CLIP, -OBSERVATION_CLIP]


@pytest.mark.parametrize(
    ("hip", "reward", "expected"), [(0, 0.3, 0.35), (0.5355, 0.3, 0.175), (1, 0.3, 0), (1, -0.2, -0.2)]
)
def test_with_an_upright_bonus_only_a_straight_leg_earns(hip, reward, expected):
    report = torch.zeros(REPORT_WIDTH)  # the knees are straight, the second leg is far back, and cos 0.5355 is 0.86
    joints = [TRUE_OBSERVATION + index for index in (4, 6, 9, 11)]
    report[[REWARD, *joints]] = torch.tensor([reward, hip, 1, -1.2, 1])
    found = shaped_rewards(report[None], Schedule(0, 0, 0, 1, 0), speed_limit=3, upright_bonus=0.05)
    assert found.item() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("joints", "expected"),
    [
        ((1.1, 0.8, -0.4, -0.3), 0.2),  # the pose of a walker that hops on its second leg
        ((-0.4, -0.3, 1.1, 0.8), 0.2),
        ((1.1, 0.8, 0.9, 0.4), 0.1),
        ((1.1, -0.5, 0.0, 0.9), 0.3),  # one leg is forward but bent, and the other is straight but under the hull
    ],
)
def test_each_leg_that_is_held_out_in_front_costs_the_raised_leg_penalty(joints, expected):
    reports = torch.zeros(1, REPORT_WIDTH)
    reports[0, [REWARD, *(TRUE_OBSERVATION + index for index in (4, 6, 9, 11))]] = torch.tensor([0.3, *joints])
    numbers = {"speed_limit": 3, "upright_bonus": 0}
    weights = {"effort_weight": 1, "fall_penalty": 0, "raised_leg_penalty": 0.1}
    by_torch = shaped_rewards(reports, Schedule(lr=0, entropy_coef=0, std_floor=0, **weights), **numbers)
    by_kernel = torch.zeros(1)
    BoundKernel(shape_rewards, reports=reports, rewards=by_kernel, **weights, **numbers)()
    assert [by_torch.item(), by_kernel.item()] == pytest.approx([expected, expected])


def test_the_raised_leg_penalty_ends_after_a_third_of_the_schedules():
    config = TrainConfig.build({"raised_leg_penalty": 0.2})
    penalties = [schedule_at(config, done).raised_leg_penalty for done in (0, 1 / 6, 1 / 3, 1)]
    assert penalties == pytest.approx([0.2, 0.1, 0, 0])
