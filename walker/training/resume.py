"""Moved."""

from walker.training.train import checkpoint_of as checkpoint_of
