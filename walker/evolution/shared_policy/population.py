"""The search as a training sees it: a pool of bodies that moves a generation at a time, and closes on the winner."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.config.genes import PHYSICS_GENES, SEGMENTS
from walker.evaluation.fitness import fitness_function
from walker.evolution.breeder import Breeder, Generation
from walker.evolution.job_factory import POOL, TERRAINS, derived_seed
from walker.evolution.outcome import Outcome, measured, settled
from walker.evolution.space import Genome, Space
from walker.evolution.strategies import Candidate, Child
from walker.evolution.tables import CANDIDATES, GENERATIONS, Tables
from walker.physics import state
from walker.physics.body import Body
from walker.physics.rules import FELL, PENALTY
from walker.support.seeds import draw_seeds
from walker.training.callbacks import POOL_SIZE, Callbacks, Play, Status

CONTEXT_GAIN = 2.0  # of a body's log-scales
SETTLING_SHARE, SETTLING_STAGES = 0.1, 20  # the share of total_steps over which the pool closes
FINALISTS = 8


def _varying_columns(names: Sequence[str]) -> list[int]:
    legs = range(len(SEGMENTS)) if set(names) & set(SEGMENTS) else range("scale_legs" in names)
    return [*legs, *(column for column, name in enumerate(PHYSICS_GENES, len(SEGMENTS)) if name in names)]


class BodyPopulation(Callbacks):
    """The workers train on a generation's bodies, and on more bred like them, until it is due to be tested."""

    growing_files = (CANDIDATES, GENERATIONS)

    def __init__(self, space: Space, config: EvolveConfig, logs: Path) -> None:
        self._space, self._config, self._tables = space, config, Tables(logs, space)
        self._fitness, self._columns = fitness_function(config.fitness), _varying_columns(space.names)
        self._start, self.context_size = np.asarray(space.body(space.start)), len(self._columns)
        self.breeder, self._clock = Breeder(space, config), time.monotonic()
        self._chosen: tuple[int | None, Genome] | None = None
        self._settling = (0, 0)  # the steps at which the pool starts to close, and is closed
        self._stage = 0
        self._breed(0)

    @property
    def generations(self) -> int:
        return self.generation.number

    @property
    def leader(self) -> tuple[int | None, Genome]:
        """The winner, or until there is one, its stand-in. The strategy's centre is no candidate, so has no id."""
        if self._chosen:
            return self._chosen
        if (centre := self.breeder.strategy.centre()) is not None:
            return None, centre
        return next(((each.id, each.genome) for each in self.breeder.fittest(1)), (None, self._space.start))

    def contexts(self, bodies: np.ndarray) -> np.ndarray:
        return np.asarray(CONTEXT_GAIN * np.log(bodies / self._start)[:, self._columns])

    def training_bodies(self) -> np.ndarray:
        return self._pool

    def tested_body(self) -> Body:
        return self._space.body(self.leader[1])

    def _rows(self, genomes: Sequence[Genome]) -> np.ndarray:
        return np.array([self._space.body(genome) for genome in genomes])

    def _breed(self, number: int) -> None:
        strategy, seed = self.breeder.strategy, derived_seed(self._config.seed, POOL, number)
        before = strategy.snapshot()  # these are never tested, so it must not remember them
        others = strategy.ask(max(POOL_SIZE - self._config.population, 1), self.breeder.parents, seed)
        strategy.restore(before)
        self.generation = generation = self.breeder.breed(number)
        members: list[Candidate | Child] = [*generation.elites.values(), *generation.children.values(), *others]
        self._pool = self._open_pool = self._rows([member.genome for member in members[:POOL_SIZE]])

    def _is_due(self, steps: int) -> bool:
        config = self._config
        first, last = config.warmup_share or 0.0, config.search_share or 0.0
        share = last - (last - first) * (1 - (self.generations + 1) / config.generations)
        return self.generations < config.generations and steps >= round(share * (config.total_steps or 0))

    def after_iteration(self, status: Status, play: Play) -> None:
        steps = status.steps
        while not self._chosen and self._is_due(steps):
            self._test_generation(steps, play)
        if not self._chosen and self.generations >= self._config.generations:
            self._chosen = self._choose(play)
            self._settling = steps, steps + max(round(SETTLING_SHARE * (self._config.total_steps or 0)), 1)
        if self._chosen:
            begins, ends = self._settling
            if (stage := min(SETTLING_STAGES * (steps - begins) // (ends - begins), SETTLING_STAGES)) != self._stage:
                self._settle(stage)

    def _test(self, genomes: Sequence[Genome], episodes: int, play: Play) -> list[Outcome]:
        """On the same terrains. Over so few episodes a fall is mostly luck, so a return gets its penalty back."""
        bodies, seeds = self._rows(genomes), draw_seeds(episodes, self._config.seed, TERRAINS, POOL, self.generations)
        reports = play(bodies.repeat(episodes, axis=0), seeds * len(genomes)).reshape(len(genomes), episodes, -1)
        outcomes = []
        for body, rows in zip(bodies, reports, strict=True):
            outcome = settled(measured(Outcome(), rows, Body.from_row(body), self._fitness))
            if self._config.fitness == "return" and outcome.fitness is not None:
                refund = float(-PENALTY * np.mean(rows[:, state.STATUS] == FELL))
                outcome = outcome._replace(fitness=outcome.fitness + refund)
            outcomes.append(outcome)
        return outcomes

    def _test_generation(self, steps: int, play: Play) -> None:
        generation, ids = self.generation, [*self.generation.elites, *self.generation.children]
        tested = self._test([generation.member(id).genome for id in ids], self._config.candidate_episodes or 1, play)
        outcomes = dict(zip(ids, tested, strict=True))
        self.breeder.select(generation, outcomes)
        self._tables.add_candidates(generation, outcomes)
        began, self._clock = self._clock, time.monotonic()
        self._tables.add_generation(generation.number, outcomes, self._clock - began, steps)
        self._tables.write_archive(self.breeder.showcase())
        self._breed(generation.number + 1)

    def _choose(self, play: Play) -> tuple[int | None, Genome]:
        finalists = self.breeder.fittest(FINALISTS)
        if self.leader[0] is None:
            return self.leader
        outcomes = self._test([each.genome for each in finalists], self._config.tester_episodes, play)
        best, _ = max(zip(finalists, outcomes, strict=True), key=lambda pair: pair[1].merit)
        return best.id, best.genome

    def _settle(self, stage: int) -> None:
        """The bodies that the strategy keeps hold on to half of the pool, so that they go on walking."""
        winner, self._stage = np.asarray(self.tested_body()), stage
        self._pool = winner * (self._open_pool / winner) ** (1 - stage / SETTLING_STAGES)
        if kept := self.breeder.kept:
            half = len(self._pool) // 2
            self._pool[:half] = self._rows([kept[turn * len(kept) // half].genome for turn in range(half)])

    def snapshot(self) -> dict[str, Any]:
        number, children, _ = self.generation
        return {
            "identity": self._config.identity,
            "breeder": self.breeder.snapshot(),
            "generation": number,
            "children": list(children.values()),
            "pool": self._open_pool,
            "chosen": self._chosen,
            "settling": self._settling,
            "stage": self._stage,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.breeder.restore(snapshot["breeder"])
        number, first = snapshot["generation"], snapshot["generation"] * self._config.population
        elites = dict(enumerate(self.breeder.elites, first))
        children = [Child(genome, tuple(parents)) for genome, parents in snapshot["children"]]
        self.generation = Generation(number, dict(enumerate(children, first + len(elites))), elites)
        self._pool = self._open_pool = snapshot["pool"]
        self._chosen, self._settling = snapshot["chosen"] and tuple(snapshot["chosen"]), tuple(snapshot["settling"])
        if snapshot["stage"]:
            self._settle(snapshot["stage"])
