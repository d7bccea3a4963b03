"""An evolution's candidates, each one once, however often it was tested."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from walker.config.genes import LEG_GENES, PHYSICS_GENES
from walker.errors import InputError
from walker.evaluation.importance import genes_in
from walker.physics.body import STOCK_LEGS
from walker.reporting.chart import RED, Axis, Chart, View, view_from
from walker.reporting.gene_words import gene_label
from walker.reporting.page import Table
from walker.reporting.records import Row, number, result_of, rows_of
from walker.reporting.wording import NOT_WALKING, Record, failed_to_walk, has_no_winner, search_settings, tooltip
from walker.runs.folder import RunFolder


def legs_in(row: Row) -> list[float]:
    """Return the 8 leg scales in a row, or an empty list if it holds no body."""
    legs = [number(scale) for scale in (row.get("legs") or "").split()]
    return legs if len(legs) == len(STOCK_LEGS) and np.isfinite(legs).all() else []


def row_failed_to_walk(row: Row) -> bool:
    """Return whether a row says that its candidate did not walk. It may not say either way."""
    return (row.get("walks") or "").lower() == "false"


@dataclass
class Candidate:
    """One set of genes. `row` is the one that brought it in, and `tests` are all its rows that have a fitness."""

    row: Row
    tests: list[Row] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.row["candidate"]

    @property
    def generation(self) -> float:
        """The generation that it was bred in."""
        return number(self.row["generation"])

    @property
    def is_centre(self) -> bool:
        """Whether it is the middle of the search's distribution. That is tested only at the end, on other terrains."""
        return self.row.get("status") == "centre"

    @property
    def latest(self) -> Row:
        return self.tests[-1] if self.tests else self.row

    @property
    def fitness(self) -> float:
        return self.value("fitness")

    @property
    def failed_to_walk(self) -> bool:
        return row_failed_to_walk(self.latest)

    def value(self, name: str) -> float:
        """Return a column of its latest test, but for `generation`, which is the one that it was bred in."""
        return self.generation if name == "generation" else number(self.latest.get(name))

    @property
    def test_name(self) -> str:
        """The name of its latest test."""
        return self.latest.get("test") or f"generation {self.latest['generation']}"

    def as_in(self, test_name: str, figures: Record) -> "Candidate":
        """Return this candidate with the figures of a test that is not in candidates.csv."""
        cells = {name: str(value) for name, value in figures.items()}
        return Candidate(self.row, [{**self.row, **cells, "test": test_name}])

    def ties_with(self, other: "Candidate", measure: str) -> bool:
        return (self.fitness, self.value(measure)) == (other.fitness, other.value(measure))

    def tip(self, more: dict[str, object]) -> str:
        figures = {"bred in generation": self.generation, f"fitness in {self.test_name}": self.fitness} | more
        return f"candidate {self.id}\n{tooltip(figures)}" + (f"\n{NOT_WALKING}" if self.failed_to_walk else "")


def values(candidates: Sequence[Candidate], name: str) -> np.ndarray:
    """Return `Candidate.value` of each."""
    return np.array([candidate.value(name) for candidate in candidates])


class Leader(NamedTuple):
    """The fittest of one generation, with the row of its test in that generation."""

    candidate: Candidate
    test: Row

    @property
    def fitness(self) -> float:
        return number(self.test["fitness"])

    @property
    def merit(self) -> tuple[bool, float]:
        """The key to sort leaders by. Any that walks ranks above any that does not."""
        return not row_failed_to_walk(self.test), self.fitness


class Series(NamedTuple):
    """Candidates that a chart draws alike."""

    candidates: Sequence[Candidate]
    label: str
    colour: str


