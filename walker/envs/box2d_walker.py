"""The env that gives every score: Gymnasium's own walker and `step`, with a body and ground that can vary."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import EzPickle

from walker.envs.box2d import (
    b2Body,
    b2FixtureDef,
    b2PolygonShape,
    b2RayCastCallback,
    b2RevoluteJointDef,
    b2Transform,
    b2World,
    stock,
)
from walker.envs.box2d_ground import build_ground, draw_ground, read_ground
from walker.envs.checks import check_other_keywords, checked_actions, checked_seed
from walker.envs.constants import warn_of_edited_constants
from walker.envs.disturbances import EpisodeDisturbances, with_room_for_noise
from walker.envs.setups import Setup, check_settings, is_misspelt_setting, with_settings
from walker.physics.body import HIP_DROP, JOINT_LIMITS, SPAWN_TILT, Body, segment_sizes, standing_height
from walker.physics.constants import GRAVITY
from walker.physics.levels import AnyLevel, Level, TerrainSpec
from walker.physics.rules import EFFORT_COST
from walker.physics.state import ACTION_SIZE, CELLS, GROUND, RAYS, allocate
from walker.physics.terrain import GRASS_COURSE, HARDCORE_COURSE, START_X, Terrain
from walker.support.overrides import with_globals

WALKER_CATEGORY, GROUND_CATEGORY = 0x20, 0x01
HULL_COLOURS = ((127, 51, 229), (76, 76, 127))
LEG_COLOURS = (((178, 101, 152), (127, 76, 101)), ((128, 51, 102), (77, 26, 51)))
LOWEST_HULL, HIGHEST_HULL = 5.0, 8.0  # m above the picture's bottom edge
COPIED = ("setup", "_np_random", "_np_random_seed", "action_space", "observation_space", "spec", "render_mode")
FIXED = ("max_episode_steps", "trail")  # setting these raises: the first is a wrapper's, and `terrain` sets the second
BODY_LISTS = ("legs", "terrain")  # two settings, under whose names Gymnasium's code also keeps its Box2D bodies


def build_walker(env: Any, body: Body) -> None:
    """Make the env's `hull`, `legs` and `joints`, in Gymnasium's order, on which the solver's results depend."""
    x = stock.TERRAIN_STEP * stock.TERRAIN_STARTPAD / 2
    y = stock.TERRAIN_HEIGHT + standing_height(body.legs)
    fixture = _fixture(stock.HULL_FD.shape, stock.HULL_FD, body.physics.hull_density)
    hull = env.hull = env.world.CreateDynamicBody(position=(x, y), fixtures=fixture)
    hull.color1, hull.color2 = HULL_COLOURS
    hull.ApplyForceToCenter((env.np_random.uniform(-stock.INITIAL_RANDOM, stock.INITIAL_RANDOM), 0), True)

    env.legs = []
    env.joints = []
    sizes = segment_sizes(body.legs)
    for leg, tilt in enumerate((-SPAWN_TILT, SPAWN_TILT)):
        parent = hull
        anchor = -HIP_DROP
        top = y + HIP_DROP
        for index, template in ((2 * leg, stock.LEG_FD), (2 * leg + 1, stock.LOWER_FD)):
            width, length = sizes[index]
            fixture = _fixture(b2PolygonShape(box=(width / 2, length / 2)), template, body.physics.leg_density)
            segment = env.world.CreateDynamicBody(position=(x, top - length / 2), angle=tilt, fixtures=fixture)
            segment.color1, segment.color2 = LEG_COLOURS[leg]
            segment.ground_contact = False
            env.legs.append(segment)
            env.joints.append(env.world.CreateJoint(_joint(parent, segment, anchor, length / 2, JOINT_LIMITS[index])))
            parent = segment
            anchor = -length / 2
            top = top - length


def _fixture(shape: Any, template: Any, density_scale: float) -> Any:
    return b2FixtureDef(
        shape=shape, density=template.density * density_scale, friction=template.friction,
        restitution=template.restitution, categoryBits=WALKER_CATEGORY, maskBits=GROUND_CATEGORY,
    )  # fmt: skip


def _joint(parent: Any, child: Any, parent_y: float, child_y: float, limits: tuple[float, float]) -> Any:
    return b2RevoluteJointDef(
        bodyA=parent, localAnchorA=(0, parent_y), bodyB=child, localAnchorB=(0, child_y),
        enableMotor=True, enableLimit=True, lowerAngle=limits[0], upperAngle=limits[1],
    )  # fmt: skip


