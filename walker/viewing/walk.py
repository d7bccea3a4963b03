"""One Box2D episode, a step at a time, with all that a picture of it needs."""

import warnings
from typing import Any, NamedTuple, Self, cast

import gymnasium
import numpy as np

from walker.agent.policy import Policy
from walker.config.course import CourseSettings
from walker.envs.courses import BLIND_WARNING
from walker.runs.models import Model


class Pose(NamedTuple):
    """In metres and radians. `outlines` and `angles` run as the segments do; the hull's outline is last."""

    x: float
    y: float
    outlines: list[np.ndarray]
    angles: list[float]
    feet_down: list[bool]


def _outline(body: Any) -> np.ndarray:
    return np.array([tuple(body.transform * corner) for corner in body.fixtures[0].shape.vertices])


class Walk:
    """`ending` is empty until the episode is over. `ground` is the grass line, and `boxes` the obstacles."""

    def __init__(self, model: Model, course: CourseSettings, seed: int) -> None:
        self._policy, self.legs = Policy(model), course.leg_scales
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", BLIND_WARNING)  # the commands say so themselves
            self._env = gymnasium.make(**course.env_keywords(), disable_env_checker=True)
        self._walker = cast(Any, self._env.unwrapped)
        self.observation, _ = self._env.reset(seed=seed)
        self.total, self.steps, self.ending = 0.0, 0, ""
        self.ground = np.column_stack([self._walker.terrain_x, self._walker.terrain_y])
        self.boxes = [outline for outline in map(_outline, self._walker.terrain) if len(outline) > 2]

    def step(self) -> None:
        """After the end, it stays as it was."""
        if self.ending:
            return
        self.observation, reward, terminated, truncated, _ = self._env.step(self._policy.act(self.observation))
        self.total, self.steps = self.total + float(reward), self.steps + 1
        if self._walker.game_over or self._walker.hull.position.x < 0:
            self.ending = "fell"
        elif terminated or truncated:
            self.ending = "finished" if terminated else "timed out"

    def pose(self) -> Pose:
        hull, legs = self._walker.hull, self._walker.legs
        outlines = [_outline(body) for body in (*legs, hull)]
        angles = [joint.angle for joint in self._walker.joints]
        # Gymnasium's own flags drop when a foot leaves one edge of the ground, even if it is on the next.
        feet_down = [any(edge.contact.touching for edge in shin.contacts) for shin in legs[1::2]]
        return Pose(hull.position.x, hull.position.y, outlines, angles, feet_down)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._env.close()
