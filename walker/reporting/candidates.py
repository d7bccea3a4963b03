"""An evolution's candidates, each one once, however often it was tested."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from walker.config.genes import gene_label
from walker.errors import InputError
from walker.physics.body import STOCK_LEGS
from walker.reporting.chart import GREY, RED, Axis, Chart, fitness_chart
from walker.reporting.page import Table
from walker.reporting.records import Row, number, rows_of
from walker.reporting.wording import search_settings, tooltip
from walker.runs.folder import RunFolder


@dataclass
class Candidate:
    """`row` is the one that brought it in. `tests` are all its rows that have a fitness, oldest first."""

    row: Row
    tests: list[Row] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.row["candidate"]

    @property
    def generation(self) -> float:
        return number(self.row["generation"])

    @property
    def is_centre(self) -> bool:
        """The middle of a search's distribution. It is tested only at the end, and not as the others were."""
        return self.row.get("status") == "centre"

    @property
    def fitness(self) -> float:
        return self.value("fitness")

    @property
    def legs(self) -> list[float]:
        return legs_in(self.row)

    def value(self, name: str) -> float:
        """At its latest test."""
        return self.generation if name == "generation" else number((self.row, *self.tests)[-1].get(name))

    def tip(self, more: dict[str, object] | None = None) -> str:
        figures = {"bred in generation": self.generation, "fitness": self.fitness} | (more or {})
        return f"candidate {self.id}\n{tooltip(figures)}"


def legs_in(row: Row) -> list[float]:
    """Empty if the cell does not hold a body."""
    legs = [number(scale) for scale in (row.get("legs") or "").split()]
    return legs if len(legs) == len(STOCK_LEGS) and np.isfinite(legs).all() else []


def values(candidates: Sequence[Candidate], name: str) -> np.ndarray:
    return np.array([candidate.value(name) for candidate in candidates])


class Search:
    """What the files say so far. Until there is a winner, the latest generation's best stands in for it."""

    def __init__(self, run: RunFolder) -> None:
        self.result: dict[str, Any] = run.result() or {}
        self.settings, rows = search_settings(run.settings()), rows_of(run, "candidates.csv")
        names = list(rows[0]) if rows else ["parents", "fitness"]
        if rows and not {"generation", "candidate", "parents", "fitness"} <= set(names):
            raise InputError(f"{run.logs / 'candidates.csv'} has lost its header")
        genes = names[names.index("parents") + 1 : names.index("fitness")]
        self.genes = {gene: gene_label(gene, genes) for gene in genes}
        self.candidates: dict[str, Candidate] = {}
        self.leaders: dict[str, tuple[float, Candidate]] = {}  # by generation, with the fitness that it had then
        for row in rows:
            self._add(row)
        self.tested = [candidate for candidate in self.candidates.values() if candidate.tests]
        latest = [leader.id for _, leader in self.leaders.values()][-1:]
        self.best = self.named([self.result["best_candidate"]] if self.result else latest)
        self.best_label = "the winner" if self.result else "the latest generation's best"

    def _tested_again(self, row: Row) -> Candidate | None:
        """Such a test has a row and a number of its own. One that failed is known only by its unchanged genes."""
        parent = self.candidates.get(row["parents"])
        failed = parent and row.get("status") == "failed" and all(row[gene] == parent.row[gene] for gene in self.genes)
        return parent if row.get("status") == "elite" or failed else None

    def _add(self, row: Row) -> None:
        candidate = self._tested_again(row) or self.candidates.setdefault(row["candidate"], Candidate(row))
        if math.isfinite(fitness := number(row["fitness"])) and not candidate.is_centre:
            candidate.tests.append(row)
            if row["generation"] not in self.leaders or fitness > self.leaders[row["generation"]][0]:
                self.leaders[row["generation"]] = fitness, candidate

    def named(self, ids: Iterable[object]) -> list[Candidate]:
        return [self.candidates[str(each)] for each in ids if str(each) in self.candidates]

    def parents(self, candidate: Candidate) -> list[Candidate]:
        return self.named((candidate.row["parents"] or "").split())

    def ancestors(self) -> list[Candidate]:
        """The best, and all that it comes from, oldest first."""
        found: dict[str, Candidate] = {}
        waiting = list(self.best)
        while waiting:
            candidate = waiting.pop()
            if candidate.id not in found:
                found[candidate.id] = candidate
                waiting += self.parents(candidate)
        return sorted(found.values(), key=lambda candidate: number(candidate.id))

    def genes_of(self, candidate: Candidate) -> dict[str, object]:
        cells = {label: candidate.row[gene] for gene, label in self.genes.items()}
        return {label: number(text) if math.isfinite(number(text)) else text for label, text in cells.items()}

    def scatter(self, title: str, name: str, axis: Axis, groups: Sequence["Group"] = ()) -> Chart:
        """Fitness against one column: of all candidates, or else of each group, and then the best one's ring."""
        chart = fitness_chart(title, axis, self.settings)
        plotted = [(chart.dots, *group) for group in groups or [(self.tested, "candidates", GREY)]]
        for centre in (each for each in self.best if each.is_centre and not axis.names):
            chart.guide("x", centre.value(name), self.best_label)
        ringed = [each for each in self.best if not each.is_centre]
        for draw, candidates, label, colour in [*plotted, (chart.rings, ringed, self.best_label, RED)]:
            x = [axis.names.index(each.row[name]) if axis.names else each.value(name) for each in candidates]
            shown = [each.row[name] if axis.names else at for each, at in zip(candidates, x, strict=True)]
            tips = [each.tip({axis.label: value}) for each, value in zip(candidates, shown, strict=True)]
            draw(x, values(candidates, "fitness"), label, colour, tips)
        return chart

    def table(self, candidates: Sequence[Candidate], *more: str) -> Table:
        rows = [
            (each.id, each.row["generation"], each.row["parents"], *map(each.value, ("fitness", *more)))
            for each in candidates
        ]
        lines = [(*row, self.genes_of(each)) for row, each in zip(rows, candidates, strict=True)]
        return Table(("candidate", "bred in generation", "parents", "fitness", *more, "genes"), lines)


Group = tuple[Sequence[Candidate], str, str]  # with a label and a colour
