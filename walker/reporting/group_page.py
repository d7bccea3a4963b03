"""The page of several runs: a sweep, a batch, a comparison, or runs that a user names."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from walker.evaluation.statistics import mean_interval
from walker.reporting.chart import fitness_chart
from walker.reporting.drawings import Networks, body_figures, legs_of, opening, record
from walker.reporting.group_charts import ABOUT, AXES, by_fitness, draw_curves, seeds_chart, sweep_chart
from walker.reporting.page import Figure, Link, Section, Story, Table, charted
from walker.reporting.records import Entry, Groups, differing_settings, entries_of, grouped, planned
from walker.reporting.wording import (
    Record,
    counted,
    course_text,
    score_facts,
    score_sentence,
    score_text,
    winner_settings,
)
from walker.runs.folder import RunFolder

MOST_RANKED_COURSES = 3
MOST_FILMS, MOST_BODIES = 4, 60


def _course(entry: Entry) -> str:
    return course_text(winner_settings(entry.settings, entry.result))


def scores_by_course(groups: Groups) -> dict[str, dict[str, list[tuple[str, float]]]]:
    """The name and score of each run that has one, by its course and then by its group."""
    courses: dict[str, dict[str, list[tuple[str, float]]]] = {}
    for label, group in groups.items():
        for entry in (entry for entry in group if entry.result.get("score") is not None):
            courses.setdefault(_course(entry), {}).setdefault(label, []).append((entry.name, entry.result["score"]))
    return courses


def _ranking(groups: Groups) -> str:
    """It ranks nothing across courses, and claims nothing that the seeds do not show."""
    courses, sentences = scores_by_course(groups), []
    for course, scored in list(courses.items())[:MOST_RANKED_COURSES]:
        means = {label: fmean(score for _, score in scores) for label, scores in scored.items()}
        first, *others = sorted(means, key=lambda label: -means[label])
        text = f"On {course}, {first} has {'the highest' if others else 'a'} mean score"
        text += f"{':' if others else ' of'} {means[first]:.1f} over {counted(len(scored[first]), 'training')}"
        sentences.append(text + "".join(f", against {means[label]:.1f} for {label}" for label in others[:1]) + ".")
    if any(len(scored) > 1 for scored in courses.values()):
        sentences.append("That is no test of the difference: the compare command makes one.")
    if len(courses) > 1:
        sentences.append(f"The {len(courses)} courses are ranked apart.")
    return " ".join(sentences)


def _verdict(groups: Groups, result: Record) -> str:
    if not result.get("verdict"):
        return _ranking(groups) or ("No run has a score." if result else "No run has a score yet.")
    courses = " and on ".join(scores_by_course(groups))
    return str(result["verdict"]) + (f" The scores are on {courses}." if courses else "")


def conclusion(runs: Sequence[RunFolder], groups: Groups, result: Record) -> str:
    entries = [entry for group in groups.values() for entry in group]
    states = Counter(entry.state for entry in entries)
    states.update(row.get("state") or "waiting" for row in unstarted(runs))
    if not entries and not states["failed"]:
        return "No run has started yet."
    found = _verdict(groups, result)
    if states["finished"] == states.total():
        return found
    return f"{found} Of {counted(states.total(), 'run')}: {', '.join(f'{n} {state}' for state, n in states.items())}."


def unstarted(runs: Sequence[RunFolder]) -> list[dict[str, str]]:
    rows = ((run.logs / "runs" / name, row) for run in runs for name, row in planned(run).items())
    return [row for folder, row in rows if not (folder / "run.json").exists()]


def _fitness(entry: Entry) -> float:
    return float(entry.result.get("fitness", "-inf"))


def _opening(groups: Groups, result: Record, networks: Networks) -> Section:
    """The best run of each course, then the fittest of other groups. Stock legs, a sweep's baseline, lead those."""
    named = {entry.name: entry for group in groups.values() for entry in group}
    best = [named[name] for name in result.get("best_runs", [result.get("best_run")]) if name in named]
    fittest = [
        max(started, key=_fitness)
        for group in groups.values()
        if not any(entry in best for entry in group)
        and (started := [entry for entry in group if entry.result or entry.run.best_model.exists()])
    ]
    fittest.sort(key=lambda entry: (entry.label != "scale_legs 1", -_fitness(entry)))
    titled = [(f"The best run{' of its kind' * (len(best) > 1)}, {entry.name}", entry) for entry in best]
    sentences = [
        score_sentence(f"{title},", entry.result, winner_settings(entry.settings, entry.result))
        for title, entry in titled
    ]
    titled += [(entry.name, entry) for entry in fittest]
    walks = [record(title, entry.run, "best.pt", networks) for title, entry in titled[:MOST_FILMS]]
    facts = {"best run": best[0].name} | score_facts(best[0].result) if len(best) == 1 else {}
    facts |= {f"{name} in all": result[name] for name in ("steps", "seconds") if name in result}
    chosen = "The best run is chosen by fitness, so the choice does not flatter its score." * ("best_runs" in result)
    return opening(facts, walks, *sentences, chosen if best else "")


def _sweep(run: RunFolder, title: str) -> Section:
    scales = (run.result() or {}).get("scales", [])
    names = ("scale_legs", "mean", "low", "high", "verdict", "scores")
    table = Table(names, [[scale[name] for name in names] for scale in scales])
    text = "The mean is over seeds, and low and high are the ends of its 95% interval."
    return Section(title, text, figures=[charted(sweep_chart(scales))], tables=[table])


def _group_scores(groups: Groups, result: Record) -> Section:
    courses = scores_by_course(groups)
    figures = [charted(seeds_chart(f"Scores on {course}", scored)) for course, scored in courses.items()]
    rows = [
        (
            label,
            course if len(courses) > 1 else None,
            len(each),
            *mean_interval([score for _, score in each]).plain().values(),
        )
        for course, scored in courses.items()
        for label, each in scored.items()
    ]
    extras = {
        group["name"]: (group["episode_median"], None if group["fall_rate"] is None else f"{group['fall_rate']:.0%}")
        for group in result.get("groups", [])
    }
    header = ("group", "course", "trainings", "mean score", "low", "high", "median episode", "falls")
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
    for x, axis in AXES.items():
        title, y = ("Best fitness by generation", "best") if x == "generation" else (f"Fitness against {x}", "fitness")
        for settings, alike in by_fitness(groups, x):
            figures.append(charted(draw_curves(fitness_chart(title, axis, settings), alike, x, y, list(groups))))
    has_seeds = any(len(group) > 1 for group in groups.values())
    text = f"{ABOUT} Any seed that outlasts another goes on as a thin line." if has_seeds else ""
    return Section("Learning", text, figures=figures)


def _runs(runs: Sequence[RunFolder], entries: Sequence[Entry]) -> Section:
    figures = ("episodes", "fitness", "steps", "seconds")
    rows: list[Sequence[object]] = [
        (Link(entry.name, entry.run.logs / "report.html"), entry.run.kind, entry.state, entry.settings["seed"],
         score_text(entry.result), *map(entry.result.get, figures))
        for entry in entries
    ]  # fmt: skip
    rows += [(row["name"], row.get("kind"), row.get("state"), *[None] * (2 + len(figures))) for row in unstarted(runs)]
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
        *([] if "scales" in result else [_differences(groups)]),
    ]
    return Story(conclusion(runs, groups, result), sections)
