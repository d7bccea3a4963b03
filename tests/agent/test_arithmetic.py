"""Advantages, PPO's clip and the normaliser, against numbers worked by hand."""

import numpy as np
import pytest
import torch
from walker.agent.losses import advantages, clipped_objective, standardise

from walker.agent.normaliser import CLIP, Normaliser, normalise
from walker.physics.rules import FELL, FINISHED, RESTARTED, RUNNING, STAGNATED, TIMED_OUT


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


@pytest.mark.parametrize(("ending", "at_the_end"), [(FELL, -2), (STAGNATED, -2), (TIMED_OUT, 2), (FINISHED, 2)])
def test_advantages_with_an_ending_in_the_middle(ending, at_the_end):
    # The ending's error is 2 − 4, and 0.5 × 8 more if the walker could have gone on.
    rewards, values = column(1, 2, 0, 3, 1), column(2, 4, 8, 1, 2, 6)
    status = column(RUNNING, ending, RESTARTED, RUNNING, RUNNING)
    found = advantages(rewards, values, status, gamma=0.5, tau=0.5)[:, 0].tolist()
    assert found[:2] == [(1 + 2 - 2) + 0.25 * at_the_end, at_the_end]
    assert found[3:] == [(3 + 1 - 1) + 0.25 * 2, 1 + 3 - 2]


def test_standardising_passes_over_the_step_between_episodes():
    assert standardise(column(1, 1000, 3), column(1, 0, 1))[:, 0].tolist() == pytest.approx([-1, 0, 1])
    assert standardise(column(5, 5), column(0, 0))[:, 0].tolist() == [0, 0]


def test_the_clip_holds_only_where_the_policy_has_gained():
    objective, slope = clipped_objective(column(2, 2, 0.5, 0.5, 1.1), column(1, -1, 1, -1, 2), 0.2)
    assert objective[:, 0].tolist() == pytest.approx([1.2, -2, 0.5, -0.8, 2.2])
    assert slope[:, 0].tolist() == pytest.approx([0, -2, 0.5, 0, 2.2])


def test_the_normaliser_has_the_moments_of_all_that_it_has_seen():
    samples = np.random.default_rng(0).normal([3, -1], [2, 0.5], (500, 2)).astype(np.float32)
    normaliser = Normaliser(2)
    for part in np.split(samples, [1, 8, 300]):
        normaliser.update(torch.from_numpy(part))
    np.testing.assert_allclose(normaliser.mean, samples.mean(0), rtol=1e-5)
    np.testing.assert_allclose(normaliser.variance, samples.var(0), rtol=1e-4)
    assert normalise(torch.tensor([1e9, -1e9]), *normaliser.affine()).tolist() == [CLIP, -CLIP]
