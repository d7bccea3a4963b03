"""The settings that say who walks where. Training, `eval` and `play` share them."""

from typing import Any

from walker.config.fields import Choice, Number, Settings, Several, option
from walker.envs.courses import COURSES, MAX_DIAL, choose_terrain
from walker.physics.body import (
    LARGEST_MULTIPLIER,
    LARGEST_SCALE,
    SMALLEST_MULTIPLIER,
    SMALLEST_SCALE,
    STOCK_LEGS,
    Body,
    Physics,
    leg_scales,
)
from walker.physics.terrain import Terrain

SCALE = Number(SMALLEST_SCALE, LARGEST_SCALE)
MULTIPLIER = Number(SMALLEST_MULTIPLIER, LARGEST_MULTIPLIER)
PHYSICS = "physics (each multiplies Gymnasium's constant)"
DIAL = Number(0, MAX_DIAL)
BODY, GROUND = "body", "terrain (each dial multiplies what Hardcore has)"
MAX_SEED = 2**32 - 1


class CourseSettings(Settings):
    scale_legs: float = option(1.0, SCALE, BODY, "multiplies the width and length of every leg segment")
    legs: tuple[float, ...] = option(
        STOCK_LEGS, Several(SCALE, 8, 8), BODY,
        "width, length of: first thigh, first shin, second thigh, second shin; times scale_legs",
    )  # fmt: skip
    torque: float = option(1.0, MULTIPLIER, PHYSICS, "the motors' strength, and so their cost")
    motor_speed: float = option(1.0, MULTIPLIER, PHYSICS, "the top speed of hips and knees")
    leg_density: float = option(1.0, MULTIPLIER, PHYSICS, "the legs' density")
    hull_density: float = option(1.0, MULTIPLIER, PHYSICS, "the hull's density")
    friction: float = option(1.0, MULTIPLIER, PHYSICS, "the ground's friction")
    gravity: float = option(1.0, MULTIPLIER, PHYSICS, "gravity")
    env: str = option("BipedalWalker-v3", Choice(*COURSES), GROUND, "the course")
    difficulty: float | None = option(None, DIAL, GROUND, "0 is grass and 1 is Hardcore; it sets the dials below")
    roughness: float | None = option(None, DIAL, GROUND, "how uneven the grass is")
    stump_height: float | None = option(None, DIAL, GROUND, "the height of stumps")
    pit_width: float | None = option(None, DIAL, GROUND, "the width of pits")
    stair_height: float | None = option(None, DIAL, GROUND, "the height of each stair")
    stair_count: float | None = option(None, DIAL, GROUND, "the stairs in a flight")
    stump_rate: float | None = option(None, DIAL, GROUND, "how often stumps come")
    pit_rate: float | None = option(None, DIAL, GROUND, "how often pits come")
    stair_rate: float | None = option(None, DIAL, GROUND, "how often stairs come")

    @property
    def leg_scales(self) -> tuple[float, ...]:
        return leg_scales(self.scale_legs, self.legs)

    @property
    def physics(self) -> Physics:
        return Physics(*(getattr(self, name) for name in Physics._fields))

    @property
    def walker_body(self) -> Body:
        """Not `body`, which is an option of `evolve`."""
        return Body(self.leg_scales, self.physics)

    @property
    def terrain(self) -> Terrain:
        dials = {name: getattr(self, name) for name in Terrain._fields if getattr(self, name) is not None}
        return choose_terrain(COURSES[self.env].hardcore, self.difficulty, dials)

    def check(self) -> None:
        leg_scales(self.scale_legs, self.legs)

    def env_keywords(self) -> dict[str, Any]:
        """For `gymnasium.make`."""
        terrain = self.terrain._asdict()
        return {"id": COURSES[self.env].env_id, "legs": self.leg_scales, "terrain": terrain}


def course_of(saved: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """A model's own body and course, less what `given` replaces. A new course drops the old dials."""
    kept = {name: value for name, value in saved.items() if name in CourseSettings.model_fields}
    if given.keys() & {"env", "difficulty"}:
        kept = {name: value for name, value in kept.items() if name not in ("difficulty", *Terrain._fields)}
    if "legs" in given:
        kept.pop("scale_legs", None)
    return kept | given
