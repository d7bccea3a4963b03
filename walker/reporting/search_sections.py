"""How an evolution's search went: its progress, failures, bodies, ancestors, Pareto front and archive."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from walker.reporting.candidates import Candidate, Search, Series, legs_in, row_failed_to_walk, values
from walker.reporting.chart import BLUE, GREEN, GREY, ORANGE, RED, Axis, fitness_chart, view_from
from walker.reporting.drawings import body_figures
from walker.reporting.group_charts import X_AXES
from walker.reporting.page import Figure, Section, Table, charted
from walker.reporting.plots import heat_map
from walker.reporting.records import Row, column, evenly_spaced, number, rows_of
from walker.reporting.training_page import OBSTACLES
from walker.reporting.wording import NOT_WALKING, counted, listed, play_command, sentences, shown, tooltip
from walker.support.files import grown_bytes

MOST_BODIES = 12
MOST_FRONTIER_BODIES = 6
MOST_ANCESTORS = 12
# The titles of axes for a candidate's measures.
MEASURES = {
    "leg_length": "leg length (m)",
    "leg_area": "leg area (m²)",
    "speed": "speed (m/s)",
    "energy": "energy (points of motor cost)",
}
FAILURE_LINE = re.compile(r"\| Candidate (\d+): (.*)")  # in rank_0.log


def _census(search: Search) -> str:
    statuses = Counter(each.row.get("status") for each in search.candidates.values())
    counts = {
        "tested again in a later generation": sum(len(each.tests) > 1 for each in search.tested),
        "stopped early for a low fitness": statuses["stopped"],
        NOT_WALKING: sum(each.failed_to_walk for each in search.tested),
        "failed": statuses["failed"],
    }
    parts = [f"{count:,} {words}" for words, count in counts.items() if count]
    return "; ".join([counted(len(search.candidates), "candidate"), *parts]) + "."


def _failures(search: Search) -> Table:
    """Tabulate the causes of failure, each with the candidates that it ended."""
    folder = search.run.logs
    if "best_island" in search.result:
        folder = folder / "islands" / str(search.result["best_island"])
    log = grown_bytes(folder / "rank_0.log").decode(errors="replace")
    logged = dict(FAILURE_LINE.findall(log))
    by_cause: dict[str, list[str]] = {}
    for each in search.candidates.values():
        if each.row.get("status") == "failed":
            cause = logged.get(each.id) or "rank_0.log gives no cause"
            by_cause.setdefault(cause, []).append(each.id)
    return Table(("candidates", "cause"), [(listed(ids, 20), cause) for cause, ids in by_cause.items()], "What failed")


def _how_the_winner_was_picked(search: Search) -> str:
    if any(each.is_centre for each in search.best):
        return f"{search.best_label.capitalize()} is the centre of the search as it ended, so it has no point here."
    if search.result:
        return f"{search.best_label.capitalize()} was picked in a further test, so it need not lead here."
    return ""


def progress_section(search: Search) -> Section:
    """Chart every test of every candidate against its generation."""
    chart = fitness_chart("Fitness by generation", X_AXES["generation"], search.settings, view=search.fitness_view())
    by_generation: dict[str, list[float]] = {}
    for test in (test for each in search.tested for test in each.tests):
        by_generation.setdefault(test["generation"], []).append(number(test["fitness"]))
    generations = [number(generation) for generation in search.leaders]
    best = [math.nan if row_failed_to_walk(each.test) else each.fitness for each in search.leaders.values()]
    chart.line(generations, best, "best", BLUE)
    chart.line(generations, [median(by_generation[generation]) for generation in search.leaders], "median", ORANGE)
    for draw, tests, label, colour in (
        (chart.dots, [(each, each.tests[0]) for each in search.tested], "first tests", GREY),
        (chart.dots, [(each, test) for each in search.tested for test in each.tests[1:]], "tested again", GREEN),
        (chart.rings, [(each, test) for each in search.best for test in each.tests[-1:]], search.best_label, RED),
    ):
        rows = [test for _, test in tests]
        tips = [_test_tip(candidate, test) for candidate, test in tests]
        draw(column(rows, "generation"), column(rows, "fitness"), label, colour, tips)
    caption = sentences(
        "Each generation has its own terrains, so fitness is best compared within one.",
        "The shared policy also went on learning between them." if search.settings.get("shared_policy") else "",
        _how_the_winner_was_picked(search),
    )
    remarks = [_census(search)] if search.candidates else []
    return Section("The search", figures=[charted(chart, caption)], tables=[_failures(search)], remarks=remarks)


def _test_tip(candidate: Candidate, test: Row) -> str:
    figures = {"tested in generation": test["generation"], "fitness in this test": number(test["fitness"])}
    return f"candidate {candidate.id}\n{tooltip(figures)}" + (f"\n{NOT_WALKING}" if row_failed_to_walk(test) else "")


def bodies_section(search: Search) -> Section:
    """Draw the fittest walker's body in some generations, with the fitness that it had then."""
    leaders = [each for each in search.leaders.values() if legs_in(each.test) and not row_failed_to_walk(each.test)]
    bodies = []
    for leader in evenly_spaced(leaders, MOST_BODIES):
        caption = f"candidate {leader.candidate.id}\nfitness {shown(leader.fitness)}"
        bodies.append((f"Generation {leader.test['generation']}", legs_in(leader.test), caption))
    text = f"{len(bodies)} of the {len(leaders)} generations, evenly spaced." if len(bodies) < len(leaders) else ""
    bodies_differ = len({tuple(legs_in(each.row)) for each in search.tested}) > 1
    return Section("The best body of each generation", text, figures=body_figures(bodies if bodies_differ else []))


