"""`--curriculum replay` and `evolve`. Each keeps a pool of the tasks that are most worth playing."""

import random
from typing import Any

import numpy as np

from walker.config.training import TrainConfig
from walker.curricula.protocol import Episode, Uniform
from walker.support.overrides import with_globals
from walker.tasks.course import OBSTACLES
from walker.tasks.space import Task

CAPACITY = 256  # tasks in the pool, over all workers
SMALLEST_POOL = 12  # each worker's pool holds at least this many
LOGGED = 16  # the tasks that are written to levels.csv at each check
LEAST_RATE = 0.3  # the least weight of a new episode in a task's running mean, so that old episodes fade
STATISTICS = ("worth", "covered", "plays", "played_at")

# For replay.
REPLAY_RATE = 0.5  # the chance of replaying a task from the pool, once that is full
TEMPERATURE = 1.0
STALENESS_SHARE = 0.3

# For breeding.
NEWCOMER_RATE = 0.3
DECAY = 0.9995  # each episode multiplies every task's worth by this, because the walker outgrows old tasks
BLEND = 0.2  # how far beyond its parents a child may lie
MUTATION = 0.08  # a standard deviation, as a share of the range
MUTATION_RATE = 0.5  # the chance that each gene is mutated


class TaskPool(Uniform):
    """Keeps the tasks from which the walker can learn most, as points of the space.

    A task that has been played enters the pool if there is room. Otherwise it replaces the task of least worth, if its
    own worth is higher.

    A worker sees only its own share of the episodes, so it keeps that share of the pool, which then moves at the
    same pace on any number of workers.
    """

    def __init__(self, config: TrainConfig, rng: np.random.Generator) -> None:
        super().__init__(config, rng)
        self._points = np.zeros((0, len(self._space.names)))
        self._statistics = np.zeros((0, len(STATISTICS)))
        self._episodes = 0
        self._capacity = max(CAPACITY // config.workers, SMALLEST_POOL)

    def _worth(self, point: np.ndarray, episode: Episode) -> float:
        """Return the task's worth: an estimate, from this episode, of how much the walker can still learn from it."""
        return episode.regret

    def _rivals(self, episode: Episode) -> slice:
        """Return the rows of the pool that an episode's task may replace."""
        return slice(None)

    def _column(self, name: str) -> np.ndarray:
        return self._statistics[:, STATISTICS.index(name)]

    def update(self, task: Task, episode: Episode) -> None:
        point = self._space.point(task)
        found = np.array([self._worth(point, episode), episode.covered])
        self._episodes += 1
        same = np.flatnonzero((np.abs(self._points - point) < 1e-9).all(axis=1))
        if len(same):
            means = self._statistics[same[0], :2]
            plays = self._column("plays")[same[0]] + 1
            means = means + max(1 / plays, LEAST_RATE) * (found - means)
            self._statistics[same[0]] = (*means, plays, self._episodes)
        elif len(self._points) < self._capacity:
            self._points = np.vstack([self._points, point])
            self._statistics = np.vstack([self._statistics, (*found, 1, self._episodes)])
        else:
            rivals = np.arange(len(self._points))[self._rivals(episode)]
            worth = self._column("worth")
            weakest = rivals[worth[rivals].argmin()]
            if found[0] > worth[weakest]:
                self._points[weakest] = point
                self._statistics[weakest] = (*found, 1, self._episodes)

    def metrics(self) -> dict[str, float]:
        """Return the mean of each parameter over the pool. For an obstacle's range of sizes, its upper end is used."""
        columns = dict(zip(self._space.names, self._points.T, strict=True))
        for kind in OBSTACLES:
            if columns.keys() >= {f"{kind}_from", f"{kind}_to"}:
                columns[kind] = np.maximum(columns.pop(f"{kind}_from"), columns.pop(f"{kind}_to"))
        return {f"mean_{name}": float(values.sum() / max(len(values), 1)) for name, values in columns.items()}

    def levels(self) -> list[dict[str, float]]:
        """Return the tasks that are worth most, with their statistics."""
        best = np.argsort(-self._column("worth"), kind="stable")
        rows = np.hstack([self._points, self._statistics[:, :-1]])[best[:LOGGED]].tolist()
        return [dict(zip((*self._space.names, *STATISTICS[:-1]), row, strict=True)) for row in rows]

    def snapshot(self) -> dict[str, Any]:
        return {"levels": self._points, "statistics": self._statistics, "episodes": self._episodes}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._points = snapshot["levels"].copy()
        self._statistics = snapshot["statistics"].copy()
        self._episodes = snapshot["episodes"]


class Replay(TaskPool):
    """`--curriculum replay`: prioritised level replay (Jiang and others, 2021), over tasks drawn uniformly."""

    def sample(self, progress: float) -> Task:
        if self._rng.random() >= REPLAY_RATE * min(len(self._points) / self._capacity, 1):
            return super().sample(progress)
        by_rank = (1 + (-self._column("worth")).argsort().argsort()) ** (-1 / TEMPERATURE)
        by_age = 1 + self._episodes - self._column("played_at")
        chances = (1 - STALENESS_SHARE) * by_rank / by_rank.sum() + STALENESS_SHARE * by_age / by_age.sum()
        return self._space.task(self._points[self._rng.choice(len(chances), p=chances)])


class EvolvingTasks(TaskPool):
    """`--curriculum evolve`: tasks bred with DEAP, and selected for lying at the edge of what the walker can do."""

    def _worth(self, point: np.ndarray, episode: Episode) -> float:
        """Return the task's worth, from 0 to 1. It peaks if the walker got halfway: neither easy nor out of reach."""
        return 4 * episode.covered * (1 - episode.covered)

    def update(self, task: Task, episode: Episode) -> None:
        self._column("worth")[:] *= DECAY**self._config.workers
        super().update(task, episode)

    def sample(self, progress: float) -> Task:
        return self._space.task(self._next_point())

    def _next_point(self) -> np.ndarray:
        """Return a random task, or a mutated child of two tasks from the pool."""
        from deap import tools

        space = self._space
        if self._rng.random() < NEWCOMER_RATE or len(self._points) < self._capacity:
            return space.draw(self._rng)
        generator = random.Random(int(self._rng.integers(2**63)))  # in place of the global one, which DEAP would use
        genes = self._child(generator)
        spreads = (MUTATION * (space.high - space.low)).tolist()
        with_globals(tools.mutGaussian, random=generator)(genes, 0.0, spreads, MUTATION_RATE)
        return np.array(genes)

    def _child(self, generator: random.Random) -> list[float]:
        return self._cross(slice(None), generator)

    def _cross(self, rows: slice, generator: random.Random) -> list[float]:
        """Return a blend of two tasks from these rows of the pool."""
        from deap import tools

        parents = self._rng.choice(self._points[rows], 2).tolist()
        return list(with_globals(tools.cxBlend, random=generator)(*parents, BLEND)[0])
