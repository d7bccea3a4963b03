"""The figures that evaluating one walker gives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from walker.evaluation.fitness import Episodes, Fitness
from walker.evaluation.walking import why_not_walking
from walker.physics import state
from walker.physics.body import Body
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.rules import FELL

FEWEST_TO_TRIM = 8  # the worst episode is left out only from a test of at least this many


class OutOfTime(Exception):
    """Ends a search that --max_seconds has cut off before it had a winner. `facts` are keys for result.json."""

    def __init__(self, **facts: float) -> None:
        self.facts = facts


class Outcome(NamedTuple):
    """What came of one walker's training and test. If it has no fitness, it failed, and `troubles` say why."""

    fitness: float | None = None
    energy: float | None = None
    steps: int = 0
    halfway: float | None = None  # its best fitness up to halfway, where weak candidates are stopped
    stopped: bool = False
    seconds: float = 0.0
    troubles: tuple[str, ...] = ()
    log: str = ""
    model: bytes | None = None
    speed: float | None = None
    distance: float | None = None
    falls: float | None = None
    mean_return: float | None = None
    trimmed_fitness: float | None = None  # without the worst episode
    walks: bool | None = None  # None if that is not known
    why_not: str | None = None
    is_cut_off: bool = False  # whether max_seconds stopped it, in which case it says nothing about the walker

    @property
    def merit(self) -> tuple[bool, float]:
        """The key by which a winner is chosen: whether it walks, and then its fitness without its worst episode.

        That episode is left out because one fall is mostly luck, and would outweigh the gap between two good walkers.
        """
        if self.fitness is None:
            return False, -math.inf
        return self.walks is not False, self.fitness if self.trimmed_fitness is None else self.trimmed_fitness


def measured(
    outcome: Outcome, last_reports: np.ndarray, body: Body, fitness: Fitness, played: Sequence[Body] = ()
) -> Outcome:
    """Return `outcome` with the figures of a test filled in.

    If the test's tasks change the body, `played` has the body of each episode. Otherwise all have `body`.
    """
    bodies = list(played) or [body] * len(last_reports)
    episodes = Episodes.from_reports(last_reports, bodies)
    why_not = why_not_walking(episodes.distances, last_reports[:, state.STATUS] == FELL, body.legs)
    outcome = outcome._replace(
        walks=why_not is None,
        why_not=why_not,
        fitness=fitness(episodes),
        energy=float(episodes.energies.mean()),
        speed=float(STEPS_PER_SECOND * episodes.distances.sum() / episodes.lengths.sum()),
        distance=float(episodes.distances.mean()),
        falls=float(episodes.fell.mean()),
        mean_return=float(episodes.returns.mean()),
    )
    if len(last_reports) < FEWEST_TO_TRIM:
        return outcome
    worst = episodes.returns.argmin()
    trimmed = Episodes.from_reports(np.delete(last_reports, worst, axis=0), bodies[:worst] + bodies[worst + 1 :])
    return outcome._replace(trimmed_fitness=fitness(trimmed))


def failed_unless_finite(outcome: Outcome) -> Outcome:
    """Return the outcome, or a failure if its fitness or energy is not a finite number."""
    if outcome.fitness is None or math.isfinite(outcome.fitness + (outcome.energy or 0)):
        return outcome
    troubles = (*outcome.troubles, "its fitness is not finite")
    return Outcome(steps=outcome.steps, seconds=outcome.seconds, troubles=troubles, log=outcome.log)
