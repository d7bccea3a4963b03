"""The sections that compare runs: a sweep's, a batch's, or those that a user names."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from walker.reporting.bodies import body_figures, legs_of
from walker.reporting.charts import COLOURS, GREY, Chart
from walker.reporting.page import Figure, Section, Table, score_text
from walker.reporting.records import column, rows_of
from walker.reporting.training_report import CLOCKS
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.tables import FORMULA_STARTS

GROUPS = ("sweep", "batch")
PLACES = ("log_dir", "model_dir")


class Entry(NamedTuple):
    """Entries of one `label` are drawn in one colour."""

    name: str
    label: str
    run: RunFolder
    state: str
    settings: dict[str, Any]
    result: dict[str, Any]


def _planned(run: RunFolder) -> dict[str, dict[str, str]]:
    """The rows of a sweep's or a batch's summary, by name, less the quote that guards a name from spreadsheets."""
    quoted = tuple(f"'{start}" for start in FORMULA_STARTS)
    names = ((row.get("name") or "", row) for row in rows_of(run, "summary.csv"))
    return {name[name.startswith(quoted) :]: row for name, row in names}


def _entries(runs: Sequence[RunFolder]) -> list[Entry]:
    """A sweep or a batch stands for its members."""
    entries = []
    for run in runs:
        # Runs of one name, from different folders, are told apart by their paths.
        name = run.name if [other.name for other in runs].count(run.name) == 1 else str(run.logs)
        if run.kind not in GROUPS:
            entries.append(Entry(name, name, run, run.state(), run.settings(), run.result() or {}))
            continue
        planned, prefix = _planned(run), f"{name}: " if len(runs) > 1 else ""
        folders = {folder.name: folder for folder in list_runs(run.logs / "runs")}
        # A plan that has been narrowed leaves its other runs on disk.
        for member in (open_run(each, run.logs / "runs") for each in planned or folders if each in folders):
            settings, state = member.settings(), member.state()
            label = f"scale_legs {settings.get('scale_legs')}" if run.kind == "sweep" else member.name
            if state == "stopped" and member.name in planned:
                state = planned[member.name].get("state") or state  # failed, or waiting for its turn
            entries.append(Entry(prefix + member.name, prefix + label, member, state, settings, member.result() or {}))
    return entries


def _scores(entries: Sequence[Entry], colours: Mapping[str, str]) -> Figure | None:
    chart = Chart("Scores", "run, numbered as in the table", "score", "whole")
    for place, entry in enumerate(entries, 1):
        if (score := entry.result.get("score")) is not None:
            spread, look = entry.result["score_std"], (entry.label, colours[entry.label])
            chart.pairs("links", [(place, score - spread, place, score + spread)], *look).dots([place], [score], *look)
    return chart.figure("Each line spans one standard deviation of the episodes on either side.")


def _overview(runs: Sequence[RunFolder], entries: Sequence[Entry]) -> Section:
    figures = ("episodes", "fitness", "steps", "seconds")
    rows: list[Sequence[object]] = [
        (place, entry.name, entry.run.kind, entry.state, score_text(entry.result), *map(entry.result.get, figures))
        for place, entry in enumerate(entries, 1)
    ]
    for run in runs:
        for name, row in _planned(run).items():
            if not (run.logs / "runs" / name / "run.json").exists():
                rows.append((None, name, row.get("kind"), row.get("state"), None, *[None] * len(figures)))
    header = ("number", "run", "kind", "state", "score", *figures)
    return Section("The runs", table=Table(header, rows), remark="" if rows else "No run has started yet.")


def _failures(runs: Sequence[RunFolder]) -> Section:
    rows = [(name, row["error"]) for run in runs for name, row in _planned(run).items() if row.get("error")]
    return Section("Failures", table=Table(("run", "cause"), rows))


def _sweep(run: RunFolder, title: str) -> Section:
    result = run.result() or {}
    scales = [scale for scale in result.get("scales", []) if scale["scores"]]
    chart = Chart("Score against leg scale", "scale_legs", "score")
    scored = [entry for entry in _entries([run]) if entry.result.get("score") is not None]
    seeds = [entry.settings["scale_legs"] for entry in scored], [entry.result["score"] for entry in scored]
    chart.dots(*seeds, "one seed", GREY)
    intervals = [(scale["scale_legs"], scale["low"], scale["scale_legs"], scale["high"]) for scale in scales]
    chart.pairs("links", intervals, "95% confidence interval of the mean", COLOURS[1])
    ordered = sorted(scales, key=lambda scale: scale["scale_legs"])
    for draw in (chart.line, chart.rings):
        draw([scale["scale_legs"] for scale in ordered], [scale["mean"] for scale in ordered], "mean", COLOURS[0])
    names = ("scale_legs", "mean", "low", "high", "verdict", "scores")
    table = Table(names, [[scale[name] for name in names] for scale in scales])
    return Section(title, figures=[chart.figure()], table=table, remark=result.get("verdict") or "")


def _curves(entries: Sequence[Entry], colours: Mapping[str, str]) -> list[Figure | None]:
    charts = {clock: Chart(f"Fitness against {clock}", label, "fitness") for clock, label in CLOCKS.items()}
    search = Chart("Best fitness by generation", "generation", "fitness", "whole")
    for entry in entries:
        look = entry.label, colours[entry.label]
        metrics, generations = rows_of(entry.run, "metrics.csv"), rows_of(entry.run, "generations.csv")
        for clock, chart in charts.items():
            chart.line(column(metrics, clock), column(metrics, "fitness"), *look)
        search.line(column(generations, "generation"), column(generations, "best"), *look)
    return [chart.figure() for chart in (*charts.values(), search)]


def _differences(entries: Sequence[Entry]) -> Section:
    """A setting that only some kinds of run have is compared among those."""
    rows = []
    for name in dict.fromkeys(name for entry in entries for name in entry.settings if name not in PLACES):
        kinds = {entry.run.kind for entry in entries if name in entry.settings}
        holders: dict[str, tuple[object, list[str]]] = {}
        for place, entry in enumerate(entries, 1):
            if entry.run.kind in kinds:
                value = entry.settings.get(name)
                holders.setdefault(repr(value), (value, []))[1].append(str(place))
        if len(holders) > 1:
            rows += [(name, value, ", ".join(places)) for value, places in holders.values()]
    return Section("Settings that differ", table=Table(("setting", "value", "runs, by number"), rows))


def comparison_sections(runs: Sequence[RunFolder]) -> list[Section]:
    entries = _entries(runs)
    labels = dict.fromkeys(entry.label for entry in entries)
    colours = {label: COLOURS[index % len(COLOURS)] for index, label in enumerate(labels)}
    bodies = {
        entry.label: legs_of(entry.settings) if entry.run.kind == "train" else entry.result.get("legs")
        for entry in entries
    }
    sweeps = [run for run in runs if run.kind == "sweep"]
    return [
        *(_sweep(run, "The sweep" if len(runs) == 1 else f"The sweep {run.name}") for run in sweeps),
        _overview(runs, entries),
        _failures(runs),
        Section("Side by side", figures=[_scores(entries, colours), *_curves(entries, colours)]),
        Section("The bodies", figures=body_figures((label, legs, "") for label, legs in bodies.items() if legs)),
        _differences(entries),
    ]
