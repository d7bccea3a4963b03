"""Curricula: the bodies and ground that workers train on, short of the ones asked for.

A level runs from 0, the easiest, to 1, the target. Rank 0 moves the levels; each worker reads them.
"""

from collections.abc import Mapping

import numpy as np

from walker.config.training import TrainConfig
from walker.physics import terrain

OBSTACLES = terrain.ZONES[1:]
LEVELS = ("legs", *OBSTACLES)

EASIER_SHARE = 0.25  # of the walkers keep to easier ground, so that it is not forgotten
TARGET_BY = 0.6  # of total_steps, however the walker is doing
FIRST_OBSTACLE_LEVEL, OBSTACLE_STRIDE, FEWEST_ATTEMPTS = 0.1, 0.02, 20
PASS_RATE_TO_RISE, PASS_RATE_TO_FALL = 0.8, 0.5
LEG_STRIDE, METRES_PER_FAILURE_TO_GROW = 0.05, 20.0
SIZE_DIALS = {"stump": terrain.STUMP_HEIGHT, "stairs": terrain.STAIR_HEIGHT, "pit": terrain.PIT_WIDTH}
GOLDEN_STEP = (5**0.5 - 1) / 2


class Curriculum:
    def __init__(self, config: TrainConfig, levels: np.ndarray) -> None:
        self._config, self._levels = config, levels
        self.grows_legs = config.curriculum in ("legs", "both")
        self.grows_terrain = config.curriculum in ("terrain", "both")
        self.at_frontier = round(config.num_envs * (1 - EASIER_SHARE))  # the first so many lanes

    def named_levels(self) -> dict[str, float]:
        grown = [*(["legs"] * self.grows_legs), *(OBSTACLES * self.grows_terrain)]
        return {f"{name}_level": float(self._levels[LEVELS.index(name)]) for name in grown}

    def advance(self, recent: Mapping[str, float], steps: int) -> None:
        """Move the levels by the tallies since the last call."""
        least = min(steps / (TARGET_BY * self._config.total_steps), 1.0)
        failures = recent["fell"] + recent["stagnated"]
        self._levels[0] += LEG_STRIDE * (recent["distance"] >= METRES_PER_FAILURE_TO_GROW * failures)
        for kind in OBSTACLES:
            passed, attempts = recent[f"{kind}_passed"], recent[f"{kind}_passed"] + recent[f"{kind}_failed"]
            if attempts >= FEWEST_ATTEMPTS:
                verdict = (passed > PASS_RATE_TO_RISE * attempts) - (passed < PASS_RATE_TO_FALL * attempts)
                self._levels[LEVELS.index(kind)] += OBSTACLE_STRIDE * verdict
        self._levels.clip(least, 1, out=self._levels)

    def lanes(self, iteration: int) -> tuple[np.ndarray, np.ndarray]:
        """The legs and the terrain dials of each lane's next episode."""
        config = self._config
        # Spread evenly over 0 to 1, and moving on with each iteration.
        spread = (np.arange(config.num_envs) / config.num_envs + GOLDEN_STEP * iteration) % 1
        legs = np.tile(config.leg_scales, (config.num_envs, 1))
        if config.scale_range is not None:
            low, high = config.scale_range
            legs = np.outer(low + spread * (high - low), config.legs)
        if self.grows_legs:
            legs **= self._levels[0]  # the stock body, all ones, is the easy one
        dials = np.tile(config.terrain, (config.num_envs, 1))
        if self.grows_terrain:
            ease = np.where(np.arange(config.num_envs) < self.at_frontier, 1.0, (7 * spread) % 1)
            for kind, dial in SIZE_DIALS.items():
                dials[:, dial] *= ease * max(self._levels[LEVELS.index(kind)], FIRST_OBSTACLE_LEVEL)
        return np.hstack([legs, np.tile(config.physics, (config.num_envs, 1))]), dials
