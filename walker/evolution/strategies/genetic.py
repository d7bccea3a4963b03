"""The genetic algorithm, and the two strategies that breed as it does but select otherwise: NSGA-II and MAP-Elites."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from deap import base, tools

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Space
from walker.evolution.strategies.base import Candidate, Child, Individual, Showcase, Strategy
from walker.physics.body import leg_area, standing_height
from walker.support.overrides import with_globals

MUTATION = 0.1  # a standard deviation, as a share of a setting's range
CROSSOVER_RATE = 0.7
BLEND = 0.25  # how far beyond its parents a child may lie
TOURNAMENT = 2
GAIT_RANGES = {"speed": (0.0, 8.0), "energy": (0.0, 120.0)}  # what lies beyond goes in the outermost cell
Cell = tuple[int, ...]


class Operators:
    """Copies of DEAP's operators that draw from `rng`, and not from the `random` module.

    Seeding that module and restoring it would not do, even under a lock: while a thread of the caller's drew
    from it, 17 of 20 broods of 1,000 children came out differently.
    """

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.choose = with_globals(tools.selRandom, random=self.rng)
        self.blend = with_globals(tools.cxBlend, random=self.rng)
        self.mutate = with_globals(tools.mutGaussian, random=self.rng)


class Genetic(Strategy):
    """Tournaments, blend crossover and Gaussian mutation."""

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        operators = Operators(seed)
        if not parents:
            return [Child(self.space.start), *(self._newcomer(operators) for _ in range(count - 1))]
        return [self._breed(operators, *self._select_parents(operators, parents)) for _ in range(count)]

    def _select_parents(self, operators: Operators, parents: Sequence[Candidate]) -> list[Candidate]:
        """Return the winners of two tournaments. The parents come best first, so the lowest index wins."""
        return [parents[min(operators.choose(range(len(parents)), TOURNAMENT))] for _ in range(2)]

    def _newcomer(self, operators: Operators) -> Child:
        """Return a child with a body near the starting one, and settings from anywhere in their ranges."""
        space = self.space
        (near,) = operators.mutate(list(space.start), 0.0, space.deviations(self.config.body_spread, 0.0), 1.0)
        genome = [at if is_body else operators.rng.random() for at, is_body in zip(near, space.is_body, strict=True)]
        return Child(space.bounded(genome))

    def _breed(self, operators: Operators, first: Candidate, second: Candidate) -> Child:
        space = self.space
        genome = list(first.genome)
        parents = [first.id]
        if first is not second and operators.rng.random() < CROSSOVER_RATE:
            blend, _ = operators.blend(list(first.genome), list(second.genome), BLEND)
            # Inherited weights would not walk on a body halfway to another parent's.
            genome = np.where(space.is_body, genome, blend).tolist() if self.config.inherit else blend
            parents.append(second.id)
        operators.mutate(genome, 0.0, space.deviations(self.config.body_mutation, MUTATION), 1.0)
        return Child(space.bounded(genome), tuple(parents))


class _TwoObjectives(base.Fitness):  # type: ignore[misc]
    weights = (1.0, -1.0)


class Nsga2(Genetic):
    """Trades fitness against a second objective, which is to be low.

    It ranks by Pareto front and then by crowding, which makes the tournaments NSGA-II's crowded ones.
    """

    prunes = False  # a low fitness may still be on the front

    def _fronts(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        """Return the Pareto fronts of the candidates that walk, followed by those of the rest.

        Standing still costs little, so it could otherwise reach the first front without being a real trade-off.
        """
        groups = [each for each in candidates if each.walks], [each for each in candidates if not each.walks]
        return [front for group in groups if group for front in self._pareto_fronts(group)]

    def _pareto_fronts(self, candidates: Sequence[Candidate]) -> list[list[Candidate]]:
        pool = [
            Individual(each.genome, _TwoObjectives((each.fitness, getattr(each, self.config.objective))), each)
            for each in candidates
        ]
        fronts = tools.sortLogNondominated(pool, len(pool))
        for front in fronts:
            front.sort(key=lambda each: each.candidate.id)  # ties in crowding must not depend on the sort's order
            tools.emo.assignCrowdingDist(front)
            front.sort(key=lambda each: (-each.fitness.crowding_dist, -each.candidate.fitness))
        return [[each.candidate for each in front] for front in fronts]

    def rank(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        return [candidate for front in self._fronts(candidates) for candidate in front]

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """Return the Pareto front, fittest first."""
        return sorted(self._fronts(ranked)[0], key=lambda candidate: -candidate.fitness) if ranked else []

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        """Return the front among these candidates, and as `pareto_test` the figures that it was chosen by."""
        objective = self.config.objective
        test = [
            {"candidate": each.id, "fitness": each.fitness, objective: getattr(each, objective), "walks": each.walks}
            for each in kept
        ]
        front = [each.id for each in self.kept(kept)]
        return Showcase({"objective": objective, "pareto_front": front, "pareto_test": test})


class MapElites(Genetic):
    """Keeps the fittest walker in each cell of a grid over two measures, and draws parents evenly from them."""

    prunes = False  # a low fitness may still be the best of its cell

    def __init__(self, space: Space, config: EvolveConfig) -> None:
        super().__init__(space, config)
        ends = [space.legs([end] * space.size) for end in (0.0, 1.0)]
        ranges = GAIT_RANGES | {"leg_length": [*map(standing_height, ends)], "leg_area": [*map(leg_area, ends)]}
        self._edges = {
            name: np.linspace(min(ranges[name]), max(ranges[name]), config.bins + 1) for name in config.measures
        }
        self._archive: list[Candidate] = []

    def _cell(self, candidate: Candidate) -> Cell:
        return tuple(int(np.digitize(getattr(candidate, name), edges[1:-1])) for name, edges in self._edges.items())

    def _fittest_by_cell(self, candidates: Iterable[Candidate]) -> dict[Cell, Candidate]:
        rising = sorted(candidates, key=lambda candidate: (candidate.walks, candidate.fitness, -candidate.id))
        return dict(sorted({self._cell(each): each for each in rising if np.isfinite(each.fitness)}.items()))

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        return super().ask(count, self._archive, seed)

    def _select_parents(self, operators: Operators, parents: Sequence[Candidate]) -> list[Candidate]:
        return list(operators.choose(parents, 2))

    def tell(self, children: Sequence[Candidate]) -> None:
        self._archive = list(self._fittest_by_cell([*self._archive, *children]).values())

    def kept(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        return self._archive

    def showcase(self, kept: Sequence[Candidate]) -> Showcase:
        rows = [self._row(cell, candidate) for cell, candidate in self._fittest_by_cell(kept).items()]
        result = {"measures": list(self._edges), "bins": self.config.bins, "cells": len(rows)}
        return Showcase(result, rows, {row["cell"]: row["candidate"] for row in rows})

    def _row(self, cell: Cell, candidate: Candidate) -> dict[str, Any]:
        row = {"cell": "x".join(map(str, cell)), "candidate": candidate.id, "fitness": candidate.fitness}
        for index, (name, edges) in zip(cell, self._edges.items(), strict=True):
            row |= {name: getattr(candidate, name), f"{name}_bin": index}
            row |= {f"{name}_low": float(edges[index]), f"{name}_high": float(edges[index + 1])}
        return row | {"legs": self.space.legs_text(candidate.genome), "walks": candidate.walks}

    def snapshot(self) -> dict[str, Any]:
        return {"archive": self._archive}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._archive = [Candidate(*each) for each in snapshot["archive"]]
