"""One Box2D episode, a step at a time, with all that a picture of it needs."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from walker.agent.policy import Policy
from walker.config.course import CourseSettings
from walker.evaluation.episode import RunningEpisode
from walker.evaluation.gait import feet_down

if TYPE_CHECKING:
    from walker.runs.models import Model


class Pose(NamedTuple):
    """A walker's pose, in metres and radians. `outlines` and `angles` follow the segments, with the hull last."""

    x: float
    y: float
    outlines: list[np.ndarray]
    angles: list[float]
    feet_down: list[bool]


def _outline(body: Any) -> np.ndarray:
    return np.array([tuple(body.transform * corner) for corner in body.fixtures[0].shape.vertices])


class Walk(RunningEpisode):
    """A running episode to draw. `ground` is the grass line, and `boxes` the obstacles."""

    def __init__(self, model: "Model | Policy", course: CourseSettings, seed: int) -> None:
        super().__init__(model if isinstance(model, Policy) else Policy(model), course.env_keywords(), seed)
        self.course = course
        self.legs = course.leg_scales
        self.ground = np.column_stack([self.env.terrain_x, self.env.terrain_y])
        self.boxes = [outline for outline in map(_outline, self.env.terrain) if len(outline) > 2]

    @property
    def ending(self) -> str:
        """How the episode ended, in words. It is empty until then."""
        return self.outcome.replace("_", " ")

    def pose(self) -> Pose:
        hull = self.env.hull
        legs = self.env.legs
        outlines = [_outline(body) for body in (*legs, hull)]
        angles = [joint.angle for joint in self.env.joints]
        return Pose(hull.position.x, hull.position.y, outlines, angles, feet_down(self.env))
