"""The walkers that a search keeps besides its winner: a Pareto front, or the archive of MAP-Elites.

A candidate has another fitness in each test. So each of these is drawn from the one test that chose it, and names it.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from walker.reporting.candidates import Candidate, Search, Series, legs_in, row_failed_to_walk, values
from walker.reporting.chart import BLUE, GREY, RED, Axis, Chart, fitness_chart, view_from
from walker.reporting.commands import Command, model_command
from walker.reporting.drawings import body_figures
from walker.reporting.page import Figure, Section, Table, charted
from walker.reporting.plots import heat_map
from walker.reporting.records import Row, number, rows_of
from walker.reporting.search_sections import MOST_BODIES
from walker.reporting.wording import NOT_WALKING, Record, counted, listed, sentences, shown

# The titles of axes for a candidate's measures.
MEASURES = {
    "leg_length": "leg length (m)",
    "leg_area": "leg area (m²)",
    "speed": "speed (m/s)",
    "energy": "energy (points of motor cost)",
}
CLOSING_TEST = "the closing test"
ABOUT_THE_CLOSING_TEST = (
    "All figures here are from the closing test, in which the finished policy walked each body that the search had "
    "kept, on new terrains. The policy had learnt on since the generations, so a candidate's fitness there differs."
)


def _plays_best(search: Search) -> str:
    return f"The command for {search.best_label} plays best.pt, which may have trained on since this test."


def _watch(search: Search, candidate_id: str, kept_model: Path) -> Command | None:
    """Return the command that plays a kept candidate. The winner's plays the model that the run ended with."""
    is_winner = bool(search.result) and candidate_id == str(search.result["best_candidate"])
    return model_command("play", search.run, search.run.best_model if is_winner else kept_model)


# The Pareto front


class _Test(NamedTuple):
    """A test of several candidates on the same terrains. `settings` name what its fitness measures."""

    name: str
    about: str
    candidates: list[Candidate]
    settings: Record


def _test_behind_the_front(search: Search) -> _Test:
    """Return the test that chose the Pareto front. If the run did not save its figures, return the test before."""
    result = search.result
    is_retested = search.settings.get("shared_policy") and "pareto_front" in result
    if is_retested and "pareto_test" in result:
        known = [figures for figures in result["pareto_test"] if str(figures["candidate"]) in search.candidates]
        tested = [search.candidates[str(figures["candidate"])].as_in(CLOSING_TEST, figures) for figures in known]
        return _Test(CLOSING_TEST, ABOUT_THE_CLOSING_TEST, tested, search.run.settings())
    last = next(reversed(search.leaders), None)
    about = f"All figures here are from the test of generation {last}, the latest. Earlier ones had other terrains."
    if is_retested:
        kept = listed(map(str, result["pareto_front"]), most=20)
        about += f" The run's own front ({kept}) comes from a later test, whose figures it did not save."
    tested = [each for each in search.tested if each.latest["generation"] == last]
    return _Test(f"generation {last}", about, tested, search.settings)


def _front(walkers: Sequence[Candidate], objective: str) -> list[Candidate]:
    """Return the walkers that no other beats on both fitness and cost, cheapest first."""
    front: list[Candidate] = []
    for each in sorted(walkers, key=lambda each: (each.value(objective), -each.fitness)):
        if not front or each.fitness > front[-1].fitness or each.ties_with(front[-1], objective):
            front.append(each)
    return front


def _front_chart(search: Search, test: _Test, objective: str, front: list[Candidate], rest: list[Candidate]) -> Chart:
    # The axes fit the front. Its cheap end may be a fallen walker, in a run that does not say which walked.
    floor, _ = search.fitness_view()
    upright = [each for each in front if each.latest.get("walks") or each.fitness >= floor] or front
    costs = values(upright, objective)
    room = (costs[-1] - costs[0]) or costs[0] / 10
    axis = Axis(MEASURES.get(objective, objective), view=(costs[0] - room, costs[-1] + room))
    view = view_from([each.fitness for each in upright], least_room=0)
    chart = fitness_chart(f"Fitness against {objective.replace('_', ' ')}", axis, test.settings, view=view)
    best_ids = [each.id for each in search.best]
    best = [each for each in (*front, *rest) if each.id in best_ids]
    for draw, (candidates, label, colour) in (
        (chart.dots, Series(rest, f"the rest of {test.name}", GREY)),
        (chart.dots, Series(front, "the front", BLUE)),
        (chart.line, Series(upright, "the front", BLUE)),
        (chart.rings, Series(best, search.best_label, RED)),
    ):
        tips = [each.tip({axis.label: each.value(objective)}) for each in candidates]
        draw(values(candidates, objective), values(candidates, "fitness"), label, colour, tips)
    return chart


def _winner_remark(search: Search, front: Sequence[Candidate], walkers: Sequence[Candidate]) -> str:
    if not search.result:
        return ""
    winner = str(search.result["best_candidate"])
    if winner in [each.id for each in front]:
        return _plays_best(search)
    if winner in [each.id for each in walkers]:
        return search.how_the_winner_was_picked()
    return f"{search.best_label.capitalize()} is not among the walkers of this test, so it has no point here."


