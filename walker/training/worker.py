"""One worker: its own walkers, its own copy of the network, and its own log."""

import math
from typing import Any

import numpy as np
import torch

from walker.agent.network import ActorCritic, Shape
from walker.agent.rollout import Collector
from walker.config.training import TrainConfig
from walker.physics.rules import RUNNING
from walker.physics.state import OBSERVATION_SIZE, POSITION, STATUS, ZONE
from walker.runs.logs import Log
from walker.training import tally
from walker.training.curriculum import Curriculum
from walker.training.experience import appraise, shaped_rewards
from walker.training.learner import Learner
from walker.training.schedule import schedule_at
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
        self.learner = Learner(self.network, shared, config, self._generator)
        self.learner.refresh()
        self.curriculum = Curriculum(config, shared.levels)
        seeds = draw_seeds(config.num_envs, config.seed, TRAINING, rank, start)
        simulator = make_simulator(config, device, seeds, *self.curriculum.lanes(0), config.max_episode_length)
        self._collector = Collector(self.network, simulator, config.num_steps, self._generator)
        self._logged = self._own_tally()
        self.samples: dict[str, Any] = {}  # of the latest rollout, for histograms

    @property
    def iteration(self) -> int:
        return int(self._shared.tallies[self._rank, tally.TALLY.index("iterations")])

    @property
    def report_is_due(self) -> bool:
        every = self._config.step_test
        return self.iteration % every % max(1, every // REPORTS_PER_CHECK) == 0

    def iterate(self) -> None:
        """Walk one rollout, and learn from it."""
        config, network = self._config, self.network
        schedule = schedule_at(config, self._shared.steps)
        self.learner.refresh()
        if config.curriculum != "none":
            self._collector.simulator.assign(*self.curriculum.lanes(self.iteration))
        rollout = self._collector.collect(schedule.std_floor)
        rewards = shaped_rewards(rollout.reports, schedule, config.speed_limit)
        observations = rollout.reports[..., :OBSERVATION_SIZE].flatten(0, 1)
        if self._rank == 0:  # one writer keeps the means and variances consistent
            network.observations.update(observations)
            network.rewards.update(rewards.view(-1, 1))
            self._shared.publish_normalisers(self.learner.weights)
        experience, explained = appraise(network, rollout, rewards, config)
        measured = self.learner.learn(experience, schedule) | {"explained_variance": float(explained)}
        self.samples = {"advantages": experience.advantages, "observations": observations}
        self._record(rollout.reports, measured)

    def _record(self, reports: torch.Tensor, measured: dict[str, float]) -> None:
        ended = self.samples["episodes"] = reports[reports[..., STATUS] > RUNNING].cpu().numpy()
        sums = {name: value for name, value in measured.items() if math.isfinite(value)}
        sums |= tally.count_episodes(ended) | {"steps": reports.shape[0] * reports.shape[1], "iterations": 1}
        if self.curriculum.grows_terrain:
            frontier = reports[:, : self.curriculum.at_frontier]
            sums |= tally.count_obstacles(*(frontier[..., column].cpu().numpy() for column in (ZONE, STATUS, POSITION)))
        self._shared.tallies[self._rank] += np.array([sums.get(name, 0.0) for name in tally.TALLY])
        if dropped := measured["dropped_updates"]:
            self._log.warning(f"Iteration {self.iteration}, dropped {dropped} updates that were not finite")
        if self.report_is_due:
            self.write_log()

    def _own_tally(self) -> dict[str, float]:
        return dict(zip(tally.TALLY, self._shared.tallies[self._rank].tolist(), strict=True))

    def write_log(self) -> None:
        now = self._own_tally()
        recent, self._logged = tally.growth(now, self._logged), now
        if recent["iterations"]:
            metrics = tally.means(recent) | self.curriculum.named_levels()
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
