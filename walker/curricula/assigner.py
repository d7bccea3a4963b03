"""Keeps each of a worker's walkers supplied with the task of its next episode."""

import json
import math
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from walker.config.tasks import TEACHERS
from walker.config.training import TrainConfig
from walker.curricula.alp_gmm import AlpGmm
from walker.curricula.ladder import Ladder
from walker.curricula.ladders import LevelLadders
from walker.curricula.learnable import Learnable
from walker.curricula.levels import EvolvingLevels
from walker.curricula.pools import EvolvingTasks, Replay
from walker.curricula.protocol import Curriculum, Episode, Uniform
from walker.curricula.tracker import EpisodeTracker
from walker.envs.courses import TRACK_LIMITS
from walker.envs.parameters import MAX_DIAL
from walker.errors import InputError, RunError
from walker.physics import body as anatomy
from walker.physics.batch import terrain_rows
from walker.physics.body import Body
from walker.physics.levels import ANY_LEVEL, LEVEL_HIGH, LEVEL_LOW, Level, Track, terrain_of_row
from walker.physics.terrain import Terrain
from walker.runs.user_state import restore_state, state_of
from walker.support.user_code import UserCode, blamed, instantiate
from walker.tasks.rungs import RUNG
from walker.tasks.space import ALL_LEVELS, Task
from walker.tasks.suites import PASS_MARK

# These choose the tasks. The body's growth is the same for all ranks, so it is in training/pace.py.
BUILT_IN: dict[str, type[Uniform]] = {
    "none": Uniform,
    "body": Uniform,
    "terrain": Learnable,
    "learnable": Learnable,
    "alp_gmm": AlpGmm,
    "replay": Replay,
    "evolve": EvolvingTasks,
}
# On the whole space of levels these take over, because they can treat each kind of obstacle by itself.
ON_ALL_LEVELS: dict[str, type[LevelLadders | EvolvingLevels]] = {"terrain": LevelLadders, "evolve": EvolvingLevels}
SAMPLED_STEPS = 2_000_000  # tasks.csv records enough of rank 0's followed walkers to cover up to about this many
# A teacher spends about 0.1 ms on an episode. If it followed all of a GPU's walkers, it would take most of the time.
MOST_FOLLOWED = 512
LEGS = len(anatomy.STOCK_LEGS)
PHYSICS = len(anatomy.STOCK_PHYSICS)
BODY_LOW = [anatomy.SMALLEST_SCALE] * LEGS + [anatomy.SMALLEST_MULTIPLIER] * PHYSICS + [*anatomy.NO_DISTURBANCES]
BODY_HIGH = [anatomy.LARGEST_SCALE] * LEGS + [anatomy.LARGEST_MULTIPLIER] * PHYSICS + [*anatomy.LARGEST_DISTURBANCES]


def _within(values: Any, low: Any, high: Any) -> bool:
    return bool(np.all((low <= np.asarray(values, float)) & (np.asarray(values, float) <= high)))


def _fault_in(task: Any, usual_terrain: Any) -> str | None:
    """Return what is wrong with a task from the user's curriculum, if anything is."""
    if not isinstance(task, Task) or not isinstance(task.body, Body) or not isinstance(task.tag, int | np.integer):
        return f"must be a Task of a Body, a terrain and a whole number, not {task!r:.60}"
    if len(task.body.legs) != LEGS or not _within(task.body, BODY_LOW, BODY_HIGH):
        return f"has a body that the options would refuse: {task.body}"
    if isinstance(task.terrain, Terrain):
        is_legal = _within(task.terrain, 0, MAX_DIAL)
    elif isinstance(task.terrain, Level):
        is_legal = _within(np.asarray(task.terrain)[:-1], LEVEL_LOW, LEVEL_HIGH)
    elif isinstance(task.terrain, Track):
        numbers = zip(astuple(task.terrain), TRACK_LIMITS.values(), strict=True)
        is_legal = all(number is None or _within(number, *limits) for number, limits in numbers)
    else:
        is_legal = type(task.terrain) is type(usual_terrain)
    return None if is_legal else f"has a terrain that the options would refuse: {task.terrain!r:.200}"


