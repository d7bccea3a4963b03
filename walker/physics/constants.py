"""The solver's settings. They are those of Box2D 2.3 under Gymnasium: agreement depends on each."""

import math

from walker.physics.lanes import f32

STEPS_PER_SECOND = 50
TIME_STEP = f32(1 / STEPS_PER_SECOND)
GRAVITY = f32(-10)
FRICTION = f32(math.sqrt(0.2 * 2.5))  # the geometric mean of a leg's and the ground's

VELOCITY_PASSES = 180
POSITION_PASSES = 60
IMPACT_POSITION_PASSES = 20

SLOP = f32(0.005)  # m of overlap or joint gap that is left alone, so that contacts persist
ANGULAR_SLOP = f32(math.radians(2))
SKIN = f32(0.02)  # m: shapes touch when their cores are this close
IMPACT_GAP = SLOP  # m between the cores at the time of impact
IMPACT_TOLERANCE = f32(0.25 * SLOP)

# The share of an overlap that one position pass removes, and the overlap at which passes stop.
BAUMGARTE, ALLOWED_OVERLAP = f32(0.2), f32(3 * SLOP)
IMPACT_BAUMGARTE, IMPACT_ALLOWED_OVERLAP = f32(0.75), f32(1.5 * SLOP)

MAX_LINEAR_CORRECTION = f32(0.2)  # m in one position pass
MAX_ANGULAR_CORRECTION = f32(math.radians(8))  # in one position pass
MAX_MOVE = f32(2)  # m in one step
MAX_TURN = f32(math.pi / 2)  # in one step
