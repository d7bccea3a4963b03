"""The report that compares runs: those of a sweep, a batch or a comparison, or those that a user names."""

from collections import Counter
from collections.abc import Sequence

from walker.evaluation.statistics import mean_interval
from walker.reporting.bodies import body_figures, legs_of
from walker.reporting.chart import Axis
from walker.reporting.curves import ABOUT, CLOCKS, draw_curves
from walker.reporting.evolution_report import winner_settings
from walker.reporting.formats import counted, score_text
from walker.reporting.group_scores import seeds_chart
from walker.reporting.groups import Entry, Groups, differing_settings, entries_of, grouped, planned
from walker.reporting.motion import Networks, opening, record
from walker.reporting.page import Figure, Link, Section, Story, Table, charted
from walker.reporting.scores import Record, course_text, fitness_chart, fitness_label, score_facts, score_sentence
from walker.reporting.sweep_plot import sweep_chart
from walker.runs.folder import RunFolder

MOST_FILMS, MOST_BODIES = 4, 60


def _course(entry: Entry) -> str:
    return course_text(winner_settings(entry.settings, entry.result))


def _scores(group: Sequence[Entry]) -> list[tuple[str, float]]:
    return [(entry.name, entry.result["score"]) for entry in group if entry.result.get("score") is not None]


def _best_run(entries: Sequence[Entry], result: Record) -> Entry | None:
    return next((entry for entry in entries if entry.run.name == result.get("best_run")), None)


def _ranking(groups: Groups) -> str:
    """It ranks nothing across courses, and claims nothing that the seeds do not show."""
    scored = {label: [score for _, score in _scores(group)] for label, group in groups.items() if _scores(group)}
    if len({_course(entry) for group in groups.values() for entry in group if _scores([entry])}) > 1:
        return "These runs were scored on different courses or physics, so their scores are not ranked."
    if len(scored) < 2:
        return "".join(
            f"{label} has a mean score of {mean_interval(scores).mean:.1f} over {counted(len(scores), 'training')}."
            for label, scores in scored.items()
        )
    first, second, *_ = sorted(scored, key=lambda label: -mean_interval(scored[label]).mean)
    text = f"{first} has the highest mean score on {_course(groups[first][0])}: {mean_interval(scored[first]).mean:.1f}"
    text += f", against {mean_interval(scored[second]).mean:.1f} for {second}"
    counts = f"{len(scored[first])} and {counted(len(scored[second]), 'training')}"
    return f"{text}, over {counts}. That is no test of the difference: the compare command makes one."


def _conclusion(runs: Sequence[RunFolder], groups: Groups, result: Record) -> str:
    entries = [entry for group in groups.values() for entry in group]
    states = Counter(entry.state for entry in entries)
    states.update(row.get("state") or "waiting" for row in _unstarted(runs))
    if not entries and not states["failed"]:
        return "No run has started yet."
    found = (
        result.get("verdict") or _ranking(groups) or ("No run has a score." if result else "No run has a score yet.")
    )
    if states["finished"] == states.total():
        return str(found)
    return f"{found} Of {counted(states.total(), 'run')}: {', '.join(f'{n} {state}' for state, n in states.items())}."


def _unstarted(runs: Sequence[RunFolder]) -> list[dict[str, str]]:
    rows = ((run.logs / "runs" / name, row) for run in runs for name, row in planned(run).items())
    return [row for folder, row in rows if not (folder / "run.json").exists()]


def _opening(groups: Groups, result: Record, networks: Networks) -> Section:
    """The best run, and beside it the fittest of other groups. Stock legs are a sweep's baseline, so they are next."""
    best = _best_run([entry for group in groups.values() for entry in group], result)
    fittest = [
        max(started, key=lambda entry: entry.result.get("fitness", -float("inf")))
        for label, group in sorted(groups.items(), key=lambda item: item[0] != "scale_legs 1")
        if not any(entry is best for entry in group)
        and (started := [entry for entry in group if entry.result or entry.run.best_model.exists()])
    ]
    titled = [(f"The best run, {best.name}", best)] if best else []
    titled += [(entry.name, entry) for entry in fittest]
    walks = [record(title, entry.run, "best.pt", networks) for title, entry in titled[:MOST_FILMS]]
    if not best:
        return opening({}, walks)
    sentence = score_sentence(f"The best run, {best.name},", best.result, winner_settings(best.settings, best.result))
    totals = {name: result[name] for name in ("steps", "seconds") if name in result}
    return opening({"best run": best.name} | score_facts(best.result) | totals, walks, sentence)


def _sweep(run: RunFolder, title: str) -> Section:
    scales = (run.result() or {}).get("scales", [])
    names = ("scale_legs", "mean", "low", "high", "verdict", "scores")
    table = Table(names, [[scale[name] for name in names] for scale in scales])
    text = "The mean is over seeds, and low and high are the ends of its 95% interval."
    return Section(title, text, figures=[charted(sweep_chart(scales))], tables=[table])