class Search:
    """What an evolution's files say so far.

    Attributes:
        result: empty until the search has a winner.
        genes: each gene's name, with its label.
        candidates: all of them, by their number. `tested` lists those that have a fitness.
        leaders: each generation's fittest.
        best: the winner, or until there is one the latest generation's fittest. It is a list of one, or of none.
    """

    def __init__(self, run: RunFolder) -> None:
        self.run = run
        result = result_of(run)
        self.result: dict[str, Any] = {} if has_no_winner(result) else result
        self.settings = search_settings(run.settings(), self.result)
        rows = rows_of(run, "candidates.csv")
        if rows and not {"generation", "candidate", "parents", "fitness"} <= set(rows[0]):
            raise InputError(f"{run.logs / 'candidates.csv'} has lost its header")
        genes = genes_in(rows)
        self.genes = {gene: gene_label(gene, genes) for gene in genes}
        self.candidates: dict[str, Candidate] = {}
        self.leaders: dict[str, Leader] = {}
        for row in rows:
            self._add(row)
        self.tested = [candidate for candidate in self.candidates.values() if candidate.tests]
        if self.result:
            self.best = self.named([self.result["best_candidate"]])
            self.best_label = "the final candidate" if failed_to_walk(self.result) else "the winner"
        else:
            self.best = [
                each.candidate for each in list(self.leaders.values())[-1:] if not row_failed_to_walk(each.test)
            ]
            self.best_label = "the latest generation's best"

    def _retested_in(self, row: Row) -> Candidate | None:
        """Return the candidate that this row tests again, if it does. Such a test has a number of its own."""
        parent = self.candidates.get(row["parents"])
        if parent is None or row.get("status") not in ("elite", "failed"):
            return None
        # A new test that failed is known only by its unchanged genes.
        is_same = row["status"] == "elite" or all(row[gene] == parent.row[gene] for gene in self.genes)
        return parent if is_same else None

    def _add(self, row: Row) -> None:
        candidate = self._retested_in(row) or self.candidates.setdefault(row["candidate"], Candidate(row))
        if candidate.is_centre or not math.isfinite(number(row["fitness"])):
            return
        candidate.tests.append(row)
        contender = Leader(candidate, row)
        if contender.merit > self.leaders.setdefault(row["generation"], contender).merit:
            self.leaders[row["generation"]] = contender

    def named(self, ids: Iterable[object]) -> list[Candidate]:
        """Return the candidates with these numbers, leaving out any that is not known."""
        return [self.candidates[str(each)] for each in ids if str(each) in self.candidates]

    def parents(self, candidate: Candidate) -> list[Candidate]:
        return self.named((candidate.row["parents"] or "").split())

    def ancestors(self) -> list[Candidate]:
        """Return the best candidate and all that it comes from, oldest first."""
        found: dict[str, Candidate] = {}
        waiting = list(self.best)
        while waiting:
            candidate = waiting.pop()
            if candidate.id not in found:
                found[candidate.id] = candidate
                waiting += self.parents(candidate)
        return sorted(found.values(), key=lambda candidate: number(candidate.id))

    def how_the_winner_was_picked(self) -> str:
        """Return a sentence on why the winner may not lead a chart of the search, or nothing until there is one."""
        if any(each.is_centre for each in self.best):
            return f"{self.best_label.capitalize()} is the centre of the search as it ended, so it has no point here."
        if self.result:
            return f"{self.best_label.capitalize()} was picked in a further test, so it need not lead here."
        return ""

    def gene_axis(self, gene: str) -> Axis:
        """Return the axis for a gene: of numbers with their unit, or of the choices that it took."""
        label = self.genes[gene]
        if not np.isfinite(values(self.tested, gene)).any():
            return Axis(label, names=sorted({each.row[gene] for each in (*self.tested, *self.best)}))
        return Axis(f"{label} (× stock)" if gene in (*LEG_GENES, *PHYSICS_GENES) else label, "any")

    def fitness_view(self) -> View:
        """Return the range that shows the search's progress: from its typical candidate up, and its leaders.

        Without it, a few fallen walkers would squeeze all the others into a line.
        """
        walkers = [each for each in self.tested if not each.failed_to_walk]
        if not walkers:
            return view_from([])
        leaders = [leader.fitness for leader in self.leaders.values() if not row_failed_to_walk(leader.test)]
        best = [each.fitness for each in self.best if each.tests]
        return view_from([median_low(each.fitness for each in walkers), *leaders, *best], least_room=0.04)

    def draw(
        self, chart: Chart, name: str, axis: Axis, series: Sequence[Series], heights: Mapping[str, float] | None = None
    ) -> Chart:
        """Draw candidates against the column `name`, with a ring around the best.

        `heights` are by the candidates' numbers, and by default their fitnesses.
        """

        def points(candidates: Sequence[Candidate]) -> tuple[Sequence[float], Sequence[float]]:
            x = [axis.names.index(each.row[name]) if axis.names else each.value(name) for each in candidates]
            return x, [each.fitness if heights is None else heights[each.id] for each in candidates]

        def tips(candidates: Sequence[Candidate]) -> list[str]:
            return [each.tip({axis.label: each.row[name] if axis.names else each.value(name)}) for each in candidates]

        for candidates, label, colour in series:
            chart.dots(*points(candidates), label, colour, tips(candidates))
        drawn = {each.id: each for candidates, _, _ in series for each in candidates}
        for best in self.best:
            if best.is_centre and not axis.names:
                chart.guide("x", best.value(name), self.best_label)
            elif not best.is_centre and best.id in drawn:
                chart.rings(*points([drawn[best.id]]), self.best_label, RED, tips([drawn[best.id]]))
        return chart

    def _genes_of(self, candidate: Candidate) -> dict[str, object]:
        cells = {label: candidate.row[gene] for gene, label in self.genes.items()}
        return {label: number(text) if math.isfinite(number(text)) else text for label, text in cells.items()}

    def table(self, candidates: Sequence[Candidate], more: dict[str, Sequence[object]]) -> Table:
        """Tabulate candidates and their genes. `more` holds further columns, by their headings."""
        columns = {
            "candidate": [each.id for each in candidates],
            "bred in generation": [each.row["generation"] for each in candidates],
            "fitness": [each.fitness if each.tests else None for each in candidates],
            "tested in": [each.test_name if each.tests else None for each in candidates],
            "note": [NOT_WALKING if each.failed_to_walk else None for each in candidates],
            **more,
            "genes": [self._genes_of(each) for each in candidates],
        }
        return Table(list(columns), list(zip(*columns.values(), strict=True))).without_empty_columns()
