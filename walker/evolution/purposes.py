"""The streams of seeds that an evolution uses."""

from enum import IntEnum


class Purpose(IntEnum):
    BREEDING = 0
    GENERATION_TERRAINS = 1
    CANDIDATE_TRAINING = 2
    FINAL_TERRAINS = 3
    FINAL_TRAINING = 4
    CONFIRMATION_TRAINING = 5
    POOL_BREEDING = 6
    ISLANDS = 7
    CANDIDATE_FITNESS = 100
