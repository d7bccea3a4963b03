"""Breeding and selection, the same however the candidates are tested."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.errors import InputError, RunError
from walker.evolution.job_factory import BREEDING, derived_seed
from walker.evolution.outcome import Outcome
from walker.evolution.space import Genome, Space
from walker.evolution.strategies import Candidate, Child, Showcase, make_strategy
from walker.physics.body import leg_area, standing_height

GAIT = ("energy", "speed", "distance", "falls", "mean_return")


class Generation(NamedTuple):
    """By the number of each row of candidates.csv. An elite's new test has a row, but it keeps its own id."""

    number: int
    children: dict[int, Child]
    elites: dict[int, Candidate]

    def member(self, id: int) -> Child:
        return self.children[id] if id in self.children else Child(self.elites[id].genome, (self.elites[id].id,))


def retested(candidate: Candidate, outcome: Outcome) -> Candidate:
    gait: dict[str, Any] = {name: getattr(outcome, name) or 0.0 for name in GAIT}
    return candidate._replace(fitness=-math.inf if outcome.fitness is None else outcome.fitness, **gait)


class Breeder:
    """`ranked` is the latest generation in which any succeeded, best first, and `kept` what the strategy keeps."""

    def __init__(self, space: Space, config: EvolveConfig, error: type[Exception] = RunError) -> None:
        self._space, self._config, self.strategy = space, config, make_strategy(space, config, error)
        self.ranked: list[Candidate] = []
        self.kept: list[Candidate] = []

    @property
    def elites(self) -> list[Candidate]:
        return [candidate for candidate in self.ranked if not candidate.stopped][: self._config.elites]

    @property
    def parents(self) -> list[Candidate]:
        return self.ranked[: max(self._config.population // 2, self._config.elites)]

    def fittest(self, count: int) -> list[Candidate]:
        known = {candidate.id: candidate for candidate in (*self.kept, *self.ranked)}
        return sorted(known.values(), key=lambda candidate: (-candidate.fitness, candidate.id))[:count]

    def showcase(self) -> Showcase:
        return self.strategy.showcase(self.kept)

    def breed(self, number: int) -> Generation:
        config, first = self._config, number * self._config.population
        elites = dict(enumerate(self.elites, first))
        seed = derived_seed(config.seed, BREEDING, number)
        children = self.strategy.ask(config.population - len(elites), self.parents, seed)
        return Generation(number, dict(enumerate(children, first + len(elites))), elites)

    def candidate(self, id: int, genome: Genome, outcome: Outcome, inherited_steps: int = 0) -> Candidate:
        legs, steps = self._space.legs(genome), inherited_steps + outcome.steps
        untested = Candidate(id, genome, 0.0, 0.0, leg_area(legs), steps, outcome.stopped, standing_height(legs))
        return retested(untested, outcome)

    def select(self, generation: Generation, outcomes: Mapping[int, Outcome]) -> None:
        """Of an elite, only the new fitness counts."""
        inherited = {each.id: each.lineage_steps for each in (*self.kept, *self.ranked) if self._config.inherit}
        elites = [retested(elite, outcomes[id]) for id, elite in generation.elites.items()]
        children = [
            self.candidate(id, genome, outcomes[id], inherited.get(parents[0], 0) if parents else 0)
            for id, (genome, parents) in generation.children.items()
        ]
        ranked = self.strategy.rank([each for each in elites + children if each.fitness > -math.inf])
        if succeeded := [candidate for candidate in ranked if candidate.id in generation.children]:
            self.strategy.tell(succeeded + [child for child in children if child.fitness == -math.inf])
        self.ranked = ranked or self.ranked
        self.kept = self.strategy.kept(self.ranked)

    def snapshot(self) -> dict[str, Any]:
        return {"ranked": self.ranked, "strategy": self.strategy.snapshot()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.ranked = [Candidate(*each) for each in snapshot["ranked"]]
        self.strategy.restore(snapshot["strategy"])
        self.kept = self.strategy.kept(self.ranked)


def check_strategy(space: Space, config: EvolveConfig) -> None:
    """Take it through two made-up generations, before any work starts."""
    breeder = Breeder(space, config, InputError)
    for number in range(2):
        generation = breeder.breed(number)
        ids = [*generation.elites, *generation.children]
        breeder.select(generation, {id: Outcome(300 * math.cos(id), 50 + math.sin(id), 1, speed=3.0) for id in ids})
        breeder.showcase()
        breeder.strategy.centre()
        breeder.restore(breeder.snapshot())
