"""The genetic algorithm: tournaments, blend crossover and Gaussian mutation."""

from collections.abc import Sequence

import numpy as np

from walker.evolution.strategies.base import Candidate, Child, Strategy
from walker.evolution.strategies.operators import Operators

MUTATION = 0.1  # a standard deviation, as a share of a setting's range
CROSSOVER_RATE, BLEND, TOURNAMENT = 0.7, 0.25, 2


class Genetic(Strategy):
    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        operators = Operators(seed)
        if not parents:
            return [Child(self.space.start), *(self._newcomer(operators) for _ in range(count - 1))]
        return [self._breed(operators, *self._couple(operators, parents)) for _ in range(count)]

    def _couple(self, operators: Operators, parents: Sequence[Candidate]) -> list[Candidate]:
        return [parents[min(operators.choose(range(len(parents)), TOURNAMENT))] for _ in range(2)]

    def _newcomer(self, operators: Operators) -> Child:
        space = self.space
        (near,) = operators.mutate(list(space.start), 0.0, space.deviations(self.config.body_spread, 0.0), 1.0)
        genome = [at if body else operators.rng.random() for at, body in zip(near, space.is_body, strict=True)]
        return Child(space.bounded(genome))

    def _breed(self, operators: Operators, first: Candidate, second: Candidate) -> Child:
        space, genome, parents = self.space, list(first.genome), [first.id]
        if first is not second and operators.rng.random() < CROSSOVER_RATE:
            blend, _ = operators.blend(list(first.genome), list(second.genome), BLEND)
            # Inherited weights would not walk on a body halfway to another parent's.
            genome = np.where(space.is_body & self.config.inherit, genome, blend).tolist()
            parents.append(second.id)
        operators.mutate(genome, 0.0, space.deviations(self.config.body_mutation, MUTATION), 1.0)
        return Child(space.bounded(genome), tuple(parents))