def frontier_bodies(search: Search, metrics: Sequence[Row]) -> list[Figure]:
    """Draw the leading body at some of the checks that measured a frontier, with the sizes passed then."""
    checks = [row for row in metrics if math.isfinite(number(row.get("frontier_stump")))]
    generations = [row for row in rows_of(search.run, "generations.csv") if row["generation"] in search.leaders]
    bodies = []
    for check in evenly_spaced(checks, MOST_FRONTIER_BODIES):
        steps = number(check["steps"])
        so_far = [row["generation"] for row in generations if number(row.get("steps")) <= steps]
        legs = legs_in(search.leaders[so_far[-1]].test) if so_far else []
        if legs:
            passed = tooltip({label: number(check.get(f"frontier_{name}")) for name, label in OBSTACLES.items()})
            bodies.append((f"At {shown(steps)} steps", legs, passed))
    return body_figures(bodies)


def lineage_section(search: Search) -> Section:
    """Show which candidates the best one comes from."""
    family = search.ancestors()
    if len(family) < 2:
        return Section("Lineage")
    family_ids = {member.id for member in family}
    others = [each for each in search.tested if each.id not in family_ids]
    series = [Series(others, "other candidates", GREY), Series(family, "ancestors", BLUE)]
    axis = Axis("bred in generation", "whole")
    chart = search.scatter(f"The ancestors of {search.best_label}", "generation", axis, series)
    pairs = [(parent, child) for child in family for parent in search.parents(child)]
    links = [(parent.generation, parent.fitness, child.generation, child.fitness) for parent, child in pairs]
    chart.rules(
        links, "ancestors", BLUE, [f"candidate {parent.id} is a parent of {child.id}" for parent, child in pairs]
    )
    line = search.named(search.result.get("lineage", []))
    inherited = len(line) > 1
    rows = (line if inherited else family)[-MOST_ANCESTORS:]
    before = "those whose training went into its weights" if inherited else "its nearest ancestors"
    return Section(
        "Lineage",
        f"The table lists {search.best_label} last, after {before}.",
        figures=[charted(chart)],
        tables=[search.table(rows, {"parents": [each.row["parents"].split() or None for each in rows]})],
        folded=True,
    )


def _front(candidates: Sequence[Candidate], objective: str) -> list[Candidate]:
    """Return the walkers that no other beats on both fitness and cost, cheapest first."""
    walkers = [each for each in candidates if math.isfinite(each.value(objective)) and not each.failed_to_walk]
    front: list[Candidate] = []
    for each in sorted(walkers, key=lambda each: (each.value(objective), -each.fitness)):
        if not front or each.fitness > front[-1].fitness:
            front.append(each)
    return front


def _model_of(search: Search, candidate: Candidate) -> Path | None:
    """Return a candidate's model file, if the search has kept one."""
    paths = [search.run.models / "candidates" / f"{candidate.id}.pt"]
    if search.result and candidate in search.best:
        paths.append(search.run.best_model)
    return next((path for path in paths if path.is_file()), None)


def pareto_section(search: Search) -> Section:
    """Chart fitness against cost in the latest generation. Earlier ones were tested on other terrains."""
    objective = search.result.get("objective") or search.settings.get("objective") or "leg_area"
    last_generation = list(search.leaders)[-1:]
    latest = [each for each in search.tested if each.latest["generation"] in last_generation]
    front = _front(search.named(search.result.get("pareto_front", [])) or latest, objective)
    if not front:
        return Section("The Pareto front")
    # The axes fit the front. Its cheap end may be a fallen walker, in a run that does not say which walked.
    floor, _ = search.fitness_view()
    upright = [each for each in front if each.fitness >= floor] or front
    costs = values(upright, objective)
    room = (costs[-1] - costs[0]) or costs[0] / 10
    label = MEASURES.get(objective, objective)
    axis = Axis(label, view=(costs[0] - room, costs[-1] + room))
    series = [Series([each for each in latest if each not in front], "the rest of the latest generation", GREY)]
    series.append(Series(front, "the front", BLUE))
    title = f"Fitness against {objective.replace('_', ' ')}"
    chart = search.scatter(title, objective, axis, series, view_from([each.fitness for each in upright], least_room=0))
    tips = [each.tip({label: each.value(objective)}) for each in upright]
    chart.line(costs, values(upright, "fitness"), "the front", BLUE, tips)
    models = [_model_of(search, each) for each in front]
    kept = [(each, model) for each, model in zip(front, models, strict=True) if model]
    columns: dict[str, Sequence[object]] = {label: [each.value(objective) for each, _ in kept]}
    columns["to watch it"] = [play_command(model) for _, model in kept]
    is_objective = search.settings.get("strategy") == "nsga2"
    text = sentences(
        "Higher fitness and lower cost are better.",
        "" if is_objective else "The search weighed only fitness: --strategy nsga2 weighs both, and keeps the models.",
        "The table lists only the members whose models were kept." if 0 < len(kept) < len(front) else "",
        "" if any(each in front for each in search.best) else _how_the_winner_was_picked(search),
    )
    table = search.table([each for each, _ in kept], columns)
    return Section("The Pareto front", text, figures=[charted(chart)], tables=[table], folded=not is_objective)