def render_following(env: Any) -> Any:
    """Render with a camera that follows the walker up and down.

    Gymnasium's camera has a fixed height, so it is shown a copy of the world that has been moved vertically.
    """
    y = env.hull.position.y
    lift = min(max(y, LOWEST_HULL), HIGHEST_HULL) - y

    def raised(point: Any) -> tuple[float, float]:
        return point[0], point[1] + lift

    real = {name: getattr(env, name) for name in ("terrain_poly", "lidar", "drawlist")}
    env.terrain_poly = [
        ([raised(start), raised(end), *((x, min(0, start[1] + lift, end[1] + lift)) for x, _ in base)], colour)
        for (start, end, *base), colour in env.terrain_poly
    ]
    env.lidar = [SimpleNamespace(p1=raised(ray.p1), p2=raised(ray.p2)) for ray in env.lidar]
    env.drawlist = [_stand_in(body, raised(body.position)) for body in env.drawlist]
    try:
        return with_globals(stock.BipedalWalker.render, TERRAIN_HEIGHT=stock.TERRAIN_HEIGHT + lift)(env)
    finally:
        vars(env).update(real)


def _stand_in(body: Any, position: tuple[float, float]) -> SimpleNamespace:
    transform = b2Transform()
    transform.position = position
    transform.angle = body.angle
    fixture = SimpleNamespace(body=SimpleNamespace(transform=transform), shape=body.fixtures[0].shape)
    return SimpleNamespace(fixtures=[fixture], color1=body.color1, color2=body.color2)


class NearestGround(b2RayCastCallback):  # type: ignore[misc]
    def ReportFixture(self, fixture: Any, point: Any, normal: Any, fraction: float) -> float:
        if fixture.density:  # only the walker has any, and it is quicker to read than the category
            return -1  # Box2D passes through this one
        self.p2, self.fraction = point, fraction
        return fraction  # and goes on looking only for nearer ones


