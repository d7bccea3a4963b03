"""The fast simulator as a Gymnasium vector environment, under Gymnasium's rules exactly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.box2d.bipedal_walker import BipedalWalker
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from walker.envs.courses import COURSES, checked_actions, choose_legs, choose_terrain
from walker.errors import InputError
from walker.machine import usable_cores
from walker.physics import state
from walker.physics.batch import WalkerBatch
from walker.physics.body import STOCK_LEGS
from walker.physics.rules import FELL, FINISHED, RUNNING, Rules

WALKERS_WORTH_A_THREAD = 128
MAX_ENVS = 2**20


class WalkerVectorEnv(VectorEnv):
    """`scale_legs`, `legs`, `difficulty` and each `terrain` dial: one value, or one for each env."""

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
    ) -> None:
        if render_mode is not None:
            raise InputError("the fast simulator does not render; gym.make gives a Box2D env that does")
        if not 1 <= num_envs <= MAX_ENVS:
            raise InputError(f"num_envs must be from 1 to {MAX_ENVS}, not {num_envs}")
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, not {threads}")
        self.num_envs = num_envs
        bodies = zip(
            self._each("scale_legs", scale_legs),
            self._each("legs", STOCK_LEGS if legs is None else legs, len(STOCK_LEGS)),
            strict=True,
        )
        self._legs = [choose_legs(scale, scales) for scale, scales in bodies]
        dials = {name: self._each(name, value) for name, value in (terrain or {}).items()}
        self._terrain = [
            choose_terrain(hardcore, level, {name: values[lane] for name, values in dials.items()})
            for lane, level in enumerate(self._each("difficulty", hardcore if difficulty is None else difficulty))
        ]
        course = next(course for course in COURSES.values() if course.hardcore == hardcore)
        self._rules = Rules(max_episode_steps or course.max_steps)
        self._threads = threads or max(1, min(usable_cores(), num_envs // WALKERS_WORTH_A_THREAD))
        self._batch: WalkerBatch | None = None
        self._reports = np.zeros((num_envs, state.REPORT_WIDTH), np.float32)

        single = BipedalWalker()
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)

    def _each(self, name: str, value: ArrayLike, *shape: int) -> list[Any]:
        if np.shape(value) not in (shape, (self.num_envs, *shape)):
            wanted = f"{shape[0]} numbers" if shape else "a number"
            raise InputError(f"{name} takes {wanted}, or that for each env, not shape {np.shape(value)}")
        return list(np.broadcast_to(value, (self.num_envs, *shape)).tolist())

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """One seed gives env n the seed plus n."""
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: each env restarts by itself")
        if seed is None:
            seeds = self.np_random.integers(2**63, size=self.num_envs).tolist()
        else:
            first = seed if np.ndim(seed) else np.add(seed, np.arange(self.num_envs, dtype=object))
            seeds = [int(each) for each in self._each("seed", first)]
            super().reset(seed=seeds[0])
        self.close_extras()
        self._batch = WalkerBatch(seeds, self._legs, self._terrain, self._rules, self._threads)
        return self.step(np.zeros((self.num_envs, state.ACTION_SIZE)))[0], {}

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self._batch is None:
            raise ResetNeeded("call reset before step")
        actions = checked_actions(actions, (self.num_envs, state.ACTION_SIZE))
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
