"""Carries ground between a Box2D world and the fast simulator's tables."""

from itertools import pairwise
from typing import Any

import numpy as np
from Box2D import b2EdgeShape, b2PolygonShape
from gymnasium.envs.box2d.bipedal_walker import FRICTION, TERRAIN_STEP

from walker.physics import terrain
from walker.physics.rng import rng_key
from walker.physics.state import CELLS, GROUND, POINTS, RNG, allocate

GRASS_COLOURS, SOIL_COLOUR = ((76, 255, 76), (76, 204, 76)), (102, 153, 76)
BOX_COLOURS = ((255, 255, 255), (153, 153, 153))


def draw_ground(dials: terrain.Terrain, seed: int) -> Any:
    """A GROUND record whose lane 0 holds the course that the fast simulator lays for this seed."""
    ground, rng = allocate(GROUND, 1)[0], allocate(RNG, 1)[0]
    rng.key[0] = rng_key(seed)
    terrain.lay_ground(ground, rng, np.array(dials, np.float32), 0)
    return ground


def build_ground(env: Any, ground: Any) -> None:
    """Put lane 0's boxes and edges into the environment's world, where its renderer finds them."""

    def add(shape: Any, colours: tuple[Any, Any]) -> None:
        body = env.world.CreateStaticBody()
        body.CreateFixture(shape=shape, friction=FRICTION)
        body.color1, body.color2 = colours
        env.terrain.append(body)

    env.terrain, env.terrain_poly = [], []
    for cell in np.flatnonzero(ground.box[0] == np.arange(CELLS)).tolist():
        left, right, bottom, top = (
            float(ground[f"box_{side}"][0, cell]) for side in ("left", "right", "bottom", "top")
        )
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        add(b2PolygonShape(vertices=corners), BOX_COLOURS)
    env.terrain_x = [point * TERRAIN_STEP for point in range(POINTS)]
    env.terrain_y = ground.height[0, :POINTS].tolist()
    points = list(zip(env.terrain_x, env.terrain_y, strict=True))
    for cell, (start, end) in enumerate(pairwise(points)):
        add(b2EdgeShape(vertices=[start, end]), (GRASS_COLOURS[cell % 2],) * 2)
        env.terrain_poly.append(([start, end, (end[0], 0), (start[0], 0)], SOIL_COLOUR))


def read_ground(env: Any, ground: Any, lane: int = 0) -> None:
    """Copy ground that Gymnasium laid into a lane, telling the obstacles apart by their boxes."""
    terrain.clear_ground(ground, lane)
    ground.height[lane, :POINTS] = env.terrain_y
    shapes = [body.fixtures[0].shape for body in env.terrain[POINTS - 1 :]]
    pit_start = None
    for (left, bottom), (right, top) in sorted((min(shape.vertices), max(shape.vertices)) for shape in shapes):
        start, end = round(left / TERRAIN_STEP), round(right / TERRAIN_STEP)
        terrain.add_box(ground, lane, np.float32(start), end, bottom, top)
        if end - start == terrain.STAIR_CELLS:
            terrain.mark_zone(ground, lane, start, end, terrain.STAIRS)
        elif top - bottom < 3 * TERRAIN_STEP:
            terrain.mark_zone(ground, lane, start, end, terrain.STUMP)
        elif pit_start is None:
            pit_start = start
        else:
            terrain.mark_zone(ground, lane, pit_start, end + 1, terrain.PIT)
            pit_start = None
