"""Moved."""

from walker.config.shape import Shape as Shape
from walker.learning.network import ActorCritic as ActorCritic
from walker.learning.network import fold_context as fold_context
