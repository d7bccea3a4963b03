"""Moved."""

from walker.learning.simulators import device_of as device_of
