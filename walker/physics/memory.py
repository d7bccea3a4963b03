"""Moved to `vector_step.py`."""

from walker.physics.vector_step import rows_at as rows_at
