"""One worker: its own walkers, its own copy of the network, and its own log."""

import math
from typing import Any

import numpy as np
import torch

from walker.agent.network import ActorCritic, Shape
from walker.agent.rollout import Collector
from walker.algorithms.experience import RolloutResult, compute_advantages, shaped_rewards
from walker.algorithms.schedule import Schedule, schedule_at
from walker.config.training import TrainConfig
from walker.curricula.levels import Curriculum
from walker.physics.rules import RUNNING
from walker.physics.state import OBSERVATION_SIZE, POSITION, STATUS, ZONE
from walker.runs.logs import Log
from walker.training import counters
from walker.training.gpu.learner import GpuLearner
from walker.training.learner import Learner
from walker.training.shared import SharedState
from walker.training.simulators import NOISE, TRAINING, device_of, draw_seeds, make_simulator

REPORTS_PER_CHECK = 5
LOGGED = ("episode_return", "episode_length", "fell", "policy_loss", "value_loss", "entropy")


def new_network(config: TrainConfig) -> ActorCritic:
    return ActorCritic(Shape(*(getattr(config, name) for name in Shape._fields)), config.seed)


class Worker:
    def __init__(self, config: TrainConfig, shared: SharedState, rank: int, log: Log) -> None:
        self._config, self._shared, self._rank, self._log = config, shared, rank, log
        device, start = device_of(config, rank), shared.steps
        self._generator = torch.Generator(device).manual_seed(draw_seeds(1, config.seed, NOISE, rank, start)[0])
        self.network = new_network(config).to(device)
        self.learner = (GpuLearner if config.on_gpu else Learner)(self.network, shared, config, self._generator)
        self.learner.refresh()
        self.curriculum = Curriculum(config, shared.levels)
        seeds = draw_seeds(config.num_envs, config.seed, TRAINING, rank, start)
        simulator = make_simulator(config, device, seeds, *self.curriculum.lanes(0), config.max_episode_length)
        self._collector = Collector(self.network, simulator, config.num_steps, self._generator)
        self._logged = self._own_tally()
        self.samples: dict[str, Any] = {}  # of the latest rollout, for histograms

    @property
    def iteration(self) -> int:
        return int(self._shared.tallies[self._rank, counters.COUNTERS.index("iterations")])

    @property
    def report_is_due(self) -> bool:
        """At each check, and evenly in between."""
        return self.iteration * REPORTS_PER_CHECK % self._config.step_test < REPORTS_PER_CHECK

    def iterate(self) -> None:
        """Walk one rollout, and learn from it."""
        schedule, learner = schedule_at(self._config, self._shared.steps), self.learner
        learner.refresh()
        if self._config.curriculum != "none":
            self._collector.simulator.assign(*self.curriculum.lanes(self.iteration))
        self._collector.draw_noise()
        if isinstance(learner, GpuLearner):
            lesson, measured = learner.walk_and_learn(self._walk, schedule)
            self._publish_normalisers()
            learner.refresh()
        else:
            lesson = self._walk(schedule)
            self._publish_normalisers()
            measured = learner.learn(lesson.experience, schedule)
        observations = lesson.reports[..., :OBSERVATION_SIZE].flatten(0, 1)
        self.samples = {"advantages": lesson.experience.advantages, "observations": observations}
        self._record(lesson.reports, measured | {"explained_variance": float(lesson.explained_variance)})

    def _walk(self, schedule: Schedule) -> RolloutResult:
        """On a GPU this is part of a graph, so it may not read the values of any tensor."""
        config, network = self._config, self.network
        rollout = self._collector.follow_noise(schedule.std_floor)
        rewards = shaped_rewards(rollout.reports, schedule, config.speed_limit)
        if self._rank == 0:
            network.observations.update(rollout.reports[..., :OBSERVATION_SIZE].flatten(0, 1))
            network.rewards.update(rewards.view(-1, 1))
        return RolloutResult(*compute_advantages(network, rollout, rewards, config), rollout.reports)

    def _publish_normalisers(self) -> None:
        if self._rank == 0:  # one writer keeps the means and variances consistent
            self._shared.publish_normalisers(self.learner.weights)

    def _record(self, reports: torch.Tensor, measured: dict[str, float]) -> None:
        ended = self.samples["episodes"] = reports[reports[..., STATUS] > RUNNING].cpu().numpy()
        sums = {name: value for name, value in measured.items() if math.isfinite(value)}
        sums |= counters.count_episodes(ended) | {"steps": reports.shape[0] * reports.shape[1], "iterations": 1}
        if self.curriculum.grows_terrain:
            frontier = reports[:, : self.curriculum.at_frontier]
            sums |= counters.count_obstacles(
                *(frontier[..., column].cpu().numpy() for column in (ZONE, STATUS, POSITION))
            )
        self._shared.tallies[self._rank] += np.array([sums.get(name, 0.0) for name in counters.COUNTERS])
        if dropped := measured["dropped_updates"]:
            self._log.warning(f"Iteration {self.iteration}, dropped {dropped} updates that were not finite")
        if self.report_is_due:
            self.write_log()

    def _own_tally(self) -> dict[str, float]:
        return dict(zip(counters.COUNTERS, self._shared.tallies[self._rank].tolist(), strict=True))

    def write_log(self) -> None:
        now = self._own_tally()
        recent, self._logged = counters.growth(now, self._logged), now
        if recent["iterations"]:
            metrics = counters.means(recent) | self.curriculum.named_levels()
            shown = [name for name in metrics if name in LOGGED or name.endswith("_level")]
            figures = ", ".join(f"{name.replace('_', ' ')} {metrics[name]:.4g}" for name in shown)
            self._log.info(f"Iteration {self.iteration}, steps {now['steps']:.0f}, {figures}")

    def snapshot(self) -> dict[str, Any]:
        generator = {"device": self._generator.device.type, "state": self._generator.get_state()}
        return {"collector": self._collector.snapshot(), "generator": generator, "logged": self._logged}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._logged = snapshot["logged"]
        if snapshot["generator"]["device"] == self._generator.device.type:
            self._generator.set_state(torch.as_tensor(snapshot["generator"]["state"]))
        if not self._collector.restore(snapshot["collector"]):
            self._log.info("The saved episodes do not fit this simulator, so new ones begin")
