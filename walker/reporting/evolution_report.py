"""The sections of an evolution's report."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from walker.errors import InputError
from walker.physics.body import STOCK_LEGS, leg_area
from walker.reporting.bodies import body_figures, legs_of
from walker.reporting.charts import COLOURS, GREY, Chart, score_spread
from walker.reporting.gait import gait_section
from walker.reporting.page import Figure, Section, Table, score_text, shown
from walker.reporting.records import Row, column, number, rows_of
from walker.reporting.training_report import score_facts
from walker.runs.folder import RunFolder
from walker.runs.models import load_model

MOST_BODIES, MOST_ANCESTORS, MOST_GENE_COLUMNS = 60, 12, 6
OBJECTIVES = {"leg_area": "leg area (m²)", "energy": "energy: an episode's motor cost"}
WINNER = COLOURS[3]


def _fitness(row: Row) -> float:
    return number(row.get("fitness"))


def _origin(row: Row) -> str:
    """An elite's new test has a row and a number of its own, but is still that candidate."""
    return row["parents"] if row.get("status") == "elite" else row["candidate"]


def _legs_in(row: Row) -> list[float]:
    """Empty if the cell does not hold a body."""
    legs = [number(scale) for scale in (row.get("legs") or "").split()]
    return legs if len(legs) == len(STOCK_LEGS) and np.isfinite(legs).all() else []


class Search:
    """What the files say so far. Until there is a winner, the latest generation's best stands in for it."""

    def __init__(self, run: RunFolder) -> None:
        self.result: dict[str, Any] = run.result() or {}
        self.rows = rows_of(run, "candidates.csv")
        names = list(self.rows[0]) if self.rows else ["parents", "fitness"]
        if self.rows and not {"generation", "candidate", "parents", "fitness"} <= set(names):
            raise InputError(f"{run.logs / 'candidates.csv'} has lost its header")
        self.genes = names[names.index("parents") + 1 : names.index("fitness")]
        self.tested = [row for row in self.rows if math.isfinite(_fitness(row))]
        self.by_id = {row["candidate"]: row for row in self.rows}
        self.leaders: dict[str, Row] = {}
        for row in self.tested:
            self.leaders[row["generation"]] = max(self.leaders.get(row["generation"], row), row, key=_fitness)
        latest = [_origin(row) for row in self.leaders.values()][-1:]
        self.best = self.named([self.result["best_candidate"]] if self.result else latest)
        self.best_label = "the winner" if self.result else "the latest generation's best"

    def named(self, ids: Sequence[object]) -> list[Row]:
        return [self.by_id[str(each)] for each in ids if str(each) in self.by_id]

    def parents(self, row: Row) -> list[Row]:
        return self.named((row["parents"] or "").split())

    def ancestors(self) -> list[Row]:
        """The best, and all that it comes from, oldest first."""
        found: dict[str, Row] = {}
        waiting = list(self.best)
        while waiting:
            row = waiting.pop()
            if row["candidate"] not in found:
                found[row["candidate"]] = row
                waiting += self.parents(row)
        return sorted(found.values(), key=lambda row: number(row["candidate"]))

    def against(self, title: str, name: str, label: str, scale: str = "linear") -> Chart:
        """Every candidate's fitness against one column."""
        chart = Chart(title, label, "fitness", scale)
        return chart.dots(column(self.tested, name), column(self.tested, "fitness"), "candidates", GREY)

    def with_best(self, chart: Chart, name: str) -> Figure | None:
        return chart.rings(column(self.best, name), column(self.best, "fitness"), self.best_label, WINNER).figure()

    def table(self, rows: Sequence[Row], *more: str) -> Table:
        """Too many genes for a column each share one, whose text can wrap."""
        apart = len(self.genes) <= MOST_GENE_COLUMNS
        numbers = ["fitness", *more, *(self.genes if apart else [])]
        cells: list[list[object]] = [
            [
                row["generation"],
                row["candidate"],
                self.by_id[row["candidate"]]["parents"],
                *(_cell(row.get(name)) for name in numbers),
            ]
            for row in rows
        ]
        for line, row in zip(cells, rows, strict=True):
            line += [] if apart else [{gene: _cell(row[gene]) for gene in self.genes}]
        return Table(["generation", "candidate", "parents", *numbers, *([] if apart else ["genes"])], cells)


def _cell(text: str | None) -> object:
    return number(text) if math.isfinite(number(text)) else text


def _summary(search: Search) -> Section:
    result, facts = search.result, score_facts(search.result)
    if result.get("baseline_score") is not None:
        facts["baseline's score"] = score_text(result, "baseline_score")
    if search.rows:
        facts |= {"generations": len({row["generation"] for row in search.rows}), "candidates": len(search.rows)}
    facts |= {name: result[name] for name in ("steps", "seconds") if name in result}
    statuses = Counter(row.get("status") for row in search.rows)
    text = "Candidates by status: " + ", ".join(f"{status} {count:,}" for status, count in statuses.items()) + "."
    if not search.rows:
        return Section("Summary", facts=facts, remark="No candidate has been tested yet.")
    return Section("Summary", text, facts, remark=result.get("verdict", ""))


