"""Numbers that the kernels share with their torch counterparts."""

import math

OBSERVATION_CLIP = 10.0  # standard deviations
LEAST_VARIANCE = 1e-3  # so that an input which has hardly varied is not blown up when it does
HULL_ANGLE, FORWARD_SPEED, HIPS, KNEES = 0, 2, (4, 9), (6, 11)  # which observations they are
CROUCHED, UPRIGHT = 0.8, 0.92  # the height of the taller leg, as a share of its length

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
LARGEST_LOG_RATIO = 10.0  # keeps the gradient finite when other workers have moved the policy far
# Past these the policy head saturates: tanh is flat, or the motors clip away most of the noise,
# so no reward can bring it back.
FURTHEST_MEAN, FURTHEST_SPREAD, SATURATION_COEF = 2.5, 0.5, 0.1

OPTIMISERS = ("Adam", "RMSprop", "SGD")
ADAM, RMSPROP, SGD = range(3)
MOMENTUM, SQUARE_DECAY, EPSILON = 0.9, 0.99, 1e-6
PARTIAL_SUMS = 64  # of a gradient's norm: one running sum could not be a vector, as its order is fixed

# What a learner measures in each iteration.
MEASURES = ("policy_loss", "value_loss", "entropy", "clip_fraction", "kl", "explained_variance")
POLICY_LOSS, VALUE_LOSS, ENTROPY, CLIP_FRACTION, KL, EXPLAINED_VARIANCE = range(len(MEASURES))
