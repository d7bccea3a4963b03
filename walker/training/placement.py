"""Moved."""

from walker.training.preflight import SECONDS_PER_SCORED_EPISODE as SECONDS_PER_SCORED_EPISODE
from walker.training.preflight import gpu_in_turn as gpu_in_turn
from walker.training.preflight import make_executor as make_executor
