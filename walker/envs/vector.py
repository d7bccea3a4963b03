"""The fast simulator as a Gymnasium vector environment, under Gymnasium's rules exactly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.box2d.bipedal_walker import BipedalWalker
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from walker.envs.checks import (
    check_physics_keywords,
    checked_actions,
    checked_count,
    checked_dials,
    checked_numbers,
    checked_seed,
)
from walker.envs.constants import warn_of_edited_constants
from walker.envs.courses import COURSES, choose_ground, choose_legs, choose_physics
from walker.errors import InputError
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.body import STOCK_LEGS, Body
from walker.physics.levels import LEVEL_NAMES
from walker.physics.rules import FELL, FINISHED, RUNNING, Rules
from walker.support.machine import usable_cores

WALKERS_WORTH_A_THREAD = 128
MAX_ENVS, MAX_THREADS = 2**18, 1024
MAX_STEPS = 2**24  # a float32 counts no further


class WalkerVectorEnv(VectorEnv):
    """Each keyword for the body or the ground, and each `terrain` dial, takes one value or one for each env."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        hardcore: bool = False,
        scale_legs: ArrayLike = 1.0,
        legs: ArrayLike | None = None,
        difficulty: ArrayLike | None = None,
        terrain: Mapping[str, ArrayLike] | None = None,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        *,
        level: ArrayLike | None = None,
        level_space: bool = False,
        **physics: ArrayLike,
    ) -> None:
        check_physics_keywords(physics, WalkerVectorEnv)
        warn_of_edited_constants()
        if render_mode is not None:
            raise InputError("the fast simulator does not render; gym.make gives a Box2D env that does")
        self.num_envs = num_envs = checked_count("num_envs", num_envs, MAX_ENVS)
        course = next(course for course in COURSES.values() if course.hardcore == bool(hardcore))
        if max_episode_steps is None:
            max_episode_steps = course.max_steps
        self._rules = Rules(checked_count("max_episode_steps", max_episode_steps, MAX_STEPS))
        if threads is None:
            threads = max(1, min(usable_cores(), num_envs // WALKERS_WORTH_A_THREAD))
        self._threads = checked_count("threads", threads, MAX_THREADS)
        self.bodies = [
            Body(choose_legs(scale, scales), choose_physics(multipliers))
            for scale, scales, multipliers in zip(
                self._each("scale_legs", scale_legs),
                self._each("legs", STOCK_LEGS if legs is None else legs, len(STOCK_LEGS)),
                self._each_of(physics),
                strict=True,
            )
        ]
        self.terrains = [
            choose_ground(course.hardcore, own_difficulty, dials, level_space, own_level)
            for own_difficulty, dials, own_level in zip(
                [None] * num_envs if difficulty is None else self._each("difficulty", difficulty),
                self._each_of(checked_dials(terrain)),
                [None] * num_envs if level is None else self._each("level", level, len(LEVEL_NAMES)),
                strict=True,
            )
        ]
        self._batch: WalkerBatch | None = None
        self._reports = np.zeros((num_envs, state.REPORT_WIDTH), np.float32)

        single = BipedalWalker()
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)

    def _each(self, name: str, value: ArrayLike, *shape: int) -> list[Any]:
        full = (self.num_envs, *shape)
        return list(np.broadcast_to(checked_numbers(name, value, shape, full), full).tolist())

    def _each_of(self, values: Mapping[str, ArrayLike]) -> list[dict[str, Any]]:
        columns = {name: self._each(name, value) for name, value in values.items()}
        return [{name: column[lane] for name, column in columns.items()} for lane in range(self.num_envs)]

    def _seeds(self, seed: Any) -> list[int]:
        if seed is not None and np.ndim(seed) == 0:
            seed = range(checked_seed(seed), int(seed) + self.num_envs)
        given = [None] * self.num_envs if seed is None else list(seed)
        if len(given) != self.num_envs:
            raise InputError(f"seed takes one number, or one for each of {self.num_envs} envs, not {len(given)}")
        seeds = [None if each is None else checked_seed(each) for each in given]
        super().reset(seed=seeds[0])
        drawn = self.np_random.integers(2**63, size=self.num_envs).tolist()
        return [spare if each is None else each for each, spare in zip(seeds, drawn, strict=True)]

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """One seed gives env n the seed plus n."""
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: each env restarts by itself")
        warn_of_edited_constants()
        seeds = self._seeds(seed)
        self.close_extras()
        self._batch = WalkerBatch(seeds, self.bodies, self.terrains, self._rules, self._threads)
        return self.step(np.zeros((self.num_envs, state.ACTION_SIZE)))[0], {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._batch is None:
            raise ResetNeeded("call reset before step")
        actions = checked_actions(actions, (self.num_envs, state.ACTION_SIZE))
        if actions.dtype != np.float32:
            actions = actions.clip(-1, 1)  # the motors do so anyway, and a huge one would overflow float32
        reports = self._reports
        self._batch.step(np.ascontiguousarray(actions, np.float32), reports)
        status = reports[:, state.STATUS]
        terminated = (status == FELL) | (status == FINISHED)
        truncated = (status > RUNNING) & (reports[:, state.EPISODE_STEPS] >= self._rules.max_steps)
        observations = reports[:, : state.OBSERVATION_SIZE].copy()
        return observations, reports[:, state.REWARD].astype(np.float64), terminated, truncated, {}

    def close_extras(self, **kwargs: Any) -> None:
        if self._batch is not None:
            self._batch.close()
            self._batch = None
