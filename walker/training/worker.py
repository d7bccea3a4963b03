"""One worker: its own walkers, its own copy of the network, and its own log."""

import math
from typing import Any

import numpy as np
import torch

from walker.agent.network import ActorCritic
from walker.agent.rollout import make_collector
from walker.algorithms.compiled_learner import CompiledLearner
from walker.algorithms.experience import Experience
from walker.algorithms.learner import Learner
from walker.algorithms.optimiser import NotFinite, SharedOptimiser
from walker.algorithms.protocol import make_algorithm, snapshot_of
from walker.algorithms.schedule import schedule_at
from walker.config.training import TrainConfig
from walker.config.user_code import UserCode, blamed
from walker.curricula.assigner import TaskAssigner
from walker.physics.body import BODY_WIDTH
from walker.physics.rules import RESTARTED, RUNNING
from walker.physics.state import OBSERVATION_SIZE, STATUS
from walker.support.seeds import draw_seeds
from walker.training import counters
from walker.training.gpu.learner import GpuLearner
from walker.training.rank_log import RankLog
from walker.training.shared import SharedState
from walker.training.simulators import BODIES, NOISE, TASKS, TRAINING, device_of, make_simulator

REPORTS_PER_CHECK = 5
ITERATIONS = counters.COUNTERS.index("iterations")


