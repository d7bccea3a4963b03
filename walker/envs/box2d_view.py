"""Gymnasium's picture, with a camera that also follows the walker up and down, as a level's ground needs."""

from types import SimpleNamespace
from typing import Any

from walker.envs.box2d import b2Transform, stock
from walker.support.rebinding import with_globals

LOWEST_HULL, HIGHEST_HULL = 5.0, 8.0  # m above the picture's bottom edge


def render_following(env: Any) -> Any:
    """Gymnasium's camera is fixed in height, so it is shown a raised copy. Moving the world would change the walk."""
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
    transform.position, transform.angle = position, body.angle
    fixture = SimpleNamespace(body=SimpleNamespace(transform=transform), shape=body.fixtures[0].shape)
    return SimpleNamespace(fixtures=[fixture], color1=body.color1, color2=body.color2)
