"""Writes candidates.csv, generations.csv and archive.csv, and the models of the archive's cells."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from walker.evolution.outcome import Outcome
from walker.evolution.space import Space
from walker.evolution.strategies import Child, Generation, Showcase
from walker.physics.body import leg_area, standing_height
from walker.runs.tables import append_rows, go_back_to, mark_of, write_table
from walker.support.files import write_atomically

CANDIDATES = "candidates.csv"
GENERATIONS = "generations.csv"
ARCHIVE = "archive.csv"
GENERATION_COLUMNS = ("generation", "best", "mean", "spread", "seconds", "steps", "walking")
COLUMNS_AFTER_GENES = (
    "fitness", "status", "seconds", "steps", "energy", "leg_area", "legs",
    "speed", "distance", "falls", "leg_length", "mean_return", "walks",
)  # fmt: skip


class Tables:
    """The tables in one search's log folder."""

    def __init__(self, logs: Path, space: Space) -> None:
        self._logs = logs
        self._space = space
        self._columns = ("generation", "candidate", "parents", *space.names, *COLUMNS_AFTER_GENES)

    def add_candidates(self, generation: Generation, finishing: Iterable[tuple[int, Outcome]]) -> dict[int, Outcome]:
        """Add each member's row as it finishes, then put the rows in order. Return the outcomes by id."""
        path = self._logs / CANDIDATES
        before = mark_of(path)
        members = generation.members
        outcomes, rows = {}, {}
        for id, outcome in finishing:
            status = "elite" if id in generation.elites else "stopped" if outcome.stopped else "ok"
            outcomes[id] = outcome
            rows[id] = self._row(generation.number, id, members[id], outcome, status)
            append_rows(path, self._columns, [rows[id]])
        if list(rows) != sorted(rows):
            go_back_to(path, before)
            append_rows(path, self._columns, [rows[id] for id in sorted(rows)])
        return outcomes

    def add_centre(self, generation: int, id: int, centre: Child, outcome: Outcome) -> None:
        """Add the row of a winner that is the strategy's centre, and so was never a candidate."""
        append_rows(self._logs / CANDIDATES, self._columns, [self._row(generation, id, centre, outcome, "centre")])

    def _row(self, generation: int, id: int, member: Child, outcome: Outcome, status: str) -> dict[str, Any]:
        legs = self._space.legs(member.genome)
        return {
            **self._space.values(member.genome),
            **outcome._asdict(),
            "generation": generation,
            "candidate": id,
            "parents": " ".join(map(str, member.parents)),
            "status": "failed" if outcome.fitness is None else status,
            "seconds": round(outcome.seconds, 3),
            "legs": self._space.legs_text(member.genome),
            "leg_area": leg_area(legs),
            "leg_length": standing_height(legs),
        }

    def add_generation(
        self, number: int, outcomes: Mapping[int, Outcome], seconds: float, steps: int
    ) -> dict[str, Any]:
        """Add a generation's row, and return it. If all its members failed, it has no fitnesses."""
        row: dict[str, Any] = {"generation": number, "seconds": round(seconds, 3), "steps": steps}
        row["walking"] = sum(bool(outcome.walks) for outcome in outcomes.values())
        ranked = [(each.walks is not False, each.fitness) for each in outcomes.values() if each.fitness is not None]
        if ranked:
            fitnesses = [fitness for _, fitness in ranked]
            _, best = max(ranked)  # of those that walk, if any does
            row |= {"best": best, "mean": fmean(fitnesses), "spread": pstdev(fitnesses)}
        append_rows(self._logs / GENERATIONS, GENERATION_COLUMNS, [row])
        return row

    def write_archive(self, showcase: Showcase) -> None:
        """Write archive.csv afresh, if the strategy keeps an archive."""
        if showcase.rows:
            write_table(self._logs / ARCHIVE, list(showcase.rows[0]), showcase.rows)


def write_cells(models: Path, showcase: Showcase, model_of: Callable[[int], bytes]) -> None:
    """Make `models`/cells hold the model of each cell, and no others. `model_of` takes a candidate's id."""
    folder = models / "cells"
    for name, id in showcase.cells.items():
        path = folder / f"{name}.pt"
        model = model_of(id)
        if not path.exists() or path.read_bytes() != model:
            folder.mkdir(exist_ok=True)
            write_atomically(path, model)
    for path in folder.glob("*.pt"):
        if path.stem not in showcase.cells:
            path.unlink()
