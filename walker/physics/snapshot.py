"""Walkers' state apart from blocks: an array for each field by name, with a row for each walker.

It holds only what one step hands to the next, so it suits any block size and any device.
"""

from functools import cache
from typing import Any

import numpy as np

from walker.physics.body import STOCK_PHYSICS
from walker.physics.constants import FRICTION
from walker.physics.lanes import LANES
from walker.physics.state import BLOCK, PHYSICS

Walkers = dict[str, np.ndarray]
_WHOLE = ("episode", "rules", "physics", "rng", "ground")


def _within(prefix: str, names: str) -> list[str]:
    return [prefix + name for name in names.split()]


# Saved trainings hold these names.
FIELDS = (
    *_within("", "hull_gap body terrain"),
    *_within("bodies.", "x y angle vx vy angular_velocity grounded contact_count"),
    *_within("bodies.", "inv_mass inv_inertia half_width half_length friction"),
    *_within("bodies.contacts.", "piece paired"),
    *_within("bodies.contacts.points.", "feature warm_start_normal warm_start_tangent"),
    *_within("joints.", "anchor_x anchor_y pin_impulse_x pin_impulse_y motor_impulse limit_side limit_impulse"),
    *(f"{part}.{name}" for part in _WHOLE for name in BLOCK[part].names or ()),
)


def by_lane(blocks: np.ndarray, name: str) -> np.ndarray:
    """A view of a field as [block, lane, …]."""
    field = blocks.view(np.ndarray)
    for part in name.split("."):
        lane_axis, field = field.ndim, field[part]
    return np.moveaxis(field, lane_axis, 1)


def _rows(blocks: np.ndarray, name: str, count: int) -> np.ndarray:
    field = by_lane(blocks, name).copy()
    return field.reshape(-1, *field.shape[2:])[:count]


def take_snapshot(blocks: np.ndarray, count: int) -> dict[str, Any]:
    return {"walkers": {name: _rows(blocks, name, count) for name in FIELDS}}


def restore_snapshot(blocks: np.ndarray, count: int, snapshot: dict[str, Any]) -> bool:
    """False, and nothing changes, if the snapshot is of another simulator or size."""
    walkers = _from_format_1(snapshot["blocks"], count) if "blocks" in snapshot else snapshot.get("walkers", {})
    fields = {name: by_lane(blocks, name) for name in FIELDS}
    if any(np.shape(walkers.get(name, ())) != (count, *field.shape[2:]) for name, field in fields.items()):
        return False
    for name, field in fields.items():
        field[...] = np.resize(walkers[name], field.shape)
    return True


@cache
def lane_words() -> np.ndarray:
    """[lane, n]: where a walker's state lies among its block's 4-byte words. It moves a few walkers quickly."""
    numbered = np.arange(BLOCK.itemsize // 4, dtype=np.int32).view(BLOCK)
    fields = (_rows(numbered, name, LANES).reshape(LANES, -1).view(np.int32) for name in FIELDS)
    return np.concatenate(list(fields), axis=1, dtype=np.intp)


def _record_1(names: str, **others: Any) -> np.dtype[np.void]:
    fields = [(name, np.float32, (32,)) for name in names.split()]
    return np.dtype(fields + [(name, *layout) for name, layout in others.items()])


def _block_1() -> np.dtype[np.void]:
    """Format 1 saved the bytes of blocks of 32 lanes. This is their layout, under today's names."""

    def scratch(count: int) -> tuple[Any, ...]:
        return np.float32, (count, 32)

    def table(width: int) -> tuple[Any, ...]:
        return np.float32, (32, width)

    point = _record_1("feature anchor_x anchor_y local_x local_y warm_start_normal warm_start_tangent", _=scratch(6))
    contact = _record_1("piece on_leg face_x face_y paired", _=scratch(6), points=(point, (2,)))
    body = _record_1(
        "x y angle vx vy angular_velocity inv_mass inv_inertia half_width half_length "
        "from_x from_y from_angle grounded contact_count may_strike",
        contacts=(contact, (8,)),
    )
    joint = _record_1(
        "anchor_x anchor_y parent_arm_x parent_arm_y child_arm_x child_arm_y pin_xx pin_xy pin_yy "
        "pin_impulse_x pin_impulse_y motor_speed motor_cap motor_mass motor_impulse "
        "limit_side limit_floor limit_ceiling limit_mass limit_drag_x limit_drag_y limit_impulse"
    )
    tables = dict.fromkeys(["height", "zone", "box", "box_left", "box_right", "box_bottom", "box_top"], table(208))
    return _record_1(
        "hull_gap",
        bodies=(body, (5,)),
        joints=(joint, (4,)),
        former=scratch(56),
        episode=(_record_1("status steps total effort last_x last_tilt milestone waited"),),
        rules=(_record_1("max_steps stagnation_window stagnation_distance"),),
        action=scratch(4),
        report=scratch(32),
        body=table(8),
        terrain=table(8),
        rng=([("key", np.int64, (32, 2)), ("counter", np.int64, (32,))],),
        ground=(_record_1("has_boxes", **tables),),
    )


def _from_format_1(raw: np.ndarray, count: int) -> Walkers:
    """It knew only stock physics, and no levels."""
    layout = _block_1()
    if len(raw) != -(-count // 32) * layout.itemsize:
        return {}
    added = {f"physics.{name}": np.ones(count) for name in PHYSICS.names or ()}
    added["bodies.friction"] = np.full((count, 5), FRICTION)
    walkers = {name: _rows(np.asarray(raw).view(layout), name, count) for name in FIELDS if name not in added}
    added["body"] = np.hstack([walkers["body"], np.tile(STOCK_PHYSICS, (count, 1))])
    added["terrain"] = np.hstack([walkers["terrain"], np.zeros((count, 1))])
    return walkers | added
