"""The map of a MAP-Elites search: the best walker of each kind."""

from walker.reporting.bodies import body_figures
from walker.reporting.candidates import legs_in
from walker.reporting.formats import counted, shown
from walker.reporting.heat_map import heat_map
from walker.reporting.page import Figure, Section, Table
from walker.reporting.records import Row, number, rows_of
from walker.runs.folder import RunFolder

UNITS = {"leg_length": "leg length (m)", "leg_area": "leg area (m²)", "speed": "speed (m/s)", "energy": "energy"}
MOST_BODIES = 12


def _middles(cells: list[Row], measure: str, bins: int) -> list[float]:
    """Of every bin, filled or not. They are all of one width."""
    low, high, place = (number(cells[0][f"{measure}_{part}"]) for part in ("low", "high", "bin"))
    return [low + (high - low) * (at - place + 0.5) for at in range(bins)]


def archive_sections(run: RunFolder) -> list[Section]:
    cells: list[Row] = sorted(rows_of(run, "archive.csv"), key=lambda cell: -number(cell["fitness"]))
    if not cells:
        return []
    measures = [name.removesuffix("_bin") for name in cells[0] if name.endswith("_bin")]
    bins, (x, y) = run.settings()["bins"], (UNITS.get(measure, measure) for measure in measures)
    across, up = (_middles(cells, measure, bins) for measure in measures)
    grid: dict[tuple[int, int], dict[str, object]] = {
        (i, j): {x: across[i], y: up[j], "fitness": None} for i in range(bins) for j in range(bins)
    }
    rows = []
    for cell in cells:
        model, fitness = str(run.models / "cells" / f"{cell['cell']}.pt"), number(cell["fitness"])
        i, j = (int(cell[f"{measure}_bin"]) for measure in measures)
        grid[i, j] |= {"fitness": fitness, "candidate": cell["candidate"], "model": model}
        rows.append((cell["cell"], cell["candidate"], fitness, *(number(cell[name]) for name in measures), model))
    title = "The best fitness in each cell"
    caption = "The axes give the middles of the cells. An empty cell is a kind of walker that the search did not find."
    caption += " Hover for a cell's model."
    bodies = [
        (
            f"Cell {cell['cell']}",
            legs_in(cell),
            f"candidate {cell['candidate']}\nfitness {shown(number(cell['fitness']))}",
        )
        for cell in cells[:MOST_BODIES]
        if legs_in(cell)
    ]
    archive = Section(
        "The archive",
        f"{len(cells):,} of {counted(bins * bins, 'cell')} are filled. To watch one, give its model to play.",
        figures=[
            Figure(title, "chart", heat_map(list(grid.values()), x, y, "fitness", title), caption),
            *body_figures(bodies),
        ],
    )
    table = Table(("cell", "candidate", "fitness", x, y, "model"), rows)
    return [archive, Section("The cells and their models", tables=[table], folded=len(rows) > MOST_BODIES)]
