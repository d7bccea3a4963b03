"""`--curriculum both`."""

from walker.curricula.legs import GrowingLegs
from walker.curricula.terrain import GrowingTerrain


class GrowingBoth(GrowingLegs, GrowingTerrain):
    """The legs and the obstacles grow, each by its own rule."""
