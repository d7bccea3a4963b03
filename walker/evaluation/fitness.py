"""Fitness: what the tester and the evolution select by. Higher is better."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from walker.errors import InputError, RunError
from walker.evaluation.gait import weight_of
from walker.physics import state
from walker.physics.body import STOCK_BODY, Body, leg_area
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.rules import FELL, FINISHED
from walker.physics.terrain import FINISH_X, START_X
from walker.support.user_code import UserCode

COURSE_LENGTH = float(FINISH_X - START_X)
LEAST_DISTANCE = 0.01  # m


class Episodes(NamedTuple):
    """The episodes of one walker, as arrays with an entry for each. Distances are in metres, and energies in points.

    `fell` counts a stagnation too. `weight` is the walker's, in newtons. Where the tasks change the body, it and
    `leg_area` are means over the metres walked.
    """

    returns: np.ndarray
    lengths: np.ndarray
    distances: np.ndarray
    energies: np.ndarray
    fell: np.ndarray
    leg_area: float
    weight: float

    @classmethod
    def from_reports(cls, last_reports: np.ndarray, body: Body | Sequence[Body]) -> "Episodes":
        """Return the episodes from the last report row of each. They have one `body`, or one each."""
        columns = last_reports.astype(float).T
        distances = columns[state.POSITION] - float(START_X)
        bodies = [body] if isinstance(body, Body) else body

        def mean(measure: Callable[[Body], float]) -> float:
            if len(set(bodies)) == 1:
                return measure(bodies[0])
            return float(np.average([measure(each) for each in bodies], weights=distances.clip(LEAST_DISTANCE)))

        return cls(
            returns=columns[state.EPISODE_RETURN],
            lengths=columns[state.EPISODE_STEPS].astype(int),
            distances=distances,
            energies=columns[state.EPISODE_EFFORT],
            fell=columns[state.STATUS] >= FELL,
            leg_area=mean(lambda each: leg_area(each.legs)),
            weight=mean(weight_of),
        )


def mean_return(episodes: Episodes) -> float:
    return float(episodes.returns.mean())


def speed(episodes: Episodes) -> float:
    """Return the mean speed in m/s, weighted by the share of the course that was covered.

    Without that weight, diving forward and falling would be the fastest gait.
    """
    covered = (episodes.distances / COURSE_LENGTH).clip(0, 1)
    return float(np.mean(covered * STEPS_PER_SECOND * episodes.distances / episodes.lengths))


def cost_of_transport(episodes: Episodes) -> float:
    """Return minus the energy spent for each newton of weight and each metre walked.

    Each fall adds 100 points to the energy. Without that, diving forward and falling would be the cheapest gait.
    """
    cost = episodes.energies.sum() + 100 * episodes.fell.sum()
    return float(-cost / (episodes.weight * max(episodes.distances.sum(), LEAST_DISTANCE)))


Fitness = Callable[[Episodes], float]
BUILT_IN: dict[str, Fitness] = {"return": mean_return, "speed": speed, "cost_of_transport": cost_of_transport}


def fitness_function(option: str, error: type[Exception] = RunError) -> Fitness:
    """Return the function that `--fitness` names. A fault in a user's own is raised as `error`."""
    if not isinstance(option, UserCode):
        return BUILT_IN[option]
    function = option.load()

    def checked(episodes: Episodes) -> float:
        with option.blamed(error):
            value = function(episodes)
        if np.shape(value) != () or np.asarray(value).dtype.kind not in "biuf" or not math.isfinite(value):
            raise option.fault(f"must return one finite number, not {' '.join(repr(value).split()):.60}", error)
        return float(value)

    return checked


def check_fitness(option: str) -> None:
    """Try a fitness on two made-up episodes, a finish and a fall, and raise InputError if it fails."""
    rows = np.zeros((2, state.REPORT_WIDTH))
    columns = [state.EPISODE_RETURN, state.EPISODE_STEPS, state.POSITION, state.EPISODE_EFFORT, state.STATUS]
    rows[:, columns] = (320, 1100, FINISH_X, 44, FINISHED), (-50, 300, START_X + 14, 11, FELL)
    fitness_function(option, InputError)(Episodes.from_reports(rows, STOCK_BODY))
