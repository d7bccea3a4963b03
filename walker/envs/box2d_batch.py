"""Box2D walkers behind the fast simulator's interface, for training with `--sim box2d`."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from walker.envs.box2d_walker import Box2DWalker
from walker.physics.body import Body
from walker.physics.levels import terrain_of_row
from walker.physics.rules import RUNNING, TIMED_OUT, Rules, record_step
from walker.physics.state import ACTION_SIZE, BLOCK, EPISODE, OBSERVATION_SIZE, SURVEY, TRUE_OBSERVATION, ZONE, allocate
from walker.physics.survey import survey
from walker.physics.trail import Trail


class Box2DBatch:
    def __init__(
        self, seeds: Sequence[int], bodies: ArrayLike, terrain: ArrayLike, rules: Rules, trail: Trail | None = None
    ) -> None:
        self.count = len(seeds)
        self._envs = [Box2DWalker(terrain=trail) for _ in seeds]
        self._seeds = list(seeds)
        self._episode = np.zeros(self.count, [(name, np.float32) for name in EPISODE.names or ()])
        self._episode["status"] = TIMED_OUT
        self._episodes = SimpleNamespace(**{name: self._episode[name] for name in EPISODE.names or ()})
        self._rules = SimpleNamespace(**{name: [value] * self.count for name, value in rules._asdict().items()})
        self._spare: Any = None  # a block of the fast simulator, once this one surveys
        self.assign(bodies, terrain)

    def assign(self, bodies: ArrayLike, terrain: ArrayLike) -> None:
        self._bodies = np.broadcast_to(bodies, (self.count, np.shape(bodies)[-1])).tolist()
        self._terrain = np.broadcast_to(terrain, (self.count, np.shape(terrain)[-1])).tolist()

    def step(self, actions: np.ndarray, reports: np.ndarray) -> None:
        for lane, (env, action) in enumerate(zip(self._envs, actions, strict=True)):
            if self._episodes.status[lane] > RUNNING:
                self._seeds[lane] = int(np.random.default_rng(self._seeds[lane]).integers(2**32, 2**63))
                observation = self._restart(lane, self._bodies[lane], self._terrain[lane])
                reward = 0.0
                effort = 0.0
                fell = False
            else:
                spent = env.energy
                observation, reward, _, _, info = env.step(action)
                effort = env.energy - spent
                fell = info["fell"]
            assert env.hull is not None
            x = env.hull.position.x
            reports[lane, :OBSERVATION_SIZE] = observation
            reports[lane, TRUE_OBSERVATION:SURVEY] = env.true_observation
            reports[lane, ZONE] = env.zone()
            record_step(self._episodes, self._rules, reports.T, (x, reward, effort, fell), lane)
            if self._spare is not None:
                reports[lane, SURVEY:] = self._survey(lane)

    def start_surveying(self) -> None:
        self._spare = allocate(BLOCK, 1)[0]

    def _survey(self, lane: int) -> np.ndarray:
        """Return a walker's survey. The fast simulator's code finds it, from a copy of what it reads in lane 0."""
        env, block = self._envs[lane], self._spare
        assert env.hull is not None
        for index, segment in enumerate(env.legs):
            body = block.bodies[index]
            body.x[0], body.y[0] = segment.position
            body.angle[0] = segment.angle
            body.half_length[0] = max(y for _, y in segment.fixtures[0].shape.vertices)
        block.episode.waited[0] = self._episodes.waited[lane]
        block.rules.stagnation_window[0] = self._rules.stagnation_window[lane]
        parts = {name: getattr(block, name) for name in ("bodies", "episode", "rules", "survey")}
        survey(SimpleNamespace(ground=env.ground(), **parts), env.hull.position.x, env.hull.position.y, 0)
        return np.asarray(block.survey[:, 0])

    def _restart(self, lane: int, body_row: Sequence[float], terrain_row: Sequence[float]) -> np.ndarray:
        env = self._envs[lane]
        body = Body.from_row(body_row)
        env.setup = env.setup._replace(
            leg_scales=body.legs,
            physics=body.physics,
            disturbances=body.disturbances,
            dials=terrain_of_row(terrain_row),
        )
        return env.reset(seed=self._seeds[lane])[0]

    def snapshot(self) -> dict[str, Any]:
        """Return each episode's seed and actions. Box2D's state cannot be saved, so `restore` plays them again."""
        return {
            "episode": self._episode.view(np.float32).copy(),
            "seeds": list(self._seeds),
            "assigned": [self._bodies, self._terrain],
            "setups": [[np.asarray(env.setup.body).tolist(), np.asarray(env.dials).tolist()] for env in self._envs],
            "played": [np.array(env.actions, np.float32).reshape(-1, ACTION_SIZE) for env in self._envs],
        }

    def restore(self, snapshot: dict[str, Any]) -> bool:
        episodes = self._episode.view(np.float32)
        if "played" not in snapshot or snapshot["episode"].shape != episodes.shape:
            return False
        episodes[:] = snapshot["episode"]
        self._seeds = list(snapshot["seeds"])
        self.assign(*snapshot["assigned"])
        for lane, (setup, actions) in enumerate(zip(snapshot["setups"], snapshot["played"], strict=True)):
            self._restart(lane, *setup)
            for action in actions:
                self._envs[lane].step(action)
        return True
