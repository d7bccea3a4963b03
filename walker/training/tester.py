"""Measures the deterministic policy's fitness as training goes, and keeps the best snapshot."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from walker.agent import episodes
from walker.agent.network import ActorCritic
from walker.config.training import TrainConfig
from walker.envs.courses import COURSES, SOLVED_EPISODES, SOLVED_SCORE
from walker.evaluation.fitness import Episodes, fitness_function
from walker.runs.logs import Log
from walker.support.seeds import draw_seeds
from walker.training.callbacks import Callbacks
from walker.training.simulators import CHECKS, CONFIRMATION, make_simulator

RECENT = 5
WALKING_RETURN, COLLAPSED_RETURN = 150.0, 0.0
FINAL_MULTIPLE, SOLVED_MULTIPLE = 4, 8  # of tester_episodes
SOLVED_MARGIN, SOLVED_ERRORS = 2.0, 3.0  # points, and standard errors of a 100-episode score


def play_episodes(
    network: ActorCritic,
    config: TrainConfig,
    seeds: Sequence[int],
    bodies: ArrayLike | None = None,
    contexts: ArrayLike | None = None,
) -> np.ndarray:
    """The last report of an episode for each seed, on the target course. By default, with the target body."""
    device, max_steps = network.observations.mean.device, COURSES[config.env].max_steps
    bodies = config.walker_body if bodies is None else bodies
    simulator = make_simulator(config, device, seeds, bodies, config.terrain, max_steps)
    return episodes.play_episodes(network, simulator, contexts, as_graph=config.on_gpu)


class Verdict(NamedTuple):
    weights: dict[str, Any]
    steps: int
    fitness: float
    mean_return: float


class Tester:
    """Every check uses the same terrains. Whatever a check suggests is confirmed on fresh ones.

    `history` holds the mean returns of the recent checks, and `fitness` the latest one's fitness.
    """

    def __init__(
        self, config: TrainConfig, network: ActorCritic, log: Log, seed: int, population: Callbacks | None = None
    ) -> None:
        self._config, self._network, self._log, self._seed, self._population = config, network, log, seed, population
        self._fitness_of = fitness_function(config.fitness)
        self.history: list[float] = []
        self.best: Verdict | None = None
        self.fitness, self.solved = math.nan, False

    def play(self, bodies: np.ndarray, seeds: Sequence[int]) -> np.ndarray:
        """For a population, whose policy is told each body."""
        assert self._population is not None
        return play_episodes(self._network, self._config, seeds, bodies, self._population.contexts(bodies))

    def _episodes(self, multiple: int, *purpose: int) -> Episodes:
        seeds = draw_seeds(multiple * self._config.tester_episodes, self._seed, *purpose)
        if self._population is None:
            return Episodes.from_reports(play_episodes(self._network, self._config, seeds), self._config.walker_body)
        body = self._population.tested_body()
        return Episodes.from_reports(self.play(np.array([body]), seeds), body)

    def _weights(self) -> dict[str, Any]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._network.state_dict().items()}

    def check(self, iteration: int, steps: int) -> bool:
        """Test the network as it stands. True if it is the new best."""
        played = self._episodes(1, CHECKS)
        mean_return, fitness = float(played.returns.mean()), self._fitness_of(played)
        solved = (
            self._config.stop_when_solved
            and mean_return >= SOLVED_SCORE + SOLVED_MARGIN
            and self._confirm_solved(iteration)
        )
        self.history, self.fitness = [*self.history, mean_return][-RECENT:], fitness
        line = f"Iteration {iteration}, episode reward {mean_return:.1f}, recent reward mean {fmean(self.history):.1f}"
        self._log.info(line if self._config.fitness == "return" else f"{line}, fitness {fitness:.5g}")
        improved = solved or self.best is None or fitness > self.best.fitness
        if improved:
            self.best, self.solved = Verdict(self._weights(), steps, fitness, mean_return), solved
        return improved

    @property
    def sees_collapse(self) -> bool:
        """Whether a policy that once walked now gets nowhere. A user's reward may want just that."""
        walked = self.best is not None and self.best.mean_return >= WALKING_RETURN
        return walked and self.history[-1] < COLLAPSED_RETURN and self._config.reward is None

    def _confirm_solved(self, iteration: int) -> bool:
        """In rounds, so that one which is plainly not there yet costs little."""
        returns = np.empty(0)
        for attempt in range(2):
            returns = np.append(returns, self._episodes(SOLVED_MULTIPLE // 2, CONFIRMATION, iteration, attempt).returns)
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
        finalists = [(self._weights(), steps)]
        if self.best is not None and self.best.steps != steps:
            finalists.append((self.best.weights, self.best.steps))
        verdicts = []
        for weights, trained in finalists:
            self._network.load_state_dict(weights)
            played = self._episodes(FINAL_MULTIPLE, CONFIRMATION)
            verdicts.append(Verdict(weights, trained, self._fitness_of(played), float(played.returns.mean())))
        return max(verdicts, key=lambda verdict: verdict.fitness)

    def snapshot(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best and self.best._asdict(), "solved": self.solved}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.history, self.solved = snapshot["history"], snapshot["solved"] and self._config.stop_when_solved
        self.best = snapshot["best"] and Verdict(**snapshot["best"])
