"""How an evolution's search went: its progress, bodies, ancestors, Pareto front and archive."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from walker.reporting.candidates import Candidate, Search, legs_in, values
from walker.reporting.chart import BLUE, GREEN, GREY, ORANGE, RED, Axis, Chart, fitness_chart, heat_map
from walker.reporting.drawings import body_figures
from walker.reporting.page import Figure, Section, Table, charted
from walker.reporting.records import Row, column, number, rows_of
from walker.reporting.wording import counted, shown, tooltip
from walker.runs.folder import RunFolder

MOST_BODIES, MOST_ANCESTORS = 60, 12
GENERATION = Axis("generation", "whole")
OBJECTIVES = {"leg_area": "leg area (m²)", "energy": "energy (an episode's motor cost)"}
UNITS = {"leg_length": "leg length (m)", "leg_area": "leg area (m²)", "speed": "speed (m/s)", "energy": "energy"}
MOST_CELL_BODIES = 12


def _census(search: Search) -> str:
    statuses = Counter(each.row.get("status") for each in search.candidates.values())
    text = f"{counted(len(search.candidates), 'candidate')}"
    if again := sum(len(each.tests) > 1 for each in search.tested):
        text += f"; {again:,} tested again in a later generation"
    if statuses["stopped"]:
        text += f"; {statuses['stopped']:,} stopped early for a low fitness"
    if statuses["failed"]:
        text += f"; {statuses['failed']:,} failed, for the causes in rank_0.log"
    return f"{text}."


def _choice(search: Search) -> str:
    if any(each.is_centre for each in search.best):
        return " The winner is the centre of the search as it ended, so it has no point here."
    return " The winner was picked in a further test on fresh terrains, so it need not lead here." * bool(search.result)


def progress(search: Search, generations: Sequence[Row]) -> Section:
    chart, x = fitness_chart("Fitness by generation", GENERATION, search.settings), column(generations, "generation")
    chart.line(x, column(generations, "best"), "best", BLUE).line(x, column(generations, "mean"), "mean", ORANGE)
    for draw, tests, label, colour in (
        (chart.dots, [(each, each.tests[0]) for each in search.tested], "first tests", GREY),
        (chart.dots, [(each, test) for each in search.tested for test in each.tests[1:]], "tested again", GREEN),
        (chart.rings, [(each, test) for each in search.best for test in each.tests[-1:]], search.best_label, RED),
    ):
        x_y = [column([test for _, test in tests], name) for name in ("generation", "fitness")]
        tips = [
            f"candidate {each.id}\n{tooltip({'tested in generation': generation, 'fitness in this test': fitness})}"
            for (each, _), generation, fitness in zip(tests, *x_y, strict=True)
        ]
        draw(x_y[0], x_y[1], label, colour, tips)
    spread = Chart("The spread of fitness", GENERATION, Axis("standard deviation"))
    caption = "Each generation has its own terrains, so fitness is best compared within one."
    if search.settings.get("shared_policy"):
        caption += " The shared policy also went on learning between them."
    caption += _choice(search)
    figures = [charted(chart, caption), charted(spread.line(x, column(generations, "spread")))]
    return Section("The search", figures=figures, remarks=[_census(search)] if search.candidates else [])


def best_bodies(search: Search) -> Section:
    leaders = [(generation, leader) for generation, (_, leader) in search.leaders.items() if leader.legs]
    kept = np.linspace(0, len(leaders) - 1, min(len(leaders), MOST_BODIES)).round().astype(int)
    bodies = [
        (f"Generation {generation}", leader.legs, f"candidate {leader.id}\nfitness {shown(leader.fitness)}")
        for generation, leader in (leaders[at] for at in kept)
    ]
    text = f"{len(kept)} of the {len(leaders)} generations, evenly spaced." if len(kept) < len(leaders) else ""
    return Section("The best body of each generation", text, figures=body_figures(bodies), folded=len(kept) > 12)


def lineage(search: Search) -> Section:
    family, line = search.ancestors(), search.named(search.result.get("lineage", []))
    if len(family) < 2:
        return Section("Lineage")
    others = [each for each in search.tested if each.id not in {member.id for member in family}]
    groups = [(others, "other candidates", GREY), (family, "ancestors", BLUE)]
    chart = search.scatter(
        f"The ancestors of {search.best_label}", "generation", Axis("bred in generation", "whole"), groups
    )
    pairs = [(parent, child) for child in family for parent in search.parents(child)]
    links = [(parent.generation, parent.fitness, child.generation, child.fitness) for parent, child in pairs]
    tips = [f"candidate {parent.id} is a parent of {child.id}" for parent, child in pairs]
    chart.spans("rule", links, "ancestors", BLUE, tips)
    listed = "those whose training went into its weights" if len(line) > 1 else "its nearest ancestors"
    return Section(
        "Lineage",
        f"The table lists {search.best_label} last, after {listed}.",
        figures=[charted(chart)],
        tables=[search.table((line if len(line) > 1 else family)[-MOST_ANCESTORS:])],
    )


def _front(candidates: Sequence[Candidate], objective: str) -> list[Candidate]:
    """Cheapest first."""
    front: list[Candidate] = []
    costed = [each for each in candidates if math.isfinite(each.value(objective))]
    for each in sorted(costed, key=lambda each: (each.value(objective), -each.fitness)):
        if not front or each.fitness > front[-1].fitness:
            front.append(each)
    return front


def pareto(search: Search) -> Section:
    """Of the latest generation alone, as in the search: the others were tested on other terrains."""
    objective = search.result.get("objective") or search.settings.get("objective") or "leg_area"
    last = list(search.leaders)[-1:]
    latest = [each for each in search.tested if each.tests[-1]["generation"] in last]
    earlier = [each for each in search.tested if each.tests[-1]["generation"] not in last]
    front = _front(search.named(search.result.get("pareto_front", [])) or latest, objective)
    groups = [(earlier, "earlier, on other terrains", GREY), (latest, "the latest generation", ORANGE)]
    axis = Axis(OBJECTIVES.get(objective, objective))
    chart = search.scatter(f"Fitness against {objective.replace('_', ' ')}", objective, axis, groups)
    tips = [each.tip({axis.label: each.value(objective)}) for each in front]
    chart.line(values(front, objective), values(front, "fitness"), "the front", BLUE, tips)
    weighed = "both" if search.settings.get("strategy") == "nsga2" else "only fitness"
    text = f"Higher fitness and lower cost are better. The search weighed {weighed}."
    text += _choice(search) if not any(each in front for each in search.best) else ""
    if not front:
        return Section("The Pareto front")
    return Section("The Pareto front", text, figures=[charted(chart)], tables=[search.table(front, objective)])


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
        for cell in cells[:MOST_CELL_BODIES]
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
    return [archive, Section("The cells and their models", tables=[table], folded=len(rows) > MOST_CELL_BODIES)]
