"""Seeds by purpose: each use of chance has its own stream, which follows from the run's seed and never the clock."""

from enum import IntEnum, unique

import numpy as np

FIRST_TRAINING_SEED = 2**32  # every seed that a score is measured on is less


@unique
class Purpose(IntEnum):
    """What a stream of seeds is for. Saved runs resume by these numbers, so add new ones at the end."""

    TRAINING_EPISODES = 0
    ACTION_NOISE = 1
    TESTER_CHECKS = 2
    TESTER_CONFIRMATION = 3
    CURRICULUM = 4
    POOL_DRAWS = 5
    BREEDING = 6
    GENERATION_TERRAINS = 7
    CANDIDATE_TRAINING = 8
    FINAL_TERRAINS = 9
    FINAL_TRAINING = 10
    CONFIRMATION_TRAINING = 11
    POOL_BREEDING = 12
    ISLANDS = 13
    CANDIDATE_FITNESS = 14


def draw_seeds(count: int, seed: int, purpose: int, *indices: int) -> list[int]:
    """Return `count` seeds for episodes or generators, none of which a score can use.

    `indices`, such as a rank or a generation, tell apart the streams of one purpose.
    """
    rng = np.random.default_rng((seed, purpose, *indices))
    seeds: list[int] = rng.integers(FIRST_TRAINING_SEED, 2**63, count).tolist()
    return seeds


def derived_seed(seed: int, purpose: int, *indices: int) -> int:
    """Return a seed for a part of a run that has a `seed` setting of its own, such as one candidate's training."""
    return int(np.random.SeedSequence([seed, purpose, *indices]).generate_state(1)[0])
