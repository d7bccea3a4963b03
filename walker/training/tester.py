"""Measures the deterministic policy's fitness as training goes, and keeps the best weights."""

import math
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from walker.config.training import TrainConfig
from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.evaluation.fitness import Episodes, fitness_function
from walker.evaluation.frontier import fast_frontier
from walker.evaluation.walking import why_not_walking
from walker.learning.episodes import bodies_played, play_on_course, play_to_the_end
from walker.learning.network import ActorCritic
from walker.physics.body import Body
from walker.physics.levels import ANY_LEVEL
from walker.physics.rules import FELL
from walker.physics.state import POSITION, STATUS
from walker.physics.terrain import GRASS_COURSE, START_X
from walker.runs.logs import Log
from walker.runs.models import Model
from walker.support.seeds import FIRST_TRAINING_SEED, Purpose, draw_seeds
from walker.tasks.suites import share_mastered
from walker.training.callbacks import Callbacks

RECENT_CHECKS = 5
WALKING_RETURN = 150.0
COLLAPSED_RETURN = 0.0
FINAL_MULTIPLE = 4  # in the final choice, each set of weights plays up to this many times tester_episodes
STEPS_FOR_EACH_MULTIPLE = 1_000_000  # that multiple grows by 1 for each this many steps of training
SOLVED_MULTIPLE = 2  # each round of the test for being solved plays this many times tester_episodes
SOLVED_ROUNDS = 2
SOLVED_MARGIN = 2.0  # points
SOLVED_ERRORS = 3.0  # standard errors of a 100-episode score
FAR = 22.0  # m, a quarter of the course
LOADED_MODEL_EPISODES = 32
STEPS_BETWEEN_FRONTIERS = 10_000_000  # measuring the frontier takes about 400,000 steps


class TestedWeights(NamedTuple):
    """A copy of the weights at some step of the training, with the results of their test."""

    weights: dict[str, Any]
    steps: int
    fitness: float
    mean_return: float


def _tested_body(config: TrainConfig, callbacks: Callbacks) -> Body:
    return callbacks.tested_body() or config.walker_body


def gets_far(network: ActorCritic, config: TrainConfig, callbacks: Callbacks) -> bool:
    """Return whether a loaded network already covers a good part of the course, with the body to be trained."""
    bodies = np.array([_tested_body(config, callbacks)])
    seeds = draw_seeds(min(config.tester_episodes, LOADED_MODEL_EPISODES), config.seed, Purpose.TESTER_CHECKS)
    endings = play_on_course(network, config, seeds, bodies, callbacks.contexts(bodies))
    return bool(endings[:, POSITION].mean() - START_X > FAR)