def pareto_section(search: Search) -> Section:
    """Chart fitness against cost, among the candidates of one test."""
    objective = search.result.get("objective") or search.settings.get("objective") or "leg_area"
    test = _test_behind_the_front(search)
    walkers = [each for each in test.candidates if math.isfinite(each.value(objective)) and not each.failed_to_walk]
    front = _front(walkers, objective)
    if not front:
        return Section("The Pareto front")
    chart = _front_chart(search, test, objective, front, [each for each in walkers if each not in front])
    not_walking = sum(each.failed_to_walk for each in test.candidates)
    caption = f"Left out: {counted(not_walking, 'candidate')} that {NOT_WALKING}." if not_walking else ""

    commands = {each.id: _watch(search, each.id, search.run.models / "candidates" / f"{each.id}.pt") for each in front}
    kept = [each for each in front if commands[each.id]]
    columns: dict[str, Sequence[object]] = {
        MEASURES.get(objective, objective): values(kept, objective).tolist(),
        "to watch it": [commands[each.id] for each in kept],
    }
    is_objective = search.settings.get("strategy") == "nsga2"
    text = sentences(
        "Higher fitness and lower cost are better.",
        test.about,
        ""
        if is_objective
        else "The search weighed only fitness. The nsga2 strategy weighs both, and keeps the models.",
        "The table lists only the members whose models were kept." if 0 < len(kept) < len(front) else "",
        _winner_remark(search, front, walkers),
    )
    figures, tables = [charted(chart, caption)], [search.table(kept, columns)]
    return Section("The Pareto front", text, figures=figures, tables=tables, folded=not is_objective)


# The archive


class _Bins:
    """One measure of a MAP-Elites archive. Its bins are all of one width, so any filled cell gives them all."""

    def __init__(self, measure: str, cell: Row, count: int) -> None:
        self.measure = measure
        self.label = MEASURES.get(measure, measure)
        low, high, place = (number(cell[f"{measure}_{part}"]) for part in ("low", "high", "bin"))
        self.middles = [low + (high - low) * (at - place + 0.5) for at in range(count)]


def _is_from_the_closing_test(search: Search, cells: Sequence[Row]) -> bool:
    """Return whether the archive has been tested again. A run may have stopped between that and its result."""
    firsts = {each.id: each.tests[0]["fitness"] for each in search.tested}
    has_changed = any(firsts.get(cell["candidate"], cell["fitness"]) != cell["fitness"] for cell in cells)
    return bool(search.settings.get("shared_policy") and (search.result or has_changed))


def _archive_map(cells: Sequence[Row], across: _Bins, up: _Bins, fitness: str) -> Figure:
    grid: dict[tuple[int, int], dict[str, object]] = {
        (i, j): {across.label: x, up.label: y, fitness: None}
        for i, x in enumerate(across.middles)
        for j, y in enumerate(up.middles)
    }
    for cell in cells:
        place = int(cell[f"{across.measure}_bin"]), int(cell[f"{up.measure}_bin"])
        grid[place] |= {fitness: number(cell["fitness"]), "candidate": cell["candidate"], "cell": cell["cell"]}
        grid[place] |= {"walks": False} if row_failed_to_walk(cell) else {}
    title = "The best fitness in each cell"
    spec = heat_map(list(grid.values()), across.label, up.label, fitness, title)
    caption = sentences("The axes give the middles of the cells.", *spec["usermeta"]["notes"])
    return Figure(title, "chart", spec, caption)


def _archive_census(search: Search, cells: Sequence[Row]) -> str:
    bins = search.settings["bins"]
    census = f"{len(cells):,} of {counted(bins * bins, 'cell')} are filled."
    dropped = search.result.get("dropped_cells")
    if not dropped:
        return census
    return (
        f"{census} The search had also filled {len(dropped):,} of the empty ones, but dropped them: "
        "in the closing test, each one's walker belonged to another cell, or failed."
    )


def archive_sections(search: Search) -> list[Section]:
    """Show a MAP-Elites archive: the best walker of each kind."""
    cells: list[Row] = sorted(rows_of(search.run, "archive.csv"), key=lambda cell: -number(cell["fitness"]))
    if not cells:
        return []
    count = search.settings["bins"]
    across, up = (_Bins(name.removesuffix("_bin"), cells[0], count) for name in cells[0] if name.endswith("_bin"))
    if _is_from_the_closing_test(search, cells):
        test, about = CLOSING_TEST, ABOUT_THE_CLOSING_TEST
    else:
        test = "its first test"
        about = (
            "A candidate wins its cell by its first test, in the generation that bred it. All figures are from that."
        )
    bodies, rows = [], []
    for cell in cells:
        fitness = number(cell["fitness"])
        note = NOT_WALKING if row_failed_to_walk(cell) else None
        if legs_in(cell) and not note:
            caption = f"candidate {cell['candidate']}\nfitness {shown(fitness)} in {test}"
            bodies.append((f"Cell {cell['cell']}", legs_in(cell), caption))
        command = _watch(search, cell["candidate"], search.run.models / "cells" / f"{cell['cell']}.pt")
        measures = [number(cell[bins.measure]) for bins in (across, up)]
        rows.append((cell["cell"], cell["candidate"], fitness, note, *measures, command))
    table = Table(("cell", "candidate", f"fitness in {test}", "note", across.label, up.label, "to watch it"), rows)
    figures = [_archive_map(cells, across, up, f"fitness in {test}"), *body_figures(bodies[:MOST_BODIES])]
    has_winner = any(cell["candidate"] == str(search.result.get("best_candidate")) for cell in cells)
    return [
        Section("The archive", about, figures=figures, remarks=[_archive_census(search, cells)]),
        Section(
            "The cells and their models",
            _plays_best(search) if has_winner else "",
            tables=[table.without_empty_columns()],
            folded=len(rows) > MOST_BODIES,
        ),
    ]