class TaskAssigner:
    """Asks the curriculum for tasks. `bodies` and `terrain` hold a row for each walker's next episode.

    The curriculum draws for the first `followed` walkers, and hears of their episodes. Any others get copies of those.
    `sampled` has rows for tasks.csv: some of the episodes that ended in the latest rollout.
    """

    def __init__(self, config: TrainConfig, seed: int, progress: float) -> None:
        self._config = config
        self._option = config.curriculum
        self._space = config.space
        self._disturbances = config.disturbances
        self._has_test_set = bool(config.test_tasks)
        self._rng = np.random.default_rng(seed)
        self._curriculum: Curriculum
        if isinstance(self._option, UserCode):
            self._curriculum = instantiate(self._option, ["sample"], config, self._rng)
        elif config.terrain == ANY_LEVEL and self._option in ON_ALL_LEVELS:
            self._curriculum = ON_ALL_LEVELS[self._option](config, self._rng)
        else:
            self._curriculum = BUILT_IN[self._option](config, self._rng)
        if RUNG.name in self._space.names:
            self._curriculum = Ladder(config, self._rng, self._curriculum)
        # The simulator can draw uniformly from all levels by itself, at less cost.
        needs_draws = bool(config.vary) or self._space.ranges not in ({}, ALL_LEVELS)
        self.is_constant = type(self._curriculum) is Uniform and not needs_draws
        is_users = isinstance(self._option, UserCode)  # which may count on hearing of every episode
        self.followed = config.num_envs if is_users else min(config.num_envs, MOST_FOLLOWED)
        self._tracker = EpisodeTracker(self.followed)
        self._sampled_walkers = math.ceil(config.num_envs * SAMPLED_STEPS * config.workers / config.total_steps)
        self.sampled: list[dict[str, Any]] = []
        if self.is_constant:
            first = [Task(config.walker_body, config.training_terrain)]
        else:
            first = [self._sample(progress, InputError) for _ in range(self.followed)]
        self._next = first * (self.followed // len(first))
        self._current = list(self._next)
        self._hand_out(first)

    def _hand_out(self, tasks: list[Task]) -> None:
        """Give these tasks to the walkers in turn, starting again at the first until every walker has one."""
        bodies, terrain, _ = _rows_of(tasks)
        self.bodies = np.resize(bodies, (self._config.num_envs, bodies.shape[1]))
        self.terrain = np.resize(terrain, (self._config.num_envs, terrain.shape[1]))

    @property
    def picked_levels(self) -> np.ndarray | None:
        """The ground of each walker's next episode, as rows.

        It is None unless a built-in teacher picks the ground and the run has no test set.
        """
        is_taught = self._option in ("terrain", *TEACHERS)
        return self.terrain if is_taught and not self._has_test_set else None

    def _sample(self, progress: float, error: type[Exception] = RunError) -> Task:
        if not isinstance(self._option, UserCode):
            return self._curriculum.sample(progress)
        with self._option.blamed(error):
            task = self._curriculum.sample(progress)
            if fault := _fault_in(task, self._config.terrain):
                raise self._option.fault(f"gave a task that {fault}", error)
        if task.body.disturbances is anatomy.NO_DISTURBANCES and any(self._disturbances):
            # That object is the default of `Body`, so the curriculum has not chosen any.
            return task._replace(body=replace(task.body, disturbances=self._disturbances))
        return task

    def _optional(self, method: str, *arguments: Any) -> Any:
        """Call a method of the curriculum, if it has that one."""
        with blamed(self._option):
            return getattr(self._curriculum, method, lambda *_: None)(*arguments)

    def follow(self, reports: np.ndarray, advantages: np.ndarray, progress: float) -> bool:
        """Tell the curriculum of the episodes that ended in a rollout, and draw new tasks for those that started.

        The arrays are [step, followed walker, …]. Return whether any row of `bodies` or `terrain` may have changed.
        """
        started = set()
        self.sampled = []
        for walker, episode in self._tracker.events(reports, advantages):
            if episode is None:
                self._current[walker] = self._next[walker]
                started.add(walker)
            else:
                self._optional("update", self._current[walker], episode)
                if walker < self._sampled_walkers:
                    self._add_to_sample(self._current[walker], episode)
        for walker in sorted(started):
            task = self._next[walker] = self._sample(progress)
            self.bodies[walker :: self.followed] = task.body
            self.terrain[walker :: self.followed] = terrain_rows(task.terrain)
        return bool(started)

    def _add_to_sample(self, task: Task, episode: Episode) -> None:
        point = self._space.point(task)
        if len(point) and np.isfinite(point).all():  # a user's curriculum may give another kind of ground
            outcome = {"return": episode.total, "covered": episode.covered, "ending": episode.ending}
            values = dict(zip(self._space.names, point.tolist(), strict=True))
            self.sampled.append(values | outcome | {"mastered": int(episode.total > PASS_MARK)})

    def metrics(self) -> dict[str, float]:
        with blamed(self._option):
            return {str(name): float(value) for name, value in (self._optional("metrics") or {}).items()}

    def levels(self) -> list[dict[str, float]]:
        with blamed(self._option):
            return [dict(level) for level in self._optional("levels") or []]

    def snapshot(self, error: type[Exception] = RunError) -> dict[str, Any]:
        if self.is_constant:
            return {}
        own = state_of(self._curriculum, self._option, error) or {}
        tasks = {"current": _rows_of(self._current), "next": _rows_of(self._next), "tracker": self._tracker.state}
        return {"curriculum": own, "walkers": tasks | {"rng": json.dumps(self._rng.bit_generator.state)}}

    def restore(self, snapshot: dict[str, Any], with_episodes: bool = True) -> None:
        """Restore the curriculum. If `with_episodes`, also restore each walker's tasks, and otherwise draw new ones."""
        if self.is_constant:
            return
        restore_state(self._curriculum, self._option, snapshot.get("curriculum"))
        if with_episodes and "walkers" in snapshot:
            saved = snapshot["walkers"]
            self._current = _tasks_of(*saved["current"])[: self.followed]
            self._next = _tasks_of(*saved["next"])[: self.followed]
            self._tracker.state[:] = saved["tracker"][: self.followed]
            self._rng.bit_generator.state = json.loads(saved["rng"])
        else:
            self._next = [self._sample(0.0) for _ in self._next]
        self._hand_out(self._next)


def _rows_of(tasks: list[Task]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bodies, terrain, tags = zip(*tasks, strict=True)
    return np.array(bodies, float), np.array([terrain_rows(each) for each in terrain]), np.array(tags)


def _tasks_of(bodies: np.ndarray, terrain: np.ndarray, tags: np.ndarray) -> list[Task]:
    rows = zip(bodies, terrain, tags, strict=True)
    return [Task(Body.from_row(body), terrain_of_row(ground), int(tag)) for body, ground, tag in rows]
