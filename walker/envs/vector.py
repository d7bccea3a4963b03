"""The fast simulator as a Gymnasium vector environment, under Gymnasium's rules exactly."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from walker.envs.box2d import stock
from walker.envs.checks import (
    check_physics_keywords,
    checked_actions,
    checked_autoreset_mode,
    checked_count,
    checked_dials,
    checked_mask,
    checked_numbers,
    checked_seed,
)
from walker.envs.constants import warn_of_edited_constants
from walker.envs.courses import COURSES, choose_ground, choose_legs, choose_physics, choose_trail
from walker.errors import InputError
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.body import STOCK_LEGS, Body
from walker.physics.levels import LEVEL_NAMES
from walker.physics.rules import ENDINGS, FELL, FINISHED, RUNNING, Rules
from walker.physics.terrain import START_X
from walker.support.machine import usable_cores

WALKERS_WORTH_A_THREAD = 128
MAX_ENVS, MAX_THREADS = 2**18, 1024
MAX_STEPS = 2**24  # a float32 counts no further
ENDING_OF_STATUS = np.array([ENDINGS.get(status, "") for status in range(max(ENDINGS) + 1)], object)


class WalkerVectorEnv(VectorEnv):
    """Many walkers. Each keyword for the body or the ground, and each dial, takes one value or one for each env.

    A `terrain` that is a file or an array of points is the ground of every env.

    `info` has each episode's `distance` and `energy` so far, and its `ending`, which is "" until it is over.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        hardcore: bool = False,
        scale_legs: ArrayLike = 1.0,
        legs: ArrayLike | None = None,
        difficulty: ArrayLike | None = None,
        terrain: Any = None,
        max_episode_steps: int | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        *,
        level: ArrayLike | None = None,
        level_space: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **physics: ArrayLike,
    ) -> None:
        check_physics_keywords(physics, WalkerVectorEnv)
        warn_of_edited_constants()
        if render_mode is not None:
            raise InputError("the fast simulator does not render; gym.make gives a Box2D env that does")
        self.num_envs = num_envs = checked_count("num_envs", num_envs, MAX_ENVS)
        self.autoreset_mode = checked_autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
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
        all_dials, self.trail = choose_trail(terrain)
        self.terrains = [
            choose_ground(course.hardcore, own_difficulty, dials, level_space, own_level, self.trail is not None)
            for own_difficulty, dials, own_level in zip(
                [None] * num_envs if difficulty is None else self._each("difficulty", difficulty),
                self._each_of(checked_dials(all_dials)),
                [None] * num_envs if level is None else self._each("level", level, len(LEVEL_NAMES)),
                strict=True,
            )
        ]
        self._batch: WalkerBatch | None = None
        self._reports = np.zeros((num_envs, state.REPORT_WIDTH), np.float32)

        single = stock.BipedalWalker()
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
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
        """Start new episodes: env n with the seed plus n. `options["reset_mask"]` resets only the envs it marks."""
        if options and "reset_mask" in options:
            mask = checked_mask(options["reset_mask"], self.num_envs)
            if self._batch is None:
                raise ResetNeeded("reset every env before resetting some with reset_mask")
            self._batch.restart(mask, self._reports, None if seed is None else list(compress(self._seeds(seed), mask)))
        else:
            warn_of_edited_constants()
            mask = np.ones(self.num_envs, bool)
            seeds = self._seeds(seed)
            self.close_extras()
            self._batch = WalkerBatch(
                seeds, self.bodies, np.array(self.terrains), self._rules, self._threads, self.trail
            )
            self._batch.step(np.zeros((self.num_envs, state.ACTION_SIZE), np.float32), self._reports)
        return self._observations(), self._info(mask)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._batch is None:
            raise ResetNeeded("call reset before step")
        reports = self._reports
        status = self._reports[:, state.STATUS]
        if self.autoreset_mode == AutoresetMode.DISABLED and (status > RUNNING).any():
            raise ResetNeeded("autoreset is disabled: first reset the envs that have ended, with reset_mask")
        actions = checked_actions(actions, (self.num_envs, state.ACTION_SIZE))
        if actions.dtype != np.float32:
            actions = actions.clip(-1, 1)  # the motors do so anyway, and a huge one would overflow float32
        self._batch.step(np.ascontiguousarray(actions, np.float32), reports)
        rewards = reports[:, state.REWARD].astype(np.float64)
        ended = status > RUNNING
        terminated = (status == FELL) | (status == FINISHED)
        truncated = ended & (reports[:, state.EPISODE_STEPS] >= self._rules.max_steps)
        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            final = self._final(ended)
            self._batch.restart(ended, reports)
        return self._observations(), rewards, terminated, truncated, self._info() | final

    def _observations(self) -> np.ndarray:
        return self._reports[:, : state.OBSERVATION_SIZE].copy()

    def _info(self, mask: np.ndarray | None = None) -> dict[str, Any]:
        """Return `info` in Gymnasium's form: `_name` marks the envs that have a `name`; the rest hold 0 or None."""
        reports = self._reports
        info = {
            "distance": reports[:, state.POSITION].astype(np.float64) - float(START_X),
            "energy": reports[:, state.EPISODE_EFFORT].astype(np.float64),
            "ending": ENDING_OF_STATUS[np.maximum(reports[:, state.STATUS], RUNNING).astype(np.intp)],
        }
        if mask is None:
            mask = np.ones(self.num_envs, bool)
        else:
            info["distance"][~mask] = 0
            info["energy"][~mask] = 0
            info["ending"][~mask] = None
        return info | {f"_{name}": mask.copy() for name in info}

    def _final(self, ended: np.ndarray) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for lane in np.flatnonzero(ended):
            observations[lane] = self._reports[lane, : state.OBSERVATION_SIZE].copy()
        final = {"final_obs": observations, "final_info": self._info(ended)}
        return final | {f"_{name}": ended.copy() for name in final}

    def close_extras(self, **kwargs: Any) -> None:
        if self._batch is not None:
            self._batch.close()
            self._batch = None
