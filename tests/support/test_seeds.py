"""No stream of seeds meets another, or a score's."""

import pytest

import walker
from walker.config.course import MAX_SEED
from walker.support.seeds import Purpose, draw_seeds


def test_no_training_seed_can_be_a_scores_and_no_two_purposes_share_one():
    drawn = [seed for run in (0, 1, MAX_SEED) for purpose in Purpose for seed in draw_seeds(200, run, purpose)]
    assert min(drawn) > MAX_SEED
    assert len(set(drawn)) == len(drawn)
    with pytest.raises(walker.InputError, match="higher seeds are kept for training"):
        walker.evaluate("stock", episodes=2, seed=MAX_SEED)
