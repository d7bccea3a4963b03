"""Measures the deterministic policy's fitness as training goes, and keeps the best snapshot."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch

from walker.agent.network import ActorCritic
from walker.agent.policy import BatchedPolicy
from walker.agent.rollout import as_buffer
from walker.config.training import TrainConfig
from walker.envs.courses import COURSES, SOLVED_EPISODES, SOLVED_SCORE
from walker.execution.cuda_graph import CudaGraph
from walker.physics import state
from walker.physics.rules import RUNNING
from walker.runs.logs import Log
from walker.support.interrupts import stop_if_interrupted
from walker.training.simulators import CHECKS, CONFIRMATION, draw_seeds, make_simulator

RECENT = 5
WALKING_FITNESS, COLLAPSED_FITNESS = 150.0, 0.0
FINAL_MULTIPLE, SOLVED_MULTIPLE = 4, 8  # of tester_episodes
SOLVED_MARGIN, SOLVED_ERRORS = 2.0, 3.0  # points, and standard errors of a 100-episode score
STEPS_BETWEEN_LOOKS = 25  # at whether every episode has ended


def play_episodes(network: ActorCritic, config: TrainConfig, seeds: Sequence[int]) -> np.ndarray:
    """The last report of an episode for each seed, on the target body and course."""
    device = network.observations.mean.device
    max_steps = COURSES[config.env].max_steps
    simulator = make_simulator(config, device, seeds, config.walker_body, config.terrain, max_steps)
    actions = torch.zeros(len(seeds), state.ACTION_SIZE, device=device)
    reports = torch.zeros(STEPS_BETWEEN_LOOKS, len(seeds), state.REPORT_WIDTH, device=device)
    action_buffer, report_buffers = as_buffer(actions), [as_buffer(row) for row in reports]
    observations = reports[..., : state.OBSERVATION_SIZE].unbind()
    driver, last = BatchedPolicy(network, len(seeds)), np.zeros((len(seeds), state.REPORT_WIDTH), np.float32)

    def walk() -> torch.Tensor:
        with driver.in_place():
            for buffer, seen in zip(report_buffers, observations, strict=True):
                simulator.step(action_buffer, buffer)
                actions.copy_(driver.act(seen))
                stop_if_interrupted()
        return reports

    replay = CudaGraph[torch.Tensor](device) if config.on_gpu else None
    while (last[:, state.STATUS] == RUNNING).any():
        stop_if_interrupted()
        steps = (replay(walk) if replay else walk()).cpu().numpy()
        for step, lane in np.argwhere(steps[..., state.STATUS] > RUNNING):
            if last[lane, state.STATUS] == RUNNING:
                last[lane] = steps[step, lane]
    return last


class Verdict(NamedTuple):
    weights: dict[str, Any]
    steps: int
    fitness: float


class Tester:
    """Every check uses the same terrains. Whatever a check suggests is confirmed on fresh ones."""

    def __init__(self, config: TrainConfig, network: ActorCritic, log: Log, seed: int) -> None:
        self._config, self._network, self._log, self._seed = config, network, log, seed
        self.history: list[float] = []
        self.best: Verdict | None = None
        self.solved = False

    def _returns(self, multiple: int, *purpose: int) -> np.ndarray:
        seeds = draw_seeds(multiple * self._config.tester_episodes, self._seed, *purpose)
        return play_episodes(self._network, self._config, seeds)[:, state.EPISODE_RETURN].astype(float)

    def _snapshot(self, steps: int, fitness: float) -> Verdict:
        weights = {name: tensor.to("cpu", copy=True) for name, tensor in self._network.state_dict().items()}
        return Verdict(weights, steps, fitness)

    def check(self, iteration: int, steps: int) -> bool:
        """Test the network as it stands. True if it is the new best."""
        fitness = float(self._returns(1, CHECKS).mean())
        solved = (
            self._config.stop_when_solved
            and fitness >= SOLVED_SCORE + SOLVED_MARGIN
            and self._confirm_solved(iteration)
        )
        self.history = [*self.history, fitness][-RECENT:]
        self._log.info(
            f"Iteration {iteration}, episode reward {fitness:.1f}, recent reward mean {fmean(self.history):.1f}"
        )
        improved = solved or self.best is None or fitness > self.best.fitness
        if improved:
            self.best, self.solved = self._snapshot(steps, fitness), solved
        return improved

    @property
    def sees_collapse(self) -> bool:
        """Whether a policy that once walked now gets nowhere."""
        return self.best is not None and self.best.fitness >= WALKING_FITNESS and self.history[-1] < COLLAPSED_FITNESS

    def _confirm_solved(self, iteration: int) -> bool:
        """In rounds, so that one which is plainly not there yet costs little."""
        returns = np.empty(0)
        for attempt in range(2):
            returns = np.append(returns, self._returns(SOLVED_MULTIPLE // 2, CONFIRMATION, iteration, attempt))
            if (
                returns.mean() - SOLVED_ERRORS * returns.std() / math.sqrt(SOLVED_EPISODES)
                < SOLVED_SCORE + SOLVED_MARGIN
            ):
                return False
        return True

    def choose(self, steps: int) -> Verdict:
        """The better, on fresh episodes, of the best so far and the network as it stands."""
        if self.solved and self.best is not None:
            return self.best
        finalists = [self._snapshot(steps, math.nan)]
        if self.best is not None and self.best.steps != steps:
            finalists.append(self.best)
        verdicts = []
        for finalist in finalists:
            self._network.load_state_dict(finalist.weights)
            verdicts.append(finalist._replace(fitness=float(self._returns(FINAL_MULTIPLE, CONFIRMATION).mean())))
        return max(verdicts, key=lambda verdict: verdict.fitness)

    def snapshot(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best and self.best._asdict(), "solved": self.solved}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.history, self.solved = snapshot["history"], snapshot["solved"] and self._config.stop_when_solved
        self.best = snapshot["best"] and Verdict(**snapshot["best"])
