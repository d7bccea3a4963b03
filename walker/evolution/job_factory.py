"""The former home of `JobFactory`, which benchmarks/evolution_scaling.py still imports."""

from walker.evolution.jobs import JobFactory

__all__ = ["JobFactory"]