class Tester:
    """Measures the fitness of rank 0's `network` at regular checks, and keeps the best weights.

    Every check plays the same terrains. The final choice of weights, and any claim to be solved, use fresh terrains.

    `history` holds the mean returns of the recent checks, and `figures` the latest one's fitness and other columns.
    """

    def __init__(self, config: TrainConfig, network: ActorCritic, log: Log, callbacks: Callbacks) -> None:
        self._config = config
        self._network = network
        self._log = log
        self._callbacks = callbacks
        self._fitness_of = fitness_function(config.fitness)
        self.history: list[float] = []
        self.best: TestedWeights | None = None
        self.figures: dict[str, float] = {}
        self.solved = False

    @property
    def _body(self) -> Body:
        return _tested_body(self._config, self._callbacks)

    def play(self, bodies: np.ndarray, seeds: Sequence[int], terrain: ArrayLike | None = None) -> np.ndarray:
        """Return the last report of an episode for each seed. `bodies` has one row, or one for each seed."""
        return play_on_course(self._network, self._config, seeds, bodies, self._callbacks.contexts(bodies), terrain)

    def _test(self, multiple: int, purpose: Purpose, *indices: int) -> tuple[np.ndarray, Episodes]:
        """Play `multiple` times tester_episodes. Return the episodes' last reports, and the same as `Episodes`."""
        seeds = draw_seeds(multiple * self._config.tester_episodes, self._config.seed, purpose, *indices)
        endings = self.play(np.array([self._body]), seeds)
        return endings, Episodes.from_reports(endings, bodies_played(self._config, seeds, self._body))

    def _weights(self) -> dict[str, Any]:
        return {name: tensor.to("cpu", copy=True) for name, tensor in self._network.state_dict().items()}

    def check(self, iteration: int, steps: int) -> bool:
        """Test the network as it stands, and return whether it is the new best."""
        _, played = self._test(1, Purpose.TESTER_CHECKS)
        mean_return = float(played.returns.mean())
        fitness = self._fitness_of(played)
        may_be_solved = self._config.stop_when_solved and mean_return >= SOLVED_SCORE + SOLVED_MARGIN
        solved = may_be_solved and self._confirm_solved(iteration)
        self.history = [*self.history, mean_return][-RECENT_CHECKS:]
        self.figures = {"fitness": fitness} | self._frontier_if_due(iteration)
        if self._config.tests_several_tasks:
            self.figures["mastered"] = share_mastered(played.returns)
        line = f"Iteration {iteration}, episode reward {mean_return:.1f}, recent reward mean {fmean(self.history):.1f}"
        own_fitness = "" if self._config.fitness == "return" else f", fitness {fitness:.5g}"
        self._log.info(f"{line}{own_fitness}, steps {steps}")
        improved = solved or self.best is None or fitness > self.best.fitness or self._prefers_newer
        if improved:
            self.best = TestedWeights(self._weights(), steps, fitness, mean_return)
            self.solved = solved
        return improved

    @property
    def _prefers_newer(self) -> bool:
        """Whether the present weights replace the best ones, whatever their fitness.

        A user's own reward asks for something that the return does not measure, so the return cannot choose the
        weights. A user's own fitness can. But even then, the newer weights replace a loaded model that has not been
        trained yet.
        """
        is_loaded = self.best is not None and self.best.steps == 0
        return self._config.reward is not None and (self._config.fitness == "return" or is_loaded)

    def _frontier_if_due(self, iteration: int) -> dict[str, float]:
        """Return the largest obstacles that are passed, every so many checks of a training on levels."""
        config = self._config
        steps_per_check = config.step_test * config.workers * config.rollout_steps
        interval = config.step_test * max(round(STEPS_BETWEEN_FRONTIERS / steps_per_check), 1)
        if config.terrain != ANY_LEVEL or iteration == 0 or iteration % interval:
            return {}
        play = partial(play_to_the_end, self._network, contexts=self._callbacks.contexts(np.array([self._body])))
        frontier = fast_frontier(play, self._body, FIRST_TRAINING_SEED)
        return {f"frontier_{kind}": size for kind, size in frontier.items()}

    @property
    def sees_collapse(self) -> bool:
        """Whether a policy that once walked now gets nowhere.

        It is never true with a user's own reward, which may be asking the walker to stay where it is.
        """
        walked = self.best is not None and self.best.mean_return >= WALKING_RETURN
        return walked and self.history[-1] < COLLAPSED_RETURN and self._config.reward is None

    def _confirm_solved(self, iteration: int) -> bool:
        """Return whether fresh episodes solve the course. They are played in rounds, so a clear miss ends early."""
        returns = np.empty(0)
        for attempt in range(SOLVED_ROUNDS):
            _, played = self._test(SOLVED_MULTIPLE, Purpose.TESTER_CONFIRMATION, iteration, attempt)
            returns = np.append(returns, played.returns)
            standard_error = returns.std() / math.sqrt(SOLVED_EPISODES)
            if returns.mean() - SOLVED_ERRORS * standard_error < SOLVED_SCORE + SOLVED_MARGIN:
                return False
        return True

    def choose(self, steps: int, earlier: Model | None = None) -> tuple[TestedWeights, str | None]:
        """Return the weights to save, and a sentence on why they do not walk, which is None if they do.

        The present weights, the best so far and any `earlier` model all play fresh episodes, and the fittest is chosen.
        """
        if self.solved and self.best is not None:
            return self.best, None
        finalists = {steps: self._weights()}
        for rival in (self.best, earlier):
            if rival is not None and not self._prefers_newer:
                finalists.setdefault(rival.steps, rival.weights)
        multiple = min(math.ceil(max(steps, 1) / STEPS_FOR_EACH_MULTIPLE), FINAL_MULTIPLE)
        contenders = []
        for trained, weights in finalists.items():
            self._network.load_state_dict(weights)
            endings, played = self._test(multiple, Purpose.TESTER_CONFIRMATION)
            tested = TestedWeights(weights, trained, self._fitness_of(played), float(played.returns.mean()))
            contenders.append((tested, self._why_not_walking(endings)))
        return max(contenders, key=lambda pair: pair[0].fitness)

    def _why_not_walking(self, endings: np.ndarray) -> str | None:
        """Return why these episodes do not count as walking, or None if they do.

        A walker that the first obstacle beats gets a second chance on grass.
        """

        def judged(endings: np.ndarray) -> str | None:
            return why_not_walking(endings[:, POSITION] - START_X, endings[:, STATUS] == FELL, self._body.legs)

        why_not = judged(endings)
        if why_not is None or (self._config.terrain == GRASS_COURSE and not self._config.test_tasks):
            return why_not
        seeds = draw_seeds(self._config.tester_episodes, self._config.seed, Purpose.TESTER_CONFIRMATION)
        walks_on_grass = judged(self.play(np.array([self._body]), seeds, GRASS_COURSE)) is None
        return None if walks_on_grass else why_not

    def snapshot(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best and self.best._asdict(), "solved": self.solved}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.history = snapshot["history"]
        self.solved = snapshot["solved"] and self._config.stop_when_solved
        self.best = snapshot["best"] and TestedWeights(**snapshot["best"])
