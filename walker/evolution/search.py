"""The evolution loop: ask the strategy for a generation, evaluate it, and tell the strategy how each did."""

import math
import time
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from walker.config.evolution import EvolveConfig
from walker.errors import InputError, RunError
from walker.evolution.outcome import Outcome
from walker.evolution.space import Genome, Space
from walker.evolution.strategies import Candidate, Child, Generation, Showcase, make_strategy
from walker.evolution.tables import Tables
from walker.physics.body import leg_area, standing_height
from walker.support.seeds import Purpose, derived_seed

MEASURES = ("energy", "speed", "distance", "falls", "mean_return")


class Evaluator(Protocol):
    """A way of giving each member of a generation its fitness."""

    steps: int  # the training steps that have been spent so far

    def evaluate(self, generation: Generation) -> Iterable[tuple[int, Outcome]]:
        """Give each member's id and outcome, in any order."""


def with_outcome(candidate: Candidate, outcome: Outcome) -> Candidate:
    """Return the candidate with the fitness and the measures of this test."""
    measures: dict[str, Any] = {name: getattr(outcome, name) or 0.0 for name in MEASURES}
    fitness = -math.inf if outcome.fitness is None else outcome.fitness
    return candidate._replace(fitness=fitness, walks=outcome.walks is not False, **measures)


class Search:
    """A population and the strategy that breeds it. It does not know how candidates are evaluated.

    Attributes:
        generations: how many have been evaluated.
        ranked: the latest generation in which any candidate succeeded, best first.
        kept: the candidates that the strategy holds on to, such as a Pareto front.
    """

    def __init__(self, space: Space, config: EvolveConfig, error: type[Exception] = RunError) -> None:
        """Start a search with no generations. `error` is what a fault in the user's own strategy is raised as."""
        self._space = space
        self._config = config
        self.strategy = make_strategy(space, config, error)
        self.generations = 0
        self.ranked: list[Candidate] = []
        self.kept: list[Candidate] = []
        self._children: list[Child] | None = None  # asked for, and not yet told
        self._generation_began = time.monotonic()

    def advance(self, evaluator: Evaluator, tables: Tables) -> dict[str, Any]:
        """Run one generation, and return its row of generations.csv."""
        generation = self.ask()
        outcomes = tables.add_candidates(generation, evaluator.evaluate(generation))
        self.tell(outcomes)

        began = self._generation_began
        self._generation_began = time.monotonic()
        return tables.add_generation(generation.number, outcomes, self._generation_began - began, evaluator.steps)

    def ask(self, seed: int | None = None) -> Generation:
        """Return the next generation: the elites and new children. It stays the same until `tell`.

        By default, the `seed` that breeds them follows from the run's.
        """
        config = self._config
        first_id = self.generations * config.population
        elites = dict(enumerate(self.elites, first_id))
        if self._children is None:
            if seed is None:
                seed = derived_seed(config.seed, Purpose.BREEDING, self.generations)
            self._children = self.strategy.ask(config.population - len(elites), self.parents, seed)
        return Generation(self.generations, dict(enumerate(self._children, first_id + len(elites))), elites)

    def tell(self, outcomes: Mapping[int, Outcome]) -> None:
        """Rank the generation by its members' outcomes, and pass that on to the strategy."""
        generation = self.ask()
        elites = [with_outcome(elite, outcomes[id]) for id, elite in generation.elites.items()]
        inherited_steps = {each.id: each.lineage_steps for each in (*self.kept, *self.ranked) if self._config.inherit}
        children = []
        for id, (genome, parents) in generation.children.items():
            earlier_steps = inherited_steps.get(parents[0], 0) if parents else 0
            children.append(self._candidate(id, genome, outcomes[id], earlier_steps))

        ranked = self.strategy.rank([each for each in elites + children if each.fitness > -math.inf])
        succeeded = [each for each in ranked if each.id in generation.children]
        failed = [each for each in children if each.fitness == -math.inf]
        if succeeded:
            self.strategy.tell(succeeded + failed)
        self.ranked = ranked or self.ranked  # if all failed, the last generation breeds again
        self.kept = self.strategy.kept(self.ranked)
        self.generations += 1
        self._children = None

    def _candidate(self, id: int, genome: Genome, outcome: Outcome, earlier_steps: int) -> Candidate:
        legs = self._space.legs(genome)
        steps = earlier_steps + outcome.steps
        untested = Candidate(id, genome, 0.0, 0.0, leg_area(legs), steps, outcome.stopped, standing_height(legs))
        return with_outcome(untested, outcome)

    def sample(self, count: int, seed: int) -> list[Genome]:
        """Return genomes like the next generation's. They will not be evaluated, so the strategy forgets them."""
        before = self.strategy.snapshot()
        children = self.strategy.ask(count, self.parents, seed)
        self.strategy.restore(before)
        return [child.genome for child in children]

    @property
    def elites(self) -> list[Candidate]:
        """The best candidates, which stay for the next generation and are tested again."""
        return [candidate for candidate in self.ranked if not candidate.stopped][: self._config.elites]

    @property
    def parents(self) -> list[Candidate]:
        """The better half of the latest generation."""
        return self.ranked[: max(self._config.population // 2, self._config.elites)]

    def fittest(self, count: int) -> list[Candidate]:
        """Return the fittest of the latest generation and of those that are kept. All that walk come first."""
        known = {candidate.id: candidate for candidate in (*self.kept, *self.ranked)}
        return sorted(known.values(), key=lambda each: (not each.walks, -each.fitness, each.id))[:count]

    def showcase(self) -> Showcase:
        """Return what the strategy has found besides a winner."""
        return self.strategy.showcase(self.kept)

    def checkpoint(self, evaluator_state: dict[str, Any]) -> dict[str, Any]:
        """Return all that a resumed search needs, with the evaluator's own state inside."""
        return {
            "identity": self._config.identity,
            "generations": self.generations,
            "children": self._children,
            "ranked": self.ranked,
            "strategy": self.strategy.snapshot(),
            "evaluator": evaluator_state,
        }

    def restore(self, checkpoint: Mapping[str, Any]) -> dict[str, Any]:
        """Go on from a checkpoint, and return the evaluator's state that it holds."""
        self.generations = checkpoint["generations"]
        children = checkpoint["children"]
        self._children = None if children is None else [Child(genome, tuple(parents)) for genome, parents in children]
        self.ranked = [Candidate(*each) for each in checkpoint["ranked"]]
        self.strategy.restore(checkpoint["strategy"])
        self.kept = self.strategy.kept(self.ranked)
        return dict(checkpoint["evaluator"])


def check_strategy(space: Space, config: EvolveConfig) -> None:
    """Raise InputError unless the user's strategy gets through two made-up generations."""
    search = Search(space, config, InputError)
    for _ in range(2):
        search.tell({id: Outcome(300 * math.cos(id), 50 + math.sin(id), 1, speed=3.0) for id in search.ask().members})
        search.showcase()
        search.strategy.centre()
        search.restore(search.checkpoint({}))
