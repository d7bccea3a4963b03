"""Moved."""

from walker.learning.episodes import BatchedPolicy as BatchedPolicy
from walker.learning.network import network_of as network_of