def _group_scores(groups: Groups, result: Record) -> Section:
    figures, rows = [], []
    courses = dict.fromkeys(_course(entry) for group in groups.values() for entry in group if _scores([entry]))
    for course in courses:
        scores = {label: _scores([one for one in group if _course(one) == course]) for label, group in groups.items()}
        figures.append(charted(seeds_chart("Scores", scores), f"On {course}."))
        for label, each in scores.items():
            if each:
                rows.append((label, len(each), *mean_interval([score for _, score in each]).plain().values()))
    extras = {
        group["name"]: (group["episode_median"], None if group["fall_rate"] is None else f"{group['fall_rate']:.0%}")
        for group in result.get("groups", [])
    }
    header = ("group", "trainings", "mean score", "low", "high", "median episode", "falls")
    means = Table(header, [(*row, *extras.get(row[0], (None, None))) for row in rows]).without_empty_columns()
    gaps = [
        (
            f"{gap['first']} minus {gap['second']}",
            gap["mean"],
            gap["low"],
            gap["high"],
            "yes" if gap["beyond_noise"] else "no",
        )
        for gap in result.get("differences", [])
    ]
    differences = Table(("difference", "mean", "low", "high", "beyond noise"), gaps, "Corrected for all the pairs")
    text = "Runs that differ only in their seeds form a group. Low and high are the ends of a 95% interval."
    return Section("Scores", text, figures=figures, tables=[means, differences])


def _curves(groups: Groups) -> Section:
    """Each kind of fitness has its own charts."""
    figures: list[Figure | None] = []
    for kind, settings in {fitness_label(group[0].settings): group[0].settings for group in groups.values()}.items():
        alike = {label: group for label, group in groups.items() if fitness_label(group[0].settings) == kind}
        charts = [(f"Fitness against {clock}", axis, clock, "fitness") for clock, axis in CLOCKS.items()]
        for title, axis, x, y in [
            *charts,
            ("Best fitness by generation", Axis("generation", "whole"), "generation", "best"),
        ]:
            figures.append(charted(draw_curves(fitness_chart(title, axis, settings), alike, x, y, list(groups))))
    has_seeds = any(len(group) > 1 for group in groups.values())
    text = f"{ABOUT} A thin line is a seed that went on after another had ended." if has_seeds else ""
    return Section("Learning", text, figures=figures)


def _runs(runs: Sequence[RunFolder], entries: Sequence[Entry]) -> Section:
    figures = ("episodes", "fitness", "steps", "seconds")
    rows: list[Sequence[object]] = [
        (Link(entry.name, entry.run.logs / "report.html"), entry.run.kind, entry.state, entry.settings["seed"],
         score_text(entry.result), *map(entry.result.get, figures))
        for entry in entries
    ]  # fmt: skip
    rows += [(row["name"], row.get("kind"), row.get("state"), *[None] * (2 + len(figures))) for row in _unstarted(runs)]
    text = "A name leads to that run's page. For one that has no page, give its folder to the report command."
    return Section("The runs", text, tables=[Table(("run", "kind", "state", "seed", "score", *figures), rows)])


def _failures(runs: Sequence[RunFolder]) -> Section:
    rows = [(name, row["error"]) for run in runs for name, row in planned(run).items() if row.get("error")]
    return Section("Failures", tables=[Table(("run", "cause"), rows)])


def _bodies(groups: Groups) -> Section:
    """Each body once, with all that have it."""
    owners: dict[tuple[float, ...], list[str]] = {}
    for label, group in groups.items():
        if group[0].run.kind == "train":
            owners.setdefault(legs_of(group[0].settings), []).append(label)
        for entry in (entry for entry in group if "legs" in entry.result and entry.run.kind != "train"):
            owners.setdefault(tuple(entry.result["legs"]), []).append(entry.name)
    bodies = [(names[0], legs, f"also {', '.join(names[1:])}" if names[1:] else "") for legs, names in owners.items()]
    return Section("The bodies", figures=body_figures(bodies[:MOST_BODIES]) if len(bodies) > 1 else [])


def _differences(groups: Groups) -> Section:
    varied = [name for name in differing_settings([group[0] for group in groups.values()]) if name != "seed"]
    rows = [
        (label, {name: group[0].settings[name] for name in varied if name in group[0].settings})
        for label, group in groups.items()
    ]
    return Section("Settings that differ", tables=[Table(("group", "settings"), rows if varied else [])])


def comparison_story(runs: Sequence[RunFolder], networks: Networks) -> Story:
    entries = entries_of(runs)
    groups, result = grouped(entries), (runs[0].result() or {}) if len(runs) == 1 else {}
    sweeps = [
        _sweep(run, "The sweep" if len(runs) == 1 else f"The sweep {run.name}") for run in runs if run.kind == "sweep"
    ]
    sections = [
        _opening(groups, result, networks),
        _failures(runs),
        *sweeps,
        *([] if "scales" in result else [_group_scores(groups, result)]),
        _curves(groups),
        _runs(runs, entries),
        _bodies(groups),
        _differences(groups),
    ]
    return Story(_conclusion(runs, groups, result), sections)
