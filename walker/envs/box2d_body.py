"""Builds a walker of any body in a Box2D world, in Gymnasium's order, on which the solver's results depend."""

from typing import Any

from walker.envs.box2d import b2FixtureDef, b2PolygonShape, b2RevoluteJointDef, stock
from walker.physics.body import HIP_DROP, JOINT_LIMITS, SPAWN_TILT, Body, segment_sizes, standing_height

WALKER_CATEGORY, GROUND_CATEGORY = 0x20, 0x01
HULL_COLOURS = ((127, 51, 229), (76, 76, 127))
LEG_COLOURS = (((178, 101, 152), (127, 76, 101)), ((128, 51, 102), (77, 26, 51)))


def build_walker(env: Any, body: Body) -> None:
    """Sets the environment's `hull`, `legs` and `joints`."""
    x = stock.TERRAIN_STEP * stock.TERRAIN_STARTPAD / 2
    y = stock.TERRAIN_HEIGHT + standing_height(body.legs)
    fixture = _fixture(stock.HULL_FD.shape, stock.HULL_FD, body.physics.hull_density)
    hull = env.hull = env.world.CreateDynamicBody(position=(x, y), fixtures=fixture)
    hull.color1, hull.color2 = HULL_COLOURS
    hull.ApplyForceToCenter((env.np_random.uniform(-stock.INITIAL_RANDOM, stock.INITIAL_RANDOM), 0), True)

    env.legs, env.joints = [], []
    sizes = segment_sizes(body.legs)
    for leg, tilt in enumerate((-SPAWN_TILT, SPAWN_TILT)):
        parent, anchor, top = hull, -HIP_DROP, y + HIP_DROP
        for index, template in ((2 * leg, stock.LEG_FD), (2 * leg + 1, stock.LOWER_FD)):
            width, length = sizes[index]
            fixture = _fixture(b2PolygonShape(box=(width / 2, length / 2)), template, body.physics.leg_density)
            segment = env.world.CreateDynamicBody(position=(x, top - length / 2), angle=tilt, fixtures=fixture)
            segment.color1, segment.color2 = LEG_COLOURS[leg]
            segment.ground_contact = False
            env.legs.append(segment)
            env.joints.append(env.world.CreateJoint(_joint(parent, segment, anchor, length / 2, JOINT_LIMITS[index])))
            parent, anchor, top = segment, -length / 2, top - length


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