class Worker:
    def __init__(self, config: TrainConfig, shared: SharedState, rank: int, log: RankLog) -> None:
        self._config, self._shared, self._rank, self._log = config, shared, rank, log
        device, start = device_of(config, rank), shared.steps
        self._generator = torch.Generator(device).manual_seed(draw_seeds(1, config.seed, NOISE, rank, start)[0])
        self.network = ActorCritic(shared.shape, config.seed).to(device)
        self.weights = self.network.flatten()
        self.refresh()
        self.tasks = TaskAssigner(config, draw_seeds(1, config.seed, TASKS, rank, start)[0], start / config.total_steps)
        seeds = draw_seeds(config.num_envs, config.seed, TRAINING, rank, start)
        simulator = make_simulator(
            config, device, seeds, self.tasks.bodies, self.tasks.terrain, config.max_episode_length
        )
        self._collector = make_collector(self.network, simulator, config.num_steps, self._generator)
        self._algorithm, self._pool_version = make_algorithm(config), 0.0
        self.learner: Learner
        self._drops: GpuLearner | SharedOptimiser
        if config.on_gpu:
            self.learner = self._drops = GpuLearner(self.network, shared, config, self._generator)
        else:
            self._drops = SharedOptimiser(config.optimizer, shared.optimiser, self.weights, config.max_grad_norm)
            self.learner = CompiledLearner(self.network, self._drops, config, self._generator, self._collector.rollout)
        self._normalisers = shared.weights[shared.trainable :], self.weights[shared.trainable :]
        self._window = counters.Window(shared.of_rank(rank), config.num_envs)
        self._latest: tuple[Experience, np.ndarray] | None = None

    @property
    def iteration(self) -> int:
        return int(self._shared.counters[self._rank, ITERATIONS])

    @property
    def report_is_due(self) -> bool:
        """At each check, and evenly in between."""
        return self.iteration * REPORTS_PER_CHECK % self._config.step_test < REPORTS_PER_CHECK

    @property
    def samples(self) -> dict[str, Any]:
        """Of the latest rollout, for histograms."""
        assert self._latest is not None
        observations = self._collector.rollout.reports[..., :OBSERVATION_SIZE]
        return {"advantages": self._latest[0].advantages, "observations": observations, "episodes": self._latest[1]}

    def refresh(self) -> None:
        self.weights.copy_(self._shared.weights)

    def iterate(self) -> None:
        """Walk one rollout, and learn from it."""
        learner, dropped = self.learner, self._drops.dropped
        schedule = learner.schedule = schedule_at(self._config, self._shared.steps)
        self.refresh()
        if self._shared.pool_version[0] != self._pool_version:
            self._assign()
        self._collector.draw_noise()
        try:
            experience = learner.in_graph(self._learn, schedule) if isinstance(learner, GpuLearner) else self._learn()
        except NotFinite as error:
            raise self._blame(error) from None
        if self._rank == 0:  # one writer keeps the means and variances consistent
            self._normalisers[0].copy_(self._normalisers[1])
        self._record(experience, self._drops.dropped - dropped)

    def _learn(self) -> Experience:
        """On a GPU this is a graph, so it may not read the values of any tensor."""
        learner = self.learner
        rollout = self._collector.follow_noise(learner.schedule.std_floor)
        rewards = learner.rewards(rollout)
        if self._rank == 0:
            learner.update_normalisers(rollout, rewards)
        experience = learner.compute_advantages(rollout, rewards)
        if isinstance(self._config.algo, UserCode):
            self._update_by_user(self._config.algo, experience)
        else:
            self._algorithm.update(learner, experience)
        learner.measure_divergence(rollout)
        return experience

    def _update_by_user(self, code: UserCode, experience: Experience) -> None:
        trained = self.weights[: self._shared.trainable]
        before, updates = trained.clone(), self.learner.updates
        with code.blamed():
            self._algorithm.update(self.learner, experience)
        if self.learner.updates == updates and not torch.equal(trained, before):
            raise code.fault("changed the weights itself, which the shared ones would undo: call learner.step(loss)")

    def _blame(self, error: NotFinite) -> Exception:
        own = [code for code in (self._config.algo, self._config.network) if isinstance(code, UserCode)]
        return own[0].fault(f"may be giving NaN: {error}") if own else error

    def _assign(self) -> None:
        """Hand the simulator each walker's next body and ground. A shared policy's bodies come from the pool."""
        bodies, self._pool_version = self.tasks.bodies, self._shared.pool_version[0]
        if self._pool_version:
            rng = np.random.default_rng([self._config.seed, BODIES, self._rank, self.iteration])
            bodies, contexts = np.hsplit(rng.choice(self._shared.pool, len(bodies)), [BODY_WIDTH])
            self._collector.contexts.copy_(torch.from_numpy(contexts))
        self._collector.simulator.assign(bodies, self.tasks.terrain)

    def _record(self, experience: Experience, dropped: int) -> None:
        reports, own = self._collector.rollout.reports, self._shared.counters[self._rank]
        if reports.is_cuda and self.tasks.is_constant:  # fetch only the rows that start or end an episode
            rows = reports[reports[..., STATUS] != RUNNING].cpu().numpy()
        else:
            rows = reports.cpu().numpy()
        ended, measures = rows[rows[..., STATUS] > RUNNING], self.learner.measures.tolist()
        sums = [experience.weights.numel(), 1, dropped, *(value if math.isfinite(value) else 0.0 for value in measures)]
        sums += counters.count_episodes(ended) if len(ended) else []
        own[: len(sums)] += sums
        self._latest = experience, ended
        if not self.tasks.is_constant:
            advantages, progress = (
                (experience.returns - experience.values).cpu().numpy(),
                self._shared.steps / self._config.total_steps,
            )
            if self.tasks.follow(rows, advantages, min(progress, 1.0)):
                self._assign()
        elif self._pool_version and (rows[..., STATUS] == RESTARTED).any():
            self._assign()
        if dropped:
            self._log.warning(f"Iteration {self.iteration}, dropped {dropped} updates that were not finite")
        if self.report_is_due:
            self.write_log()

    def write_log(self) -> None:
        now = self._shared.of_rank(self._rank)
        if self._window.has_news(now):
            counts = {"iteration": self.iteration, "rank_steps": int(now["steps"]), "steps": self._shared.steps}
            self._log.figures(counts, self._window.close_row(now), self.tasks.metrics())

    def snapshot(self) -> dict[str, Any]:
        return {
            "collector": self._collector.snapshot(),
            "generator": {"device": self._generator.device.type, "state": self._generator.get_state()},
            "marks": self._window.snapshot(),
            "tasks": self.tasks.snapshot(),
            "algorithm": snapshot_of(self._algorithm, self._config),
            "pool": {"version": self._pool_version, "contexts": self._collector.contexts},
        }

    def restore_learning(self, snapshot: dict[str, Any]) -> None:
        """What every rank takes from rank 0's snapshot: the state of the algorithm and of the curriculum."""
        if snapshot["algorithm"] is not None:
            with blamed(self._config.algo):
                self._algorithm.restore(snapshot["algorithm"])  # type: ignore[attr-defined]
        self.tasks.restore(
            {key: value for key, value in snapshot["tasks"].items() if key != "walkers" or not self._rank}
        )
        self._assign()

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Rank 0 goes on in the middle of its episodes."""
        self.restore_learning(snapshot)
        self._window.restore(snapshot["marks"])
        if snapshot["generator"]["device"] == self._generator.device.type:
            self._generator.set_state(torch.as_tensor(snapshot["generator"]["state"]))
        if not self._collector.restore(snapshot["collector"]):
            self._log.info("The saved episodes do not fit this simulator, so new ones begin")
        elif pool := snapshot.get("pool"):
            self._pool_version = pool["version"]
            self._collector.contexts.copy_(torch.as_tensor(pool["contexts"]))
