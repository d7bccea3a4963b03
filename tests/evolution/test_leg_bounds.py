"""A search keeps Ha's bounds where it is compared with his, and elsewhere goes as far as the lidar allows."""

import numpy as np
import pytest

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Space
from walker.physics.body import is_blind

HIGH_STUMP = {"level": [0, 0, 0, 5, 5, 0, 0, 1]}


def space_of(**options):
    return Space(EvolveConfig.build({"body": "segments", "genes": {}} | options))


@pytest.mark.parametrize(
    ("course", "bounds"),
    [
        ({}, (0.25, 1.75)),
        ({"env": "BipedalWalkerHardcore-v3"}, (0.25, 1.75)),
        ({"difficulty": 2}, (0.2, 3)),
        ({"env": "BipedalWalkerLevel-v0"}, (0.2, 3)),
        ({"terrain": [(0, 0), (10, 2)]}, (0.2, 3)),
        (HIGH_STUMP, (0.2, 3)),
    ],
)
def test_the_ground_sets_the_bounds(course, bounds):
    assert {(gene.low, gene.high) for gene in space_of(**course).genes} == {bounds}


@pytest.mark.parametrize("options", [{"shared_policy": True, "symmetric": True}, {}, {"scale_legs": 1.3}])
def test_no_candidate_is_too_tall_for_its_lidar(options):
    space = space_of(**HIGH_STUMP, **options)
    for genome in np.random.default_rng(0).uniform(0.4, 1.2, (200, space.size)):
        assert not is_blind(space.legs(genome))
        assert space.bounded(space.bounded(genome)) == pytest.approx(space.bounded(genome))


def test_a_leg_that_is_too_long_keeps_its_proportions():
    space = space_of(**HIGH_STUMP, symmetric=True)
    genome = [gene.position_of(value) for gene, value in zip(space.genes, (1, 3, 1, 2), strict=True)]
    # The lidar's 160 pixels, less the hip's 8, hold 4.47 segments of 34.
    assert space.legs(genome)[:4] == pytest.approx((1, 0.6 * 4.47, 1, 0.4 * 4.47), abs=1e-3)