def _progress(search: Search, generations: Sequence[Row]) -> Section:
    x = column(generations, "generation")
    chart = search.against("Fitness by generation", "generation", "generation", "whole")
    chart.line(x, column(generations, "best"), "best", COLOURS[0])
    chart.line(x, column(generations, "mean"), "mean", COLOURS[1])
    spread = Chart("The spread of fitness", "generation", "standard deviation", "whole")
    return Section("The search", figures=[chart.figure(), spread.line(x, column(generations, "spread")).figure()])


def _gene(search: Search, gene: str) -> Figure | None:
    title = f"Fitness against {gene}"
    if np.isfinite(column(search.tested, gene)).any():
        return search.with_best(search.against(title, gene, gene, "any"), gene)
    choices = sorted({row[gene] for row in (*search.tested, *search.best)})
    chart = Chart(title, gene, "fitness").name_places("x", choices)
    for draw, rows, look in (
        (chart.dots, search.tested, ("candidates", GREY)),
        (chart.rings, search.best, (search.best_label, WINNER)),
    ):
        draw([choices.index(row[gene]) for row in rows], column(rows, "fitness"), *look)
    return chart.figure()


def _best_bodies(search: Search) -> Section:
    leaders = [row for row in search.leaders.values() if _legs_in(row)]
    kept = np.linspace(0, len(leaders) - 1, min(len(leaders), MOST_BODIES)).round().astype(int)
    bodies = [
        (f"Generation {row['generation']}", _legs_in(row), f"candidate {_origin(row)}\nfitness {_fitness(row):.1f}")
        for row in (leaders[at] for at in kept)
    ]
    text = f"{len(kept)} of the {len(leaders)} generations, evenly spaced." if len(kept) < len(leaders) else ""
    return Section("The best body of each generation", text, figures=body_figures(bodies))


def _lineage(search: Search) -> Section:
    family, line = search.ancestors(), search.named(search.result.get("lineage", []))
    chart = search.against(f"The ancestors of {search.best_label}", "generation", "generation", "whole")
    links = [
        [number(row[name]) for row in (parent, child) for name in ("generation", "fitness")]
        for child in family
        for parent in search.parents(child)
    ]
    chart.pairs("links", links, "ancestors", COLOURS[0])
    chart.dots(column(family, "generation"), column(family, "fitness"), "ancestors", COLOURS[0])
    table = search.table(line if len(line) > 1 else family[-MOST_ANCESTORS:])
    text = "those whose training went into its weights" if len(line) > 1 else "its nearest ancestors"
    return Section(
        "Lineage",
        f"The table lists {search.best_label}, after {text}.",
        figures=[search.with_best(chart, "generation")],
        table=table,
    )


def _front(rows: Sequence[Row], objective: str) -> list[Row]:
    """Those that no other beats on both fitness and cost, cheapest first."""
    front: list[Row] = []
    costed = [row for row in rows if math.isfinite(number(row.get(objective)))]
    for row in sorted(costed, key=lambda row: (number(row[objective]), -_fitness(row))):
        if not front or _fitness(row) > _fitness(front[-1]):
            front.append(row)
    return front


def _pareto(search: Search, settings: Mapping[str, Any]) -> Section:
    objective = search.result.get("objective") or settings.get("objective") or "leg_area"
    label = OBJECTIVES.get(objective, objective)
    latest = {_origin(row): row | {"candidate": _origin(row)} for row in search.tested}
    final = [latest[str(id)] for id in search.result.get("pareto_front", []) if str(id) in latest]
    front = _front(final or list(latest.values()), objective)
    chart = search.against(f"Fitness against {objective.replace('_', ' ')}", objective, label)
    for draw in (chart.line, chart.dots):
        draw(column(front, objective), column(front, "fitness"), "the front", COLOURS[0])
    text = "Higher fitness and lower cost are better. "
    text += "The search weighed both." if settings.get("strategy") == "nsga2" else "The search weighed only fitness."
    figures = [search.with_best(chart, objective)]
    return Section("The Pareto front", text, figures=figures, table=search.table(front, objective))


def _baseline_legs(run: RunFolder) -> Sequence[float]:
    try:
        return legs_of(load_model(run.models / "baseline.pt").settings)
    except InputError:  # its gait's section says why
        return []


def _contest(run: RunFolder, result: Mapping[str, Any]) -> list[Section]:
    sides = [("The winner", result["legs"], ""), ("The baseline", _baseline_legs(run), "baseline_")]
    bodies = [(title, legs, f"leg area {leg_area(legs):.2f} m²") for title, legs, _ in sides if legs]
    spread = score_spread({title.lower(): result.get(f"{key}episode_scores", []) for title, _, key in sides})
    rows = [(title, score_text(result, f"{key}score"), legs or None) for title, legs, key in sides]
    contest = Section(
        "The winner beside the baseline",
        f"The winner's genes: {shown(result['best_genes'])}.",
        figures=[*body_figures(bodies), spread],
        table=Table(("walker", "score", "leg scales"), rows),
    )
    gaits = {"The winner's gait": run.best_model, "The baseline's gait": run.models / "baseline.pt"}
    return [contest, *(gait_section(title, path) for title, path in gaits.items())]


def evolution_sections(run: RunFolder) -> list[Section]:
    search = Search(run)
    contest, *gaits = _contest(run, search.result) if search.result else [Section("")]
    return [
        _summary(search),
        contest,
        _progress(search, rows_of(run, "generations.csv")),
        Section("The genes", figures=[_gene(search, gene) for gene in search.genes]),
        _best_bodies(search),
        _lineage(search),
        _pareto(search, run.settings()),
        *gaits,
    ]
