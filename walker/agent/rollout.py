"""Moved."""

from walker.learning.rollout import Collector as Collector
