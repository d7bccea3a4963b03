"""The judge: Gymnasium's own walker and its own `step`, with legs and ground that can vary."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from Box2D import b2FixtureDef, b2PolygonShape, b2RayCastCallback, b2RevoluteJointDef, b2World
from gymnasium.envs.box2d import bipedal_walker as stock
from gymnasium.utils import EzPickle

from walker.envs.box2d_ground import build_ground, draw_ground, read_ground
from walker.envs.checks import checked_actions, checked_seed
from walker.envs.courses import choose_legs, choose_terrain
from walker.physics import body as anatomy
from walker.physics.state import ACTION_SIZE, CELLS, GROUND, RAYS, allocate
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE

WALKER_CATEGORY, GROUND_CATEGORY = 0x20, 0x01
HULL_COLOURS = ((127, 51, 229), (76, 76, 127))
LEG_COLOURS = (((178, 101, 152), (127, 76, 101)), ((128, 51, 102), (77, 26, 51)))


class NearestGround(b2RayCastCallback):  # type: ignore[misc]
    def ReportFixture(self, fixture: Any, point: Any, normal: Any, fraction: float) -> float:
        if not fixture.filterData.categoryBits & GROUND_CATEGORY:
            return -1  # Box2D passes through this one
        self.p2, self.fraction = point, fraction
        return fraction  # and goes on looking only for nearer ones


class Box2DWalker(stock.BipedalWalker):
    """`leg_scales` and `dials` may be changed; they take effect at the next reset."""

    def __init__(
        self,
        render_mode: str | None = None,
        hardcore: bool = False,
        scale_legs: float = 1.0,
        legs: Sequence[float] | None = None,
        difficulty: float | None = None,
        terrain: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(render_mode, hardcore)
        EzPickle.__init__(self, render_mode, hardcore, scale_legs, legs, difficulty, terrain)
        self.leg_scales = choose_legs(scale_legs, legs)
        self.dials = choose_terrain(hardcore, difficulty, terrain)
        self.lidar = [NearestGround() for _ in range(RAYS)]
        self._ground: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        gymnasium.Env.reset(self, seed=None if seed is None else checked_seed(seed))
        # A used world orders its contacts by its history, so one seed would give many episodes.
        self._destroy()  # type: ignore[no-untyped-call]
        # Made here, as unpickling copies what __init__ made over to another object.
        self._contact_detector = stock.ContactDetector(self)
        self.world = b2World(contactListener=self._contact_detector)
        self.game_over, self.prev_shaping, self.scroll, self.lidar_render = False, None, 0.0, 0
        self._lay_ground()
        self._generate_clouds()  # type: ignore[no-untyped-call]
        self._build_walker()
        self.drawlist = [*self.terrain, *self.legs, self.hull]
        return super().step(np.zeros(ACTION_SIZE, int))[0], {}

    def step(self, action: np.ndarray) -> Any:
        return super().step(checked_actions(action, (ACTION_SIZE,)))

    def ground(self) -> Any:
        """This episode's ground as the fast simulator would hold it: lane 0 of a GROUND record."""
        if self._ground is None:
            self._ground = allocate(GROUND, 1)[0]
            read_ground(self, self._ground)
        return self._ground

    def zone(self) -> int:
        """The kind of obstacle that the hull is at, as an index into `terrain.ZONES`."""
        assert self.hull is not None
        cell = int(self.hull.position.x / stock.TERRAIN_STEP)
        return int(self.ground()["zone"][0, min(max(cell, 0), CELLS - 1)])

    def _lay_ground(self) -> None:
        if self.dials in (GRASS_COURSE, HARDCORE_COURSE):
            self._ground = None
            self._generate_terrain(self.dials == HARDCORE_COURSE)  # type: ignore[no-untyped-call]
        else:
            self._ground = draw_ground(self.dials, int(self.np_random.integers(2**63)))
            build_ground(self, self._ground)

    def _build_walker(self) -> None:
        x = stock.TERRAIN_STEP * stock.TERRAIN_STARTPAD / 2
        y = stock.TERRAIN_HEIGHT + anatomy.standing_height(self.leg_scales)
        hull = self.hull = self.world.CreateDynamicBody(position=(x, y), fixtures=stock.HULL_FD)
        hull.color1, hull.color2 = HULL_COLOURS
        shove = self.np_random.uniform(-stock.INITIAL_RANDOM, stock.INITIAL_RANDOM)
        hull.ApplyForceToCenter((shove, 0), True)

        self.legs, self.joints = [], []
        sizes = anatomy.segment_sizes(self.leg_scales)
        for leg, tilt in enumerate((-anatomy.SPAWN_TILT, anatomy.SPAWN_TILT)):
            parent, anchor, top = hull, -anatomy.HIP_DROP, y + anatomy.HIP_DROP
            for index in (2 * leg, 2 * leg + 1):
                width, length = sizes[index]
                segment = self._add_segment((x, top - length / 2), tilt, width, length)
                segment.color1, segment.color2 = LEG_COLOURS[leg]
                self._add_joint(parent, segment, anchor, length / 2, anatomy.JOINT_LIMITS[index])
                parent, anchor, top = segment, -length / 2, top - length

    def _add_segment(self, centre: tuple[float, float], angle: float, width: float, length: float) -> Any:
        fixture = b2FixtureDef(
            shape=b2PolygonShape(box=(width / 2, length / 2)),
            density=1.0,
            categoryBits=WALKER_CATEGORY,
            maskBits=GROUND_CATEGORY,
        )
        segment = self.world.CreateDynamicBody(position=centre, angle=angle, fixtures=fixture)
        segment.ground_contact = False
        self.legs.append(segment)
        return segment

    def _add_joint(self, parent: Any, child: Any, parent_y: float, child_y: float, limits: tuple[float, float]) -> None:
        definition = b2RevoluteJointDef(
            bodyA=parent, localAnchorA=(0, parent_y), bodyB=child, localAnchorB=(0, child_y),
            enableMotor=True, enableLimit=True, lowerAngle=limits[0], upperAngle=limits[1],
        )  # fmt: skip
        self.joints.append(self.world.CreateJoint(definition))
