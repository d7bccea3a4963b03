"""Box2D walkers behind the fast simulator's interface, for training with `--sim box2d`."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from walker.envs.box2d_walker import Box2DWalker
from walker.physics.rules import EFFORT_COST, RUNNING, TIMED_OUT, Rules, record_step
from walker.physics.state import ACTION_SIZE, EPISODE, OBSERVATION_SIZE, ZONE
from walker.physics.terrain import Terrain


class Box2DBatch:
    def __init__(self, seeds: Sequence[int], legs: ArrayLike, terrain: ArrayLike, rules: Rules) -> None:
        self.count = len(seeds)
        self._envs = [Box2DWalker() for _ in seeds]
        self._seeds = list(seeds)
        self._episode = np.zeros(self.count, [(name, np.float32) for name in EPISODE.names or ()])
        self._episode["status"] = TIMED_OUT
        self._books = SimpleNamespace(**{name: self._episode[name] for name in EPISODE.names or ()})
        self._rules = SimpleNamespace(**{name: [value] * self.count for name, value in rules._asdict().items()})
        # Box2D's state cannot be saved, but an episode can be played again from its seed.
        self._played: list[list[list[float]]] = [[] for _ in seeds]
        self.assign(legs, terrain)

    def assign(self, legs: ArrayLike, terrain: ArrayLike) -> None:
        self._legs = np.broadcast_to(legs, (self.count, np.shape(legs)[-1])).tolist()
        self._terrain = np.broadcast_to(terrain, (self.count, np.shape(terrain)[-1])).tolist()

    def step(self, actions: np.ndarray, reports: np.ndarray) -> None:
        for lane, (env, action) in enumerate(zip(self._envs, actions, strict=True)):
            if self._books.status[lane] > RUNNING:
                self._seeds[lane] = int(np.random.default_rng(self._seeds[lane]).integers(2**32, 2**63))
                observation = self._restart(lane, self._legs[lane], self._terrain[lane])
                reward = effort = 0.0
            else:
                observation, reward, *_ = env.step(action)
                effort = EFFORT_COST * np.minimum(np.abs(action), 1).sum()
                self._played[lane].append(action.tolist())
            assert env.hull is not None
            x = env.hull.position.x
            reports[lane, :OBSERVATION_SIZE], reports[lane, ZONE] = observation, env.zone()
            record_step(self._books, self._rules, reports.T, (x, reward, effort, env.game_over or x < 0), lane)

    def _restart(self, lane: int, legs: Sequence[float], dials: Sequence[float]) -> np.ndarray:
        env = self._envs[lane]
        env.leg_scales, env.dials, self._played[lane] = tuple(legs[:8]), Terrain(*dials), []
        return env.reset(seed=self._seeds[lane])[0]

    def snapshot(self) -> dict[str, Any]:
        return {
            "episode": self._episode.view(np.float32).copy(),
            "seeds": list(self._seeds),
            "assigned": [self._legs, self._terrain],
            "setups": [[list(env.leg_scales), list(env.dials)] for env in self._envs],
            "played": [np.array(actions, np.float32).reshape(-1, ACTION_SIZE) for actions in self._played],
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        books = self._episode.view(np.float32)
        if "played" not in snapshot or snapshot["episode"].shape != books.shape:
            return False
        books[:], self._seeds = snapshot["episode"], list(snapshot["seeds"])
        self.assign(*snapshot["assigned"])
        for lane, (setup, actions) in enumerate(zip(snapshot["setups"], snapshot["played"], strict=True)):
            self._restart(lane, *setup)
            for action in actions:
                self._envs[lane].step(action)
            self._played[lane] = actions.tolist()
        return True
