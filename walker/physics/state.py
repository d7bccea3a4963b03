"""The memory of a block of walkers. Each plain field is a float32 for each lane."""

from typing import Any

import numpy as np

from walker.physics.body import BODY_WIDTH
from walker.physics.lanes import LANES

CONTACT_SLOTS = 8  # for each leg segment; ground that it touches beyond these is passed over
POINTS = 200  # ground heights along the course
CELLS = 208  # the last obstacle may reach past the last height
RAYS = 10
TERRAIN_WIDTH = 9  # 8 numbers, and then 0 if they are a Terrain's dials or 1 if they are a Level

# What one step reports of each walker: a row of REPORT_WIDTH numbers.
OBSERVATION_SIZE, ACTION_SIZE = 24, 4
REWARD, STATUS, EFFORT, POSITION, ZONE, EPISODE_RETURN, EPISODE_STEPS, EPISODE_EFFORT = range(24, 32)
REPORT_WIDTH = 32


def lane_record(names: str, **others: Any) -> np.dtype[np.void]:
    fields = [(name, np.float32, (LANES,)) for name in names.split()]
    return np.dtype(fields + [(name, *layout) for name, layout in others.items()], align=True)


# `anchor` is fixed to the ground and `local` to the leg. The `warm_start` impulses start the next step's solve.
POINT = lane_record(
    "feature anchor_x anchor_y local_x local_y warm_start_normal warm_start_tangent "
    "normal_impulse tangent_impulse normal_arm tangent_arm normal_mass tangent_mass"
)
# `face` is the normal, towards the leg: in the leg's frame if `on_leg`, else in the world's.
CONTACT = lane_record(
    "piece on_leg face_x face_y paired normal_x normal_y coupled coupling cross_mass own_mass",
    points=(POINT, (2,)),
)
FORMER_POINT = lane_record("feature normal_impulse tangent_impulse")
FORMER_CONTACT = lane_record("piece", points=(FORMER_POINT, (2,)))

# Positions are those of the centre of mass; `from` is the pose at the start of the step.
BODY = lane_record(
    "x y angle vx vy angular_velocity inv_mass inv_inertia half_width half_length "
    "from_x from_y from_angle grounded contact_count may_strike friction",
    contacts=(CONTACT, (CONTACT_SLOTS,)),
)
JOINT = lane_record(
    "anchor_x anchor_y parent_arm_x parent_arm_y child_arm_x child_arm_y "
    "pin_xx pin_xy pin_yy pin_impulse_x pin_impulse_y "
    "motor_speed motor_cap motor_mass motor_impulse "
    "limit_side limit_floor limit_ceiling limit_mass limit_drag_x limit_drag_y limit_impulse"
)
_TABLE = (np.float32, (LANES, CELLS))
# No two boxes share a cell. `box` is the first cell of the one over this cell, or -1.
GROUND = lane_record(
    "has_boxes",
    height=_TABLE, zone=_TABLE, box=_TABLE,
    box_left=_TABLE, box_right=_TABLE, box_bottom=_TABLE, box_top=_TABLE,
)  # fmt: skip
RNG = np.dtype([("key", np.int64, (LANES, 2)), ("counter", np.int64, (LANES,))], align=True)
EPISODE = lane_record("status steps total effort last_x last_tilt milestone waited")
RULES = lane_record("max_steps stagnation_window stagnation_distance")

PHYSICS = lane_record("torque motor_speed gravity")  # the multipliers of the episode under way

# `body` and `terrain` take effect when a lane's next episode starts.
BLOCK = lane_record(
    "hull_gap",
    bodies=(BODY, (5,)),  # the four leg segments, then the hull
    joints=(JOINT, (4,)),
    former=(FORMER_CONTACT, (CONTACT_SLOTS,)),
    episode=(EPISODE,),
    rules=(RULES,),
    physics=(PHYSICS,),
    action=(np.float32, (ACTION_SIZE, LANES)),
    report=(np.float32, (REPORT_WIDTH, LANES)),
    body=(np.float32, (LANES, BODY_WIDTH)),
    terrain=(np.float32, (LANES, TERRAIN_WIDTH)),
    rng=(RNG,),
    ground=(GROUND,),
)
HULL = 4
CACHE_LINE = 64


def allocate(dtype: np.dtype[np.void], count: int) -> np.recarray[Any, Any]:
    """Zeroed records on a cache line's boundary: a vector that straddles two loads at half speed."""
    raw = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + count * dtype.itemsize].view(dtype).view(np.recarray)