@with_settings(*FIXED)
class Box2DWalker(stock.BipedalWalker):
    """One walker on Box2D. A change to its body, physics, disturbances or ground takes effect at the next reset.

    `info` has the episode's `distance` and `energy` so far, and whether the walker `fell` or `finished`.
    Time limits are a wrapper's, so an episode that is over with neither has timed out.
    `true_observation` is the latest observation without its sensor noise.
    """

    def __init__(
        self,
        render_mode: str | None = None,
        hardcore: bool = False,
        scale_legs: float = 1.0,
        legs: Sequence[float] | None = None,
        difficulty: float | None = None,
        terrain: Any = None,
        *,
        level: Sequence[float] | None = None,
        level_space: bool = False,
        stump_tracks: bool = False,
        track_height: float | None = None,
        track_spacing: float | None = None,
        **others: float,
    ) -> None:
        check_other_keywords(others, Box2DWalker)
        warn_of_edited_constants()
        self.setup = Setup()
        super().__init__(render_mode, hardcore)
        body = {"scale_legs": scale_legs, "legs": legs, **others}
        ground = {"difficulty": difficulty, "terrain": terrain, "level": level, "level_space": level_space}
        ground |= {"stump_tracks": stump_tracks, "track_height": track_height, "track_spacing": track_spacing}
        self.setup = self.setup.changed(body | ground)
        self._fit_observation_space()
        self.lidar = [NearestGround() for _ in range(RAYS)]
        self.actions: list[np.ndarray] = []  # of this episode
        self.energy = 0.0
        self._ground: Any = None

    @property
    def dials(self) -> TerrainSpec:
        """The ground that the settings come to."""
        return self.setup.dials

    def get_attr(self, name: str) -> Any:
        """Return a setting. For `legs` and `terrain`, return the Box2D bodies, as Gymnasium's env does."""
        return vars(self).get(name, []) if name in BODY_LISTS else self.setup.read(name)

    def set_attr(self, name: str, value: Any) -> None:
        """Change a setting, from the next reset on."""
        if name in BODY_LISTS and isinstance(value, list) and all(isinstance(each, b2Body) for each in value):
            vars(self)[name] = value
        else:
            self.setup = self.setup.changed({name: value})

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute. Gymnasium's wrappers keep one that no env has, so a misspelt setting is refused here."""
        if name in FIXED or (not hasattr(self, name) and is_misspelt_setting(name)):
            check_settings([name])
        return super().set_wrapper_attr(name, value, force=force)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode. `options` are settings, which hold for this episode and those after it."""
        seed = None if seed is None else checked_seed(seed)
        self.setup = self.setup.changed(options or {})
        gymnasium.Env.reset(self, seed=seed)
        warn_of_edited_constants()
        self._start = self.setup, self.np_random.bit_generator.state
        self._fit_observation_space()
        self._disturbances = EpisodeDisturbances(self.setup.disturbances, self.np_random)
        self._new_world()
        self._lay_ground()
        self._generate_clouds()  # type: ignore[no-untyped-call]
        build_walker(self, self.setup.body)
        self.drawlist = [*self.terrain, *self.legs, self.hull]
        self.actions = []
        self.energy = 0.0
        self.true_observation = self._stock_step(self, np.zeros(ACTION_SIZE, int))[0]
        return self._disturbances.sensed(self.true_observation), self._info(False)

    def step(self, action: np.ndarray) -> Any:
        if self.hull is None:
            raise ResetNeeded(
                "call reset before step. A copy of an env whose Box2D world was changed by hand also needs a reset"
            )
        action = checked_actions(action, (ACTION_SIZE,))
        self.actions.append(action.copy())
        action = self._disturbances.arriving(self.actions)
        self._disturbances.push(self.hull)
        self.energy += self._effort_cost * sum(min(abs(each), 1.0) for each in action.tolist())
        self.true_observation, reward, terminated, truncated, _ = self._stock_step(self, action)
        observation = self._disturbances.sensed(self.true_observation)
        return observation, float(reward), terminated, truncated, self._info(terminated)

    def render(self) -> Any:
        if self.hull is None or isinstance(self._start[0].dials, Terrain):
            return super().render()  # type: ignore[no-untyped-call]
        return render_following(self)

    def ground(self) -> Any:
        """Return this episode's ground as the fast simulator would hold it: lane 0 of a GROUND record."""
        if self._ground is None:
            self._ground = allocate(GROUND, 1)[0]
            read_ground(self, self._ground)
        return self._ground

    def zone(self) -> float:
        """Return the zone that the hull is in: an index into `terrain.ZONES`, plus `terrain.JUST_AFTER` once past."""
        assert self.hull is not None
        cell = int(self.hull.position.x / stock.TERRAIN_STEP)
        return float(self.ground()["zone"][0, min(max(cell, 0), CELLS - 1)])

    def _info(self, terminated: bool) -> dict[str, Any]:
        assert self.hull is not None
        x = self.hull.position.x
        fell = terminated and (self.game_over or x < 0)
        finished = terminated and not fell
        return {"distance": x - float(START_X), "energy": self.energy, "fell": fell, "finished": finished}

    def _fit_observation_space(self) -> None:
        if self.setup.disturbances.sensor_noise:
            self.observation_space = with_room_for_noise(self.observation_space)

    def _new_world(self) -> None:
        """Make a new Box2D world.

        A used world orders its contacts by its history, so the same seed would not always give the same episode.
        """
        self._destroy()  # type: ignore[no-untyped-call]
        physics = self.setup.physics
        self._contact_detector = stock.ContactDetector(self)
        self.world = b2World((0, float(GRAVITY) * physics.gravity), contactListener=self._contact_detector)
        self.game_over = False
        self.prev_shaping = None
        self.scroll = 0.0
        self.lidar_render = 0
        self.fd_edge.friction = self.fd_polygon.friction = stock.FRICTION * physics.friction
        self._effort_cost = float(EFFORT_COST) * physics.torque
        self._stock_step = with_globals(
            stock.BipedalWalker.step,
            MOTORS_TORQUE=stock.MOTORS_TORQUE * physics.torque,
            SPEED_HIP=stock.SPEED_HIP * physics.motor_speed,
            SPEED_KNEE=stock.SPEED_KNEE * physics.motor_speed,
        )

    def _lay_ground(self) -> None:
        if self.dials in (GRASS_COURSE, HARDCORE_COURSE):
            self._ground = None
            self._generate_terrain(self.dials == HARDCORE_COURSE)  # type: ignore[no-untyped-call]
        else:
            self._ground = draw_ground(self.dials, int(self.np_random.integers(2**63)), self.setup.trail)
            build_ground(self, self._ground, is_level=isinstance(self.dials, Level | AnyLevel))

    def _motion(self) -> list[tuple[float, ...]]:
        bodies: list[Any] = [self.hull, *self.legs]
        return [(*body.position, body.angle, *body.linearVelocity, body.angularVelocity) for body in bodies]

    def __getstate__(self) -> dict[str, Any]:
        """Save the episode's start and actions. Box2D's world cannot be copied, but it can be played again."""
        state = EzPickle.__getstate__(self) | {"copied": {name: getattr(self, name) for name in COPIED}}
        if self.hull is not None:
            state["episode"] = (*self._start, self.actions, self._motion())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, *state["_ezpickle_args"], **state["_ezpickle_kwargs"])
        if "episode" in state:
            setup, generator_state, actions, motion = state["episode"]
            vars(self).update(setup=setup, render_mode=None)
            self.np_random = np.random.Generator(type(state["copied"]["_np_random"].bit_generator)(0))
            self.np_random.bit_generator.state = generator_state
            Box2DWalker.reset(self)
            for action in actions:
                Box2DWalker.step(self, action)
            if self._motion() != motion:
                self._destroy()  # type: ignore[no-untyped-call]
        vars(self).update(state.get("copied", {}))
