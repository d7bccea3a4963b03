"""One worker: its own walkers, its own copy of the network, and its own log."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from walker.config.training import TrainConfig
from walker.curricula.assigner import TaskAssigner
from walker.learning.advantages import Experience
from walker.learning.algorithms import make_algorithm
from walker.learning.backends import make_learner
from walker.learning.constants import FORWARD_SPEED
from walker.learning.network import ActorCritic
from walker.learning.optimisers import NotFinite
from walker.learning.schedule import Schedule
from walker.learning.simulators import device_of, make_simulator
from walker.physics.body import BODY_WIDTH, MEASUREMENTS
from walker.physics.constants import TIME_STEP
from walker.physics.rules import FELL, RESTARTED, RUNNING
from walker.physics.sensors import VX_UNIT
from walker.physics.state import EFFORT, OBSERVATION_SIZE, STATUS, ZONE
from walker.physics.terrain import GRASS
from walker.runs.user_state import restore_state, state_of
from walker.support.seeds import Purpose, draw_seeds
from walker.support.user_code import UserCode
from walker.training.metrics import OWN_COLUMNS, RankLog, Window, beside_own_columns, count_episodes
from walker.training.pace import grown, is_stuck, paced_schedule
from walker.training.shared import COUNTERS, SharedState

REPORTS_PER_CHECK = 5
METRES_PER_SPEED = float(TIME_STEP / VX_UNIT)  # in one step, for each unit of the observed speed
ITERATIONS = COUNTERS.index("iterations")


class Worker:
    """What one rank holds between iterations. `loop.iterate` drives it.

    `learner` walks and takes gradient steps, `algorithm` decides which steps, and `tasks` picks each episode's
    body and ground.
    """

    def __init__(self, config: TrainConfig, shared: SharedState, rank: int, log: RankLog) -> None:
        self._config = config
        self._shared = shared
        self._log = log
        self.rank = rank
        device = device_of(config, rank)
        start = shared.steps

        def seeds(purpose: Purpose, count: int = 1) -> list[int]:
            return draw_seeds(count, config.seed, purpose, rank, start)

        self.network = ActorCritic(shared.shape, config.seed).to(device)
        self.weights = self.network.flatten()
        self.fetch_weights()
        self.tasks = TaskAssigner(config, seeds(Purpose.CURRICULUM)[0], start / config.total_steps)
        episode_seeds = seeds(Purpose.TRAINING_EPISODES, config.num_envs)
        simulator = make_simulator(
            config,
            episode_seeds,
            grown(self.tasks.bodies, shared.pace),
            self.tasks.terrain,
            config.max_episode_length,
            gpu=device if config.on_gpu else None,
        )
        self._generator = torch.Generator(device).manual_seed(seeds(Purpose.ACTION_NOISE)[0])
        # A CompiledLearner on a CPU, or a CudaLearner on a GPU. Both are in learning/backends/.
        self.learner = make_learner(config, self.network, simulator, shared.optimiser, self._generator)
        self.algorithm = make_algorithm(config)
        self._collector = self.learner.collector
        self._own_statistics = self.weights[shared.trainable :]
        self._shared_statistics = shared.weights[shared.trainable :]
        self._pool_version = 0.0
        self._growth = shared.pace.growth
        self._dropped = 0
        self._was_stuck = False
        self._window = Window(shared.of_rank(rank), config.num_envs)
        self._latest: tuple[Experience, np.ndarray] | None = None

    @property
    def iteration(self) -> int:
        return int(self._shared.counters[self.rank, ITERATIONS])

    @property
    def is_fine_tuning(self) -> bool:
        return self._shared.pace.is_fine_tuning

    @property
    def report_is_due(self) -> bool:
        """Whether to log this iteration: at each of the tester's checks, and evenly in between."""
        return self.iteration * REPORTS_PER_CHECK % self._config.step_test < REPORTS_PER_CHECK

    def should_stop(self) -> bool:
        return bool(self._shared.stopping[0]) or self._shared.steps >= self._config.total_steps

    def schedule(self) -> Schedule:
        """Return the learning rate, noise and reward weights that are in force now."""
        return paced_schedule(self._config, self._shared)

    def fetch_weights(self) -> None:
        self.weights.copy_(self._shared.weights)

    def catch_up(self) -> None:
        """Copy what other ranks have changed: the weights, the body's growth, and a shared policy's pool of bodies."""
        self.fetch_weights()
        if self._shared.pool_version[0] != self._pool_version or self._shared.pace.growth != self._growth:
            self._assign_tasks()

    @contextmanager
    def nan_blamed_on_user_code(self) -> Iterator[None]:
        """Name the user's own algorithm or network, if there is one, when updates stop being finite."""
        try:
            yield
        except NotFinite as error:
            for code in (self._config.algo, self._config.network):
                if isinstance(code, UserCode):
                    raise code.fault(f"may be giving NaN: {error}") from None
            raise

    def record(self, experience: Experience) -> None:
        """Record an iteration: count its steps and episodes, tell the curriculum, and log if that is due."""
        if self.rank == 0:
            self._shared_statistics.copy_(self._own_statistics)
        reports = self.learner.host_reports()
        ended = reports[reports[..., STATUS] > RUNNING]
        self._latest = experience, ended
        self._count(ended)
        if not self.tasks.is_constant:
            self._tell_curriculum(experience)
        elif self._pool_version and (reports[..., STATUS] == RESTARTED).any():
            self._assign_tasks()
        if self.report_is_due:
            self.write_log()

    def _tell_curriculum(self, experience: Experience) -> None:
        """Show the curriculum the steps of the walkers that it follows, and hand out the tasks that it draws."""
        followed = slice(self.tasks.followed)
        reports = self.learner.rollout.reports[:, followed].cpu().numpy()
        advantages = (experience.returns - experience.values)[:, followed].cpu().numpy()
        advantages = advantages.repeat(self._config.action_repeat, axis=0)
        progress = min(self._shared.steps / self._config.total_steps, 1.0)
        if self.tasks.follow(reports, advantages, progress):
            self._assign_tasks()
        if self.rank == 0:
            self._log.tasks(self._shared.steps, self.tasks.sampled)

    def _count(self, ended: np.ndarray) -> None:
        dropped = self.learner.optimiser.dropped - self._dropped
        self._dropped += dropped
        measures = [value if math.isfinite(value) else 0.0 for value in self.learner.measures.tolist()]
        totals = self.learner.rollout.reports.sum(dim=(0, 1)).tolist()
        metres = totals[FORWARD_SPEED] * METRES_PER_SPEED
        grass_failures = int(((ended[:, STATUS] >= FELL) & (ended[:, ZONE] == GRASS)).sum())
        steps = self._config.rollout_steps
        sums = [steps, 1, dropped, metres, totals[EFFORT], grass_failures, *measures]  # in the order of COUNTERS
        if len(ended):
            sums += count_episodes(ended)
        self._shared.counters[self.rank, : len(sums)] += sums
        if dropped:
            self._log.warning(f"Iteration {self.iteration}, dropped {dropped} updates that were not finite")

    def _assign_tasks(self) -> None:
        """Hand the simulator each walker's next body and ground. A shared policy's bodies come from the pool."""
        bodies = self.tasks.bodies
        self._growth = self._shared.pace.growth
        self._pool_version = self._shared.pool_version[0]
        if self._pool_version:
            rng = np.random.default_rng([self._config.seed, Purpose.POOL_DRAWS, self.rank, self.iteration])
            bodies, contexts = np.hsplit(rng.choice(self._shared.pool, len(bodies)), [BODY_WIDTH])
            bodies[:, MEASUREMENTS:] = self.tasks.bodies[:, MEASUREMENTS:]  # the disturbances are the curriculum's
            self._collector.contexts.copy_(torch.from_numpy(contexts))
        self._collector.simulator.assign(grown(bodies, self._shared.pace), self.tasks.terrain)

    def write_log(self) -> None:
        """Log the figures since the last line, if there has been an iteration."""
        now = self._shared.of_rank(self.rank)
        if self._window.has_news(now):
            counts = {"iteration": self.iteration, "rank_steps": int(now["steps"]), "steps": self._shared.steps}
            self._log.figures(counts, self._window.close_row(now), self.curriculum_metrics())
            self._warn_if_stuck()

    def _warn_if_stuck(self) -> None:
        stuck = is_stuck(self._config, self._shared)
        if stuck and not self._was_stuck:
            idle = self._shared.steps - self._shared.pace.last_walked
            self._log.warning(f"The training seems stuck: the walkers have not walked for {idle:,} steps")
        self._was_stuck = stuck

    def curriculum_metrics(self) -> dict[str, float]:
        """Return the curriculum's figures, with the body's growth as `legs_level` if it grows."""
        pace = self._shared.pace
        growth = {"legs_level": pace.growth} if pace.origin.any() else {}
        return growth | beside_own_columns(self.tasks.metrics(), OWN_COLUMNS)

    def samples(self) -> dict[str, Any]:
        """Return the latest rollout's advantages, observations and ended episodes, for a dashboard's histograms."""
        assert self._latest is not None
        experience, ended = self._latest
        observations = self.learner.rollout.reports[..., :OBSERVATION_SIZE]
        return {"advantages": experience.advantages, "observations": observations, "episodes": ended}

    def snapshot(self) -> dict[str, Any]:
        return {
            "collector": self._collector.snapshot(),
            "generator": {"device": self._generator.device.type, "state": self._generator.get_state()},
            "marks": self._window.snapshot(),
            "tasks": self.tasks.snapshot(),
            "algorithm": state_of(getattr(self.algorithm, "instance", self.algorithm), self._config.algo),
            "growth": self._growth,
            "pool": {"version": self._pool_version, "contexts": self._collector.contexts},
        }

    def restore_learning(self, snapshot: dict[str, Any]) -> None:
        """Restore what every rank takes from rank 0's snapshot: the state of the algorithm and of the curriculum."""
        restore_state(getattr(self.algorithm, "instance", self.algorithm), self._config.algo, snapshot["algorithm"])
        self.tasks.restore(snapshot["tasks"], with_episodes=self.rank == 0)
        self._assign_tasks()

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Restore rank 0, which goes on in the middle of its episodes."""
        self.restore_learning(snapshot)
        self._window.restore(snapshot["marks"])
        if snapshot["generator"]["device"] == self._generator.device.type:
            self._generator.set_state(torch.as_tensor(snapshot["generator"]["state"]))
        if not self._collector.restore(snapshot["collector"]):
            self._log.info("The saved episodes do not fit this simulator, so new ones begin")
            return
        self._growth = snapshot["growth"]
        if pool := snapshot.get("pool"):
            self._pool_version = pool["version"]
            self._collector.contexts.copy_(torch.as_tensor(pool["contexts"]))
