"""Numbers that the compiled kernels share with their torch counterparts."""

import math

OBSERVATION_CLIP = 10.0  # standard deviations
LEAST_VARIANCE = 1e-3  # so that an input which has hardly varied is not blown up when it does

# Places in an observation.
HULL_ANGLE = 0
FORWARD_SPEED = 2
HIPS = (4, 9)
KNEES = (6, 11)

# The height of the taller leg, as a share of its length.
CROUCHED = 0.8
UPRIGHT = 0.92
FULL_UPRIGHT_BONUS = 0.05  # from here a crouch earns no progress, and up to here it loses a share of it

# A leg counts as raised when the observations of its hip and of its knee are both past these.
RAISED_HIP = 0.8  # 46 degrees forward, where the limit is 63
RAISED_KNEE = 0.3  # within 40 degrees of straight

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
LARGEST_LOG_RATIO = 10.0  # keeps the gradient finite when other workers have moved the policy far

# Past these outputs the policy head saturates: tanh is flat, or the motors clip away most of the noise,
# so no reward can bring it back. The loss penalises the excess.
FURTHEST_MEAN = 2.5
FURTHEST_SPREAD = 0.5
SATURATION_COEF = 0.1

OPTIMISERS = ("Adam", "RMSprop", "SGD", "Muon")
ADAM, RMSPROP, SGD, MUON = range(len(OPTIMISERS))
MOMENTUM = 0.9  # Adam's beta 1
SQUARE_DECAY = 0.99  # Adam's beta 2, and RMSprop's alpha
EPSILON = 1e-6
# Muon (Jordan and others, 2024) orthogonalises each hidden matrix's momentum by Newton-Schulz steps: X becomes
# aX + b(XXᵀ)X + c(XXᵀ)²X, which takes every singular value to about 1.
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 5
SMALLEST_MUON_SIDE = 16  # heads and biases are narrower, and take Adam's step
MUON_STEP_SIZE = 0.3  # the root mean square of a matrix's step, in learning rates
PARTIAL_SUMS = 64  # of a gradient's norm: one running sum could not be a vector, as its order is fixed

# What a learner measures in each iteration.
MEASURES = ("policy_loss", "value_loss", "entropy", "clip_fraction", "kl", "explained_variance")
POLICY_LOSS, VALUE_LOSS, ENTROPY, CLIP_FRACTION, KL, EXPLAINED_VARIANCE = range(len(MEASURES))
