"""`--curriculum learnable`: tasks on which the walker sometimes gets far, and sometimes does not."""

from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Uniform
from walker.tasks.space import Task

MEMORY = 1024  # episodes to remember, over all workers; the policy changes, so older ones say little
LEAST_MEMORY = 192  # each worker remembers at least this many
NEIGHBOURS = 12
CANDIDATES = 512
DRAWS = 32  # tasks that are drawn from each set of candidates
FIRST_STEPS = 0.03  # a share of the course, under which differences in distance count for little
SHORTEST_EPISODE = 0.1  # the length of an episode that gets nowhere, as a share of one that finishes
UNIFORM_SHARE = 0.1  # this share of the draws is uniform, so that no part of the space is given up


class Learnable(Uniform):
    """Draws tasks on which the walker's distance varies most, judging by recent episodes on the nearest tasks.

    The variance is near 0 on a task that is mastered, and on one that is out of reach. If episodes could only succeed
    or fail, it would be in proportion to p(1 − p), which Rutherford and others (2024) call learnability. It is taken
    over the distances' logarithms, so that passing one obstacle in place of none counts too.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._memory = max(MEMORY // config.workers, LEAST_MEMORY)
        self._positions = np.zeros((0, len(self._space.names)))
        self._covered = np.zeros(0)
        self._drawn = self._positions.copy()

    def update(self, task: Task, episode: Episode) -> None:
        position = self._space.position_of(self._space.point(task))
        self._positions = np.vstack([self._positions, position])[-self._memory :]
        self._covered = np.append(self._covered, episode.covered)[-self._memory :]

    def sample(self, progress: float) -> Task:
        if len(self._covered) < NEIGHBOURS:
            return super().sample(progress)
        if not len(self._drawn):
            self._drawn = self._draw()
        position, self._drawn = self._drawn[0], self._drawn[1:]
        return self._space.task(self._space.point_at(position))

    def _draw(self) -> np.ndarray:
        """Return the positions of the next few tasks."""
        from scipy.spatial import KDTree

        candidates = self._rng.random((CANDIDATES, len(self._space.names)))
        _, nearest = KDTree(self._positions).query(candidates, NEIGHBOURS)
        covered = self._covered[nearest]
        learnability = np.log(covered + FIRST_STEPS).var(axis=1) + 1e-12
        # Each task should get steps in proportion to its learnability. An episode that gets further takes more steps,
        # so its task is drawn less often.
        weights = learnability / (covered.mean(axis=1) + SHORTEST_EPISODE)
        chances = (1 - UNIFORM_SHARE) * weights / weights.sum() + UNIFORM_SHARE / CANDIDATES
        return np.asarray(self._rng.choice(candidates, DRAWS, p=chances))

    def snapshot(self) -> dict[str, Any]:
        return {"positions": self._positions, "covered": self._covered, "drawn": self._drawn}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._positions = snapshot["positions"]
        self._covered = snapshot["covered"]
        self._drawn = snapshot["drawn"]
