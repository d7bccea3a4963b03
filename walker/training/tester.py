"""Measures the deterministic policy's fitness as training goes, and keeps the best weights."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from walker.config.training import TrainConfig
from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.evaluation.fitness import Episodes, fitness_function
from walker.learning.episodes import play_on_course
from walker.learning.network import ActorCritic
from walker.runs.logs import Log
from walker.support.seeds import Purpose, draw_seeds
from walker.training.callbacks import Callbacks

RECENT_CHECKS = 5
WALKING_RETURN = 150.0
COLLAPSED_RETURN = 0.0
FINAL_MULTIPLE = 4  # of tester_episodes, for each finalist
SOLVED_MULTIPLE = 4  # of tester_episodes, in each round
SOLVED_ROUNDS = 2
SOLVED_MARGIN = 2.0  # points
SOLVED_ERRORS = 3.0  # standard errors of a 100-episode score
play_episodes = play_on_course


class Verdict(NamedTuple):
    """A copy of the weights after so many steps, and how they did."""

    weights: dict[str, Any]
    steps: int
    fitness: float
    mean_return: float


class Tester:
    """Checks rank 0's `network`, always on the same terrains. Whatever a check suggests is confirmed on fresh ones.

    `history` holds the mean returns of the recent checks, and `fitness` the latest one's fitness.
    """

    def __init__(self, config: TrainConfig, network: ActorCritic, log: Log, callbacks: Callbacks) -> None:
        self._config = config
        self._network = network
        self._log = log
        self._callbacks = callbacks
        self._seed = config.seed if callbacks.test_seed is None else callbacks.test_seed
        self._fitness_of = fitness_function(config.fitness)
        self.history: list[float] = []
        self.best: Verdict | None = None
        self.fitness = math.nan
        self.solved = False

    def play(self, bodies: np.ndarray, seeds: Sequence[int]) -> np.ndarray:
        """Return the last report of an episode for each seed. `bodies` has one row, or one for each seed."""
        return play_on_course(self._network, self._config, seeds, bodies, self._callbacks.contexts(bodies))

    def _episodes(self, multiple: int, purpose: Purpose, *indices: int) -> Episodes:
        seeds = draw_seeds(multiple * self._config.tester_episodes, self._seed, purpose, *indices)
        body = self._callbacks.tested_body() or self._config.walker_body
        return Episodes.from_reports(self.play(np.array([body]), seeds), body)

    def _weights(self) -> dict[str, Any]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._network.state_dict().items()}

    def check(self, iteration: int, steps: int) -> bool:
        """Test the network as it stands, and return whether it is the new best."""
        played = self._episodes(1, Purpose.TESTER_CHECKS)
        mean_return = float(played.returns.mean())
        fitness = self._fitness_of(played)
        may_be_solved = self._config.stop_when_solved and mean_return >= SOLVED_SCORE + SOLVED_MARGIN
        solved = may_be_solved and self._confirm_solved(iteration)
        self.history = [*self.history, mean_return][-RECENT_CHECKS:]
        self.fitness = fitness
        line = f"Iteration {iteration}, episode reward {mean_return:.1f}, recent reward mean {fmean(self.history):.1f}"
        self._log.info(line if self._config.fitness == "return" else f"{line}, fitness {fitness:.5g}")
        improved = solved or self.best is None or fitness > self.best.fitness
        if improved:
            self.best = Verdict(self._weights(), steps, fitness, mean_return)
            self.solved = solved
        return improved

    @property
    def sees_collapse(self) -> bool:
        """Whether a policy that once walked now gets nowhere. A user's reward may want just that."""
        walked = self.best is not None and self.best.mean_return >= WALKING_RETURN
        return walked and self.history[-1] < COLLAPSED_RETURN and self._config.reward is None

    def _confirm_solved(self, iteration: int) -> bool:
        """Return whether fresh episodes solve the course. They come in rounds, so that a plain miss costs little."""
        returns = np.empty(0)
        for attempt in range(SOLVED_ROUNDS):
            played = self._episodes(SOLVED_MULTIPLE, Purpose.TESTER_CONFIRMATION, iteration, attempt)
            returns = np.append(returns, played.returns)
            standard_error = returns.std() / math.sqrt(SOLVED_EPISODES)
            if returns.mean() - SOLVED_ERRORS * standard_error < SOLVED_SCORE + SOLVED_MARGIN:
                return False
        return True

    def choose(self, steps: int) -> Verdict:
        """Return the better, on fresh episodes, of the best so far and the network as it stands."""
        if self.solved and self.best is not None:
            return self.best
        finalists = [(self._weights(), steps)]
        if self.best is not None and self.best.steps != steps:
            finalists.append((self.best.weights, self.best.steps))
        verdicts = []
        for weights, trained in finalists:
            self._network.load_state_dict(weights)
            played = self._episodes(FINAL_MULTIPLE, Purpose.TESTER_CONFIRMATION)
            verdicts.append(Verdict(weights, trained, self._fitness_of(played), float(played.returns.mean())))
        return max(verdicts, key=lambda verdict: verdict.fitness)

    def snapshot(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best and self.best._asdict(), "solved": self.solved}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.history = snapshot["history"]
        self.solved = snapshot["solved"] and self._config.stop_when_solved
        self.best = snapshot["best"] and Verdict(**snapshot["best"])
