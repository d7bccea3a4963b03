"""The memory of a block of walkers. Each plain field is a float32 for each lane."""

from typing import Any

import numpy as np

from walker.physics.body import BODY_WIDTH, LARGEST_DISTURBANCES
from walker.physics.lanes import LANES

CONTACT_SLOTS = 8  # for each leg segment; ground that it touches beyond these is passed over
POINTS = 200  # ground heights along the course
CELLS = 208  # the last obstacle may reach past the last height
RAYS = 10
TERRAIN_WIDTH = 9  # 8 numbers, and then their kind: see levels.ROW_KIND

# What one step reports of each walker: a row of REPORT_WIDTH numbers.
OBSERVATION_SIZE, ACTION_SIZE = 24, 4
REWARD, STATUS, EFFORT, POSITION, ZONE, EPISODE_RETURN, EPISODE_STEPS, EPISODE_EFFORT = range(24, 32)
TRUE_OBSERVATION = 32  # from this column on, the observation again without sensor noise, for rewards to read
SURVEY = TRUE_OBSERVATION + OBSERVATION_SIZE  # from this column on, what survey.py finds, if the simulator surveys
SURVEY_SIZE = 24
REPORT_WIDTH = SURVEY + SURVEY_SIZE
FOOT_FLAGS = (8, 13)
NOISY_OBSERVATIONS = tuple(index for index in range(OBSERVATION_SIZE) if index not in FOOT_FLAGS)
LONGEST_DELAY = LARGEST_DISTURBANCES.action_delay


def lane_record(names: str, **others: Any) -> np.dtype[np.void]:
    fields = [(name, np.float32, (LANES,)) for name in names.split()]
    return np.dtype(fields + [(name, *layout) for name, layout in others.items()], align=True)


# `anchor` is fixed to the ground and `local` to the leg. The `warm_start` impulses start the next step's solve.
POINT = lane_record("feature anchor_x anchor_y local_x local_y warm_start_normal warm_start_tangent")
# `face` is the normal, towards the leg: in the leg's frame if `on_leg`, else in the world's.
CONTACT = lane_record("piece on_leg face_x face_y paired", points=(POINT, (2,)))
FORMER_POINT = lane_record("feature normal_impulse tangent_impulse")
FORMER_CONTACT = lane_record("piece", points=(FORMER_POINT, (2,)))

# One point along one axis. `gain` turns a velocity into the impulse that stops it; `response` is the reverse.
ROW = lane_record("impulse gain_x gain_y gain_angular response_x response_y response_angular")
CONSTRAINT = lane_record("first_weight second_weight coupling", normal=(ROW, (2,)), tangent=(ROW, (2,)))

# Positions are those of the centre of mass; `from` is the pose at the start of the step. `pin` is the arm to the
# hips or to a segment's upper end, and `free` the velocity under gravity alone. Packing moves `x` and all after it.
BODY = lane_record(
    "half_width from_x from_y from_angle pin_x pin_y free_vx free_vy grounded may_strike "
    "x y angle vx vy angular_velocity inv_mass inv_inertia half_length friction contact_count",
    contacts=(CONTACT, (CONTACT_SLOTS,)),
)
JOINT = lane_record("anchor_x anchor_y pin_impulse_x pin_impulse_y motor_impulse limit_side limit_impulse")
_TABLE = (np.float32, (LANES, CELLS))
# A cell lists one box: `box` is the first cell of that one, or -1. No two boxes begin in the same cell, but one may end
# in the cell where the next begins, and is then not listed there. `overhang` is 1 on such ground, and else 0.
GROUND = lane_record(
    "has_boxes overhang",
    height=_TABLE, zone=_TABLE, box=_TABLE,
    box_left=_TABLE, box_right=_TABLE, box_bottom=_TABLE, box_top=_TABLE,
)  # fmt: skip
# A user's own ground, for all lanes of a block: see trail.py. `plain` marks the cells that training may vary, and
# `repeats` those that an episode goes round. A box is listed at its first cell, and measured from that cell's left end.
_TRAIL_TABLES = ("rise", "zone", "plain", "repeats", "box_left", "box_right", "box_bottom", "box_top")
TRAIL = np.dtype([(name, np.float32, (CELLS,)) for name in _TRAIL_TABLES], align=True)
RNG = np.dtype([("key", np.int64, (LANES, 2)), ("counter", np.int64, (LANES,))], align=True)
EPISODE = lane_record("status steps total effort last_x last_tilt milestone waited")
RULES = lane_record("max_steps stagnation_window stagnation_distance")

PHYSICS = lane_record("torque motor_speed gravity")  # the multipliers of the episode under way
# Its disturbances. `waiting` holds the actions that have not yet reached the motors.
DISTURBANCES = lane_record("push sensor_noise action_delay", waiting=(np.float32, (LANES, LONGEST_DELAY * ACTION_SIZE)))

# `body` and `terrain` take effect when a lane's next episode starts. `costly` and `moved_to` serve vector_step.py.
# `surveys` is 1 if each step is to fill `survey`, and else 0.
BLOCK = lane_record(
    "hull_gap costly moved_to surveys",
    bodies=(BODY, (5,)),  # the four leg segments, then the hull
    joints=(JOINT, (4,)),
    constraints=(CONSTRAINT, (4, CONTACT_SLOTS)),
    former=(FORMER_CONTACT, (CONTACT_SLOTS,)),
    episode=(EPISODE,),
    rules=(RULES,),
    physics=(PHYSICS,),
    disturbances=(DISTURBANCES,),
    action=(np.float32, (ACTION_SIZE, LANES)),
    report=(np.float32, (TRUE_OBSERVATION, LANES)),
    survey=(np.float32, (SURVEY_SIZE, LANES)),
    body=(np.float32, (LANES, BODY_WIDTH)),
    terrain=(np.float32, (LANES, TERRAIN_WIDTH)),
    rng=(RNG,),
    ground=(GROUND,),
    trail=(TRAIL,),
)
HULL = 4
CACHE_LINE = 64


def allocate(dtype: np.dtype[np.void], count: int) -> np.recarray[Any, Any]:
    """Return zeroed records on a cache line's boundary: a vector that straddles two loads at half speed."""
    raw = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + count * dtype.itemsize].view(dtype).view(np.recarray)
