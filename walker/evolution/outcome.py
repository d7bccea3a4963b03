"""What is learned of one walker from its test."""

import math
from typing import NamedTuple

import numpy as np

from walker.evaluation.fitness import Episodes, Fitness
from walker.physics.body import Body
from walker.physics.constants import STEPS_PER_SECOND

BATCHES = 8


class Outcome(NamedTuple):
    """With no fitness, it failed. `halfway` is its best check up to the point where losers are stopped.

    `trimmed_fitness` leaves out the worst episode, and `batch_fitnesses` are those of equal parts of the episodes.
    """

    fitness: float | None = None
    energy: float | None = None
    steps: int = 0
    halfway: float | None = None
    stopped: bool = False
    seconds: float = 0.0
    troubles: tuple[str, ...] = ()
    log: str = ""
    model: bytes | None = None
    speed: float | None = None
    distance: float | None = None
    falls: float | None = None
    mean_return: float | None = None
    trimmed_fitness: float | None = None
    batch_fitnesses: tuple[float, ...] = ()

    @property
    def merit(self) -> float:
        """What a winner is chosen by: one fall is mostly luck, and outweighs the gap between two good walkers."""
        return next((each for each in (self.trimmed_fitness, self.fitness) if each is not None), -math.inf)


def measured(outcome: Outcome, last_reports: np.ndarray, body: Body, fitness: Fitness) -> Outcome:
    episodes = Episodes.from_reports(last_reports, body)
    outcome = outcome._replace(
        fitness=fitness(episodes),
        energy=float(episodes.energies.mean()),
        speed=float(STEPS_PER_SECOND * episodes.distances.sum() / episodes.lengths.sum()),
        distance=float(episodes.distances.mean()),
        falls=float(episodes.fell.mean()),
        mean_return=float(episodes.returns.mean()),
    )
    if len(last_reports) < BATCHES:
        return outcome
    parts = [np.delete(last_reports, episodes.returns.argmin(), axis=0), *np.array_split(last_reports, BATCHES)]
    trimmed, *batches = (fitness(Episodes.from_reports(part, body)) for part in parts)
    return outcome._replace(trimmed_fitness=trimmed, batch_fitnesses=tuple(batches))


def settled(outcome: Outcome) -> Outcome:
    """A fitness that is not a number is a failure."""
    if outcome.fitness is None or math.isfinite(outcome.fitness + (outcome.energy or 0)):
        return outcome
    troubles = (*outcome.troubles, "its fitness is not finite")
    return Outcome(steps=outcome.steps, seconds=outcome.seconds, troubles=troubles, log=outcome.log)
