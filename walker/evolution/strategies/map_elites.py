"""MAP-Elites: the fittest walker in each cell of a grid over two measures."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from walker.config.evolution import EvolveConfig
from walker.evolution.space import Space
from walker.evolution.strategies.base import Candidate, Child, Showcase
from walker.evolution.strategies.genetic import Genetic
from walker.evolution.strategies.operators import Operators
from walker.physics.body import leg_area, standing_height

GAIT_RANGES = {"speed": (0.0, 8.0), "energy": (0.0, 120.0)}  # what lies beyond goes in the outermost cell
Cell = tuple[int, ...]


class MapElites(Genetic):
    """It breeds as the genetic algorithm does, from parents drawn evenly from the whole archive."""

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
        rising = sorted(candidates, key=lambda candidate: (candidate.fitness, -candidate.id))
        return dict(sorted({self._cell(each): each for each in rising if np.isfinite(each.fitness)}.items()))

    def ask(self, count: int, parents: Sequence[Candidate], seed: int) -> list[Child]:
        return super().ask(count, self._archive, seed)

    def _couple(self, operators: Operators, parents: Sequence[Candidate]) -> list[Candidate]:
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
        return row | {"legs": self.space.legs_text(candidate.genome)}

    def snapshot(self) -> dict[str, Any]:
        return {"archive": self._archive}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._archive = [Candidate(*each) for each in snapshot["archive"]]