class _Bins:
    """One measure of a MAP-Elites archive. Its bins are all of one width, so any filled cell gives them all."""

    def __init__(self, measure: str, cell: Row, count: int) -> None:
        self.measure = measure
        self.label = MEASURES.get(measure, measure)
        low, high, place = (number(cell[f"{measure}_{part}"]) for part in ("low", "high", "bin"))
        self._width = high - low
        self._start = low - place * self._width
        self.middles = [self._start + self._width * (at + 0.5) for at in range(count)]

    def place_of(self, test: Row) -> int | None:
        """Return the bin that a test falls in. What lies beyond the bins goes in the outermost."""
        value = number(test.get(self.measure))
        if not math.isfinite(value) or not self._width:
            return None
        return min(max(math.floor((value - self._start) / self._width), 0), len(self.middles) - 1)


def _archive_map(search: Search, cells: Sequence[Row], across: _Bins, up: _Bins) -> Figure:
    grid: dict[tuple[int, int], dict[str, object]] = {
        (i, j): {across.label: x, up.label: y, "fitness": None}
        for i, x in enumerate(across.middles)
        for j, y in enumerate(up.middles)
    }
    for cell in cells:
        place = int(cell[f"{across.measure}_bin"]), int(cell[f"{up.measure}_bin"])
        grid[place] |= {"fitness": number(cell["fitness"]), "candidate": cell["candidate"]}
        grid[place] |= {"walks": False} if row_failed_to_walk(cell) else {}
        grid[place]["model"] = str(search.run.models / "cells" / f"{cell['cell']}.pt")
    title = "The best fitness in each cell"
    spec = heat_map(list(grid.values()), across.label, up.label, "fitness", title)
    caption = sentences("The axes give the middles of the cells.", *spec["usermeta"]["notes"])
    return Figure(title, "chart", spec, caption)


def _count_dropped(search: Search, filled: set[tuple[int, ...]], across: _Bins, up: _Bins) -> int:
    """Count the cells that a shared policy's search had filled, and that its last test of their walkers emptied."""
    if "dropped_cells" in search.result:
        return len(search.result["dropped_cells"])
    if not search.result or not search.settings.get("shared_policy"):
        return 0
    reached = {(across.place_of(each.tests[0]), up.place_of(each.tests[0])) for each in search.tested}
    return len({place for place in reached if None not in place} - filled)


def archive_sections(search: Search) -> list[Section]:
    """Show a MAP-Elites archive: the best walker of each kind."""
    cells: list[Row] = sorted(rows_of(search.run, "archive.csv"), key=lambda cell: -number(cell["fitness"]))
    if not cells:
        return []
    count = search.settings["bins"]
    across, up = (_Bins(name.removesuffix("_bin"), cells[0], count) for name in cells[0] if name.endswith("_bin"))
    figure = _archive_map(search, cells, across, up)
    dropped = _count_dropped(search, {tuple(map(int, cell["cell"].split("x"))) for cell in cells}, across, up)
    census = f"{len(cells):,} of {counted(count * count, 'cell')} are filled."
    if dropped:
        census += (
            f" The search had also filled {dropped:,} of the empty ones, but dropped them: "
            "at a later test, each one's walker belonged to another cell, or failed."
        )
    bodies, rows = [], []
    for cell in cells:
        fitness = number(cell["fitness"])
        note = NOT_WALKING if row_failed_to_walk(cell) else None
        if legs_in(cell) and not note:
            bodies.append(
                (f"Cell {cell['cell']}", legs_in(cell), f"candidate {cell['candidate']}\nfitness {shown(fitness)}")
            )
        command = play_command(search.run.models / "cells" / f"{cell['cell']}.pt")
        measures = [number(cell[bins.measure]) for bins in (across, up)]
        rows.append((cell["cell"], cell["candidate"], fitness, note, *measures, command))
    table = Table(("cell", "candidate", "fitness", "note", across.label, up.label, "to watch it"), rows)
    return [
        Section("The archive", figures=[figure, *body_figures(bodies[:MOST_BODIES])], remarks=[census]),
        Section("The cells and their models", tables=[table.without_empty_columns()], folded=len(rows) > MOST_BODIES),
    ]
