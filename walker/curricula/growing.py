"""The curricula that start easy, and grow towards the body and ground that were asked for."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Task, Uniform
from walker.evaluation.breakdown import RATE_DIALS
from walker.physics.body import Body
from walker.physics.terrain import Terrain

LEGS_RAMP = 0.6  # of total_steps: legs that lag behind would leave the target body untrained
LEGS_STRIDE = 0.1  # for an episode of every walker
COVERED_TO_GROW = 0.25  # of the course

SIZE_DIALS = {"stump": "stump_height", "stairs": "stair_height", "pit": "pit_width"}
FIRST_LEVEL = 0.3
PASS_RATE = 0.6  # at which a level holds still
STRIDE = 0.25  # for one attempt by every walker
SHARE_BY_FAILURE = 0.7  # of the obstacles; the rest keep the course's mix, so that no kind is forgotten
DECAY = 0.998  # of the counts, with each episode
FIRST_FAILURES, FIRST_ATTEMPTS = 1.0, 2.0
LEAST_COUNT = 1e-6  # a kind that is never met, or never failed, must not decay to zero


class Growing(Uniform):
    """Holds named levels, each of which runs from 0, the easiest, to 1, the target."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels: dict[str, float] = {}

    def _move(self, name: str, by: float = 0.0, least: float = 0.0) -> float:
        """Add to a level, keep it between `least` and 1, and return it."""
        self._levels[name] = min(max(self._levels[name] + by, least), 1.0)
        return self._levels[name]

    def update(self, task: Task, episode: Episode) -> None:
        """Move the levels by how an episode went."""

    def metrics(self) -> dict[str, float]:
        return {f"{name}_level": level for name, level in self._levels.items()}

    def snapshot(self) -> dict[str, Any]:
        return dict(self._levels)

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._levels = {name: snapshot[name] for name in self._levels}


class GrowingLegs(Growing):
    """`--curriculum legs`: from the stock body to the one that was asked for."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels["legs"] = 0.0

    def sample(self, progress: float) -> Task:
        task = super().sample(progress)
        level = self._move("legs", least=progress / (self._config.curriculum_ramp or LEGS_RAMP))
        return task._replace(body=Body(tuple(scale**level for scale in task.body.legs), task.body.physics))

    def update(self, task: Task, episode: Episode) -> None:
        super().update(task, episode)
        if episode.covered >= COVERED_TO_GROW:
            self._move("legs", LEGS_STRIDE * self._config.workers / self._config.num_envs)


class GrowingTerrain(Growing):
    """`--curriculum terrain`: obstacles grow as the walker passes them, and the kinds that it fails come more often."""

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._levels |= dict.fromkeys(SIZE_DIALS, FIRST_LEVEL)
        self._failures = dict.fromkeys(SIZE_DIALS, FIRST_FAILURES)
        self._attempts = dict.fromkeys(SIZE_DIALS, FIRST_ATTEMPTS)

    def sample(self, progress: float) -> Task:
        task = super().sample(progress)
        ramp = self._config.curriculum_ramp
        forced = min(progress / ramp, 1.0) if ramp else 0.0
        least = max(FIRST_LEVEL, forced)
        sizes = {dial: getattr(task.terrain, dial) * self._move(kind, least=least) for kind, dial in SIZE_DIALS.items()}
        rates = self._rates(task.terrain, SHARE_BY_FAILURE * (1 - forced))
        return task._replace(terrain=task.terrain._replace(**sizes, **rates))

    def _rates(self, target: Terrain, share: float) -> dict[str, float]:
        """Return rates with the target's sum, `share` of which is divided by how often each kind is failed."""
        sizes = (target.stump_height, target.stair_height * target.stair_count, target.pit_width)
        rates = {dial: getattr(target, dial) for dial, size in zip(RATE_DIALS.values(), sizes, strict=True) if size}
        failing = {dial: self._failures[kind] / self._attempts[kind] for kind, dial in RATE_DIALS.items()}
        if not any(rates.values()):
            return {}
        mean = sum(rate * failing[dial] for dial, rate in rates.items()) / sum(rates.values())
        return {dial: rate * (1 - share + share * failing[dial] / mean) for dial, rate in rates.items()}

    def update(self, task: Task, episode: Episode) -> None:
        super().update(task, episode)
        for kind in SIZE_DIALS:
            failed = episode.failed and episode.zone == kind
            passed = episode.passed[kind]
            surplus = (1 - PASS_RATE) * passed - PASS_RATE * failed
            self._move(kind, surplus * STRIDE / self._config.num_envs, FIRST_LEVEL)
            self._failures[kind] = max(DECAY * self._failures[kind] + failed, LEAST_COUNT)
            self._attempts[kind] = max(DECAY * self._attempts[kind] + failed + max(passed, 0), LEAST_COUNT)

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {"failures": dict(self._failures), "attempts": dict(self._attempts)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from a snapshot. The counts start afresh if it has only the levels."""
        super().restore(snapshot)
        self._failures |= snapshot.get("failures", {})
        self._attempts |= snapshot.get("attempts", {})


class GrowingBoth(GrowingLegs, GrowingTerrain):
    """`--curriculum both`: the legs and the obstacles grow, each by its own rule."""
