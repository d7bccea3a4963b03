"""candidates.csv, generations.csv and archive.csv, and the models of the archive's cells."""

from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

from walker.evolution.breeder import Generation
from walker.evolution.outcome import Outcome
from walker.evolution.space import Space
from walker.evolution.strategies import Showcase
from walker.physics.body import leg_area, standing_height
from walker.runs.tables import append_rows, write_table
from walker.support.files import write_atomically

CANDIDATES, GENERATIONS, ARCHIVE = "candidates.csv", "generations.csv", "archive.csv"
GENERATION_COLUMNS = ("generation", "best", "mean", "spread", "seconds", "steps")
MEASURES = (
    "fitness", "status", "seconds", "steps", "energy", "leg_area", "legs",
    "speed", "distance", "falls", "leg_length", "mean_return",
)  # fmt: skip


class Tables:
    def __init__(self, logs: Path, space: Space) -> None:
        self._logs, self._space = logs, space

    def add_candidates(self, generation: Generation, outcomes: Mapping[int, Outcome], status: str = "ok") -> None:
        space, rows = self._space, []
        for id, outcome in sorted(outcomes.items()):
            genome, parents = generation.member(id)
            legs = space.legs(genome)
            own_status = "elite" if id in generation.elites else "stopped" if outcome.stopped else status
            row = {"generation": generation.number, "candidate": id, "parents": " ".join(map(str, parents))}
            row |= space.values(genome) | outcome._asdict() | {"seconds": round(outcome.seconds, 3)}
            row |= {"status": "failed" if outcome.fitness is None else own_status, "legs": space.legs_text(genome)}
            rows.append(row | {"leg_area": leg_area(legs), "leg_length": standing_height(legs)})
        append_rows(self._logs / CANDIDATES, ("generation", "candidate", "parents", *space.names, *MEASURES), rows)

    def add_generation(
        self, number: int, outcomes: Mapping[int, Outcome], seconds: float, steps: int
    ) -> dict[str, Any]:
        row: dict[str, Any] = {"generation": number, "seconds": round(seconds, 3), "steps": steps}
        if fitnesses := [outcome.fitness for _, outcome in sorted(outcomes.items()) if outcome.fitness is not None]:
            row |= {"best": max(fitnesses), "mean": fmean(fitnesses), "spread": pstdev(fitnesses)}
        append_rows(self._logs / GENERATIONS, GENERATION_COLUMNS, [row])
        return row

    def write_archive(self, showcase: Showcase) -> None:
        if showcase.rows:
            write_table(self._logs / ARCHIVE, list(showcase.rows[0]), showcase.rows)


def write_cells(models: Path, showcase: Showcase, model_of: Callable[[int], bytes]) -> None:
    folder = models / "cells"
    for name, id in showcase.cells.items():
        path, model = folder / f"{name}.pt", model_of(id)
        if not path.exists() or path.read_bytes() != model:
            folder.mkdir(exist_ok=True)
            write_atomically(path, model)
    for path in folder.glob("*.pt"):
        if path.stem not in showcase.cells:
            path.unlink()
