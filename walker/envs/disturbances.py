"""Late actions, shoves and sensor noise on Box2D, and the space that noisy observations lie in."""

import copy
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from walker.envs.box2d import stock
from walker.physics.body import LARGEST_DISTURBANCES, PUSH_CHANCE, Disturbances
from walker.physics.state import NOISY_OBSERVATIONS

NOISY = list(NOISY_OBSERVATIONS)
NOISE_MARGIN = 10 * LARGEST_DISTURBANCES.sensor_noise  # the same for any noise, so that noisy envs can be batched


class EpisodeDisturbances:
    """The shoves, sensor noise and action delay of one Box2D episode.

    Their randomness is derived from the env's generator, but does not advance that generator.
    """

    def __init__(self, disturbances: Disturbances, generator: np.random.Generator) -> None:
        self._disturbances = disturbances
        if disturbances.push or disturbances.sensor_noise:
            seed = copy.deepcopy(generator).integers(2**63)
            self._pushes, self._noise = np.random.default_rng(seed).spawn(2)

    def arriving(self, actions: Sequence[np.ndarray]) -> np.ndarray:
        """Return the action that reaches the motors now, given all of the episode's actions so far."""
        delay = self._disturbances.action_delay
        return actions[-1 - delay] if len(actions) > delay else np.zeros_like(actions[-1])

    def push(self, hull: Any) -> None:
        """Now and then, change the hull's forward speed."""
        strongest = self._disturbances.push
        if strongest and self._pushes.random() < PUSH_CHANCE:
            forward, upward = hull.linearVelocity
            hull.linearVelocity = (forward + self._pushes.uniform(-strongest, strongest), upward)

    def sensed(self, observation: np.ndarray) -> np.ndarray:
        """Return an observation as the walker gets it."""
        if not self._disturbances.sensor_noise:
            return observation
        noisy = observation.copy()
        noisy[NOISY] += self._noise.normal(0, self._disturbances.sensor_noise, len(NOISY))
        return noisy


@cache
def _stock_space() -> Any:
    return stock.BipedalWalker().observation_space


def with_room_for_noise(space: Any) -> Any:
    """Return Gymnasium's observation space widened, as noise is never clipped. Any other space is left as it is."""
    if space != _stock_space():
        return space
    margin = np.zeros_like(space.low)
    margin[NOISY] = NOISE_MARGIN
    return Box(space.low - margin, space.high + margin)
