"""The page of several runs: a sweep, a batch, a comparison, or runs that a user names."""

from collections import Counter
from collections.abc import Sequence

from walker.config.genes import gene_label
from walker.evaluation.statistics import mean_interval
from walker.reporting.chart import ALL_POINTS, fitness_chart
from walker.reporting.drawings import Networks, body_figures, legs_of, opening_section, record
from walker.reporting.group_charts import (
    X_AXES,
    Side,
    all_walked,
    by_fitness,
    cross_chart,
    draw_curves,
    seeds_chart,
    sides_by_course,
    sweep_chart,
)
from walker.reporting.page import PAGE, Figure, Link, Section, Story, Table, charted
from walker.reporting.records import (
    Entry,
    Groups,
    differing_settings,
    entries_of,
    grouped,
    planned,
    unstarted,
    with_genes_spelt_out,
)
from walker.reporting.wording import (
    LOADED_MODEL,
    NOT_WALKING,
    Record,
    are_equal_budgets,
    counted,
    failed_to_walk,
    listed,
    may_not_walk,
    score_sentence,
    score_text,
    sentences,
    setting_text,
    why_not,
    winner_settings,
)
from walker.runs.folder import RunFolder

MOST_FILMS, MOST_BODIES = 4, 60
MOST_COURSES, MOST_CONTRASTS, MOST_NAMED = 3, 3, 6  # in a conclusion
FEWEST_FOR_A_BAND = 3  # over two seeds it would cover the whole chart


def _contrasts(ranked: Sequence[Side]) -> dict[str, list[Side]]:
    """Return each setting that was varied by itself, with the sides that differ in it alone.

    Where a grid offers several such sets, that of the highest side is taken. Defaults that follow from a setting, as
    the learning rate does from the algorithm, are no further difference.
    """
    chosen = {side.label: side.entries[0].chosen_settings() for side in ranked}
    found: dict[str, list[Side]] = {}
    for side in ranked:
        rivals: dict[str, list[Side]] = {}
        for other in ranked:
            ours, theirs = side.entries[0].settings, other.entries[0].settings
            names = [name for name in chosen[side.label] | chosen[other.label] if ours.get(name) != theirs.get(name)]
            if len(names) == 1 and side.entries[0].run.kind == other.entries[0].run.kind:
                rivals.setdefault(names[0], [side]).append(other)
        found |= {name: sides for name, sides in rivals.items() if name not in found}
    return found


def _means(sides: Sequence[Side]) -> str:
    """List the sides' mean scores: highest first, or with their steps and in no order if those differ."""
    if are_equal_budgets([side.steps for side in sides]):
        return listed((f"{side.mean:.1f} for {side.label}" for side in sides), MOST_NAMED) + "."
    by_budget = sorted(sides, key=lambda side: side.steps)
    means = [f"{side.mean:.1f} for {side.label} after {side.steps:,.0f} steps" for side in by_budget]
    return f"{listed(means, MOST_NAMED)}. Their budgets differ, so they are not ranked."


def _ranking(course: str, sides: Sequence[Side]) -> str:
    """Return what the scores on one course show, headed by the settings that were varied."""
    ranked = sorted((side for side in sides if all_walked(side.trainings)), key=lambda side: -side.mean)
    if not ranked:
        return ""
    if len(ranked) == 1:
        side = ranked[0]
        return (
            f"On {course}, {side.label} has a mean score of {side.mean:.1f} over {counted(len(side.entries), 'run')}."
        )
    contrasts = list(_contrasts(ranked).items())[:MOST_CONTRASTS]
    if not contrasts:
        return f"On {course}, the mean scores are {_means(ranked)}"
    found = [f"with {name} varied, the mean scores are {_means(rivals)}" for name, rivals in contrasts]
    found = [f"On {course}, {found[0]}", *(f"With{text.removeprefix('with')}" for text in found[1:])]
    is_named = any(ranked[0] in rivals for _, rivals in contrasts)
    if not is_named and are_equal_budgets([side.steps for side in ranked]):
        found.append(f"The highest of all is {ranked[0].mean:.1f}, for {ranked[0].label}.")
    return sentences(*found)


def _own_verdict(courses: dict[str, list[Side]]) -> str:
    """Return a verdict for runs that come with none. It claims nothing that the seeds do not show."""
    found = [_ranking(course, sides) for course, sides in courses.items()]
    shown_here = [ranking for ranking in found if ranking][:MOST_COURSES]
    unranked = [side.label for sides in courses.values() for side in sides if not all_walked(side.trainings)]
    has_rivals = any(sum(all_walked(side.trainings) for side in sides) > 1 for sides in courses.values())
    return sentences(
        *shown_here,
        "That is no test of a difference: the compare command makes one." if has_rivals else "",
        f"The {len(courses)} courses are ranked apart." if len(courses) > 1 else "",
        f"Not ranked, because a run {NOT_WALKING}: {listed(dict.fromkeys(unranked))}." if unranked else "",
    )


def _confounds(groups: Groups) -> str:
    """Warn if the sides differ in several settings, since their names may suggest just one."""
    varied = differing_settings([group[0] for group in groups.values()])
    if len(varied) < 2:
        return ""
    return f"They differ in {len(varied)} settings ({listed(varied)}), so a gap is not the effect of any one."


def _conclusion(runs: Sequence[RunFolder], groups: Groups, result: Record) -> str:
    states = Counter(entry.state for group in groups.values() for entry in group)
    states.update("failed" if row.get("state") == "failed" else "not started" for row in unstarted(runs))
    if not groups and not states["failed"]:
        return "No run has started yet."
    courses = sides_by_course(groups)
    if result.get("verdict"):
        where = f"The scores are on {' and on '.join(courses)}." if courses and "cross" not in result else ""
        found = sentences(result["verdict"], where)
    else:
        found = _own_verdict(courses) or ("No run has a score." if result else "No run has a score yet.")
    # A newer comparison's verdict has this warning already. A plan's or a sweep's defaults follow from what it varied.
    if courses and all(run.kind not in ("batch", "sweep") for run in runs) and not {"differing", "cross"} & set(result):
        found = sentences(found, _confounds(groups))
    if any(may_not_walk(entry.result) for group in groups.values() for entry in group):
        found = sentences(found, "A run that scores under 0 may not walk at all, and then its rank means nothing.")
    if states["finished"] == states.total():
        return found
    return f"{found} Of {counted(states.total(), 'run')}: {', '.join(f'{n} {state}' for state, n in states.items())}."


def _merit(entry: Entry) -> tuple[bool, float]:
    return not entry.failed_to_walk, float(entry.result.get("fitness", "-inf"))


def _opening(groups: Groups, result: Record, networks: Networks) -> Section:
    """Film the best run of each course, and then the fittest of other groups, led by a sweep's stock legs."""
    named = {entry.name: entry for group in groups.values() for entry in group}
    best = [named[name] for name in result.get("best_runs", [result.get("best_run")]) if name in named]
    best = [] if "cross" in result else [entry for entry in best if not entry.failed_to_walk]
    is_the_best = len(best) == 1 and result.get("best_run")
    titled = [(f"The best run{'' if is_the_best else ' of its kind'}, {entry.name}", entry) for entry in best]
    remarks = [
        score_sentence(f"{title},", entry.result, winner_settings(entry.settings, entry.result))
        for title, entry in titled[:MOST_FILMS]
    ]
    if best and "best_runs" in result:
        remarks.append("A best run is chosen by fitness, so the choice does not flatter its score.")
    fittest = []
    for group in groups.values():
        started = [entry for entry in group if entry.result or entry.run.best_model.exists()]
        if started and not any(entry in best for entry in group):
            fittest.append(max(started, key=_merit))
    fittest.sort(key=lambda entry: (entry.label == "scale_legs 1", _merit(entry)), reverse=True)
    titled += [
        (f"{entry.name}, which {NOT_WALKING}" if entry.failed_to_walk else entry.name, entry) for entry in fittest
    ]
    walks = [record(title, entry.run, "best.pt", networks) for title, entry in titled[:MOST_FILMS]]
    facts: dict[str, object] = {f"{name} in all": result[name] for name in ("steps", "seconds") if name in result}
    return opening_section(facts, walks, *result.get("notes", []), *remarks)


def _sweep_section(run: RunFolder, title: str) -> Section:
    scales = (run.result() or {}).get("scales", [])
    names = ("scale_legs", "mean", "low", "high", "verdict", "scores")
    marked = [scale | {"verdict": NOT_WALKING} if failed_to_walk(scale) else scale for scale in scales]
    table = Table(names, [[scale[name] for name in names] for scale in marked])
    text = "The mean is over seeds, and low and high are the ends of its 95% interval."
    return Section(title, text, figures=[charted(sweep_chart(scales))], tables=[table])


def _cross_cell(cell: Record) -> str:
    if not cell["scores"]:
        return "no score"
    if not cell["walks"]:
        return f"{sum(cell['not_walking'])} of {len(cell['scores'])} {NOT_WALKING}"
    interval = "" if cell["low"] is None else f" ± {cell['high'] - cell['mean']:.1f}"
    return f"{cell['mean']:.1f}{interval}, {cell['verdict']}" + (" (its own world)" if cell["home"] else "")


def _cross_section(cross: Record) -> Section:
    worlds = [world["name"] for world in cross["worlds"]]
    cells = {(cell["body"], cell["world"]): _cross_cell(cell) for cell in cross["cells"]}
    rows = [(body["name"], *(cells.get((body["name"], world)) for world in worlds)) for body in cross["bodies"]]
    return Section(
        "Bodies by worlds",
        f"Each body that the batch {cross['batch']} found, and the stock one, was trained afresh in each world, "
        "on equal budgets. Bodies are ranked only within a world: one is worse if it trails the best by more than the "
        "noise between seeds.",
        figures=[charted(cross_chart(cross))],
        tables=[
            Table(("body", *worlds), rows, "Mean score in each world, with its 95% interval"),
            Table(("world", "course"), [(world["name"], world["course"]) for world in cross["worlds"]]),
        ],
    )


def _scores_section(groups: Groups, result: Record) -> Section:
    courses = sides_by_course(groups)
    compared = {group["name"]: group for group in result.get("groups", [])}
    figures, rows = [], []
    for course, sides in courses.items():
        figures.append(charted(seeds_chart(f"Scores on {course}", {side.label: side.trainings for side in sides})))
        for side in sides:
            failed = sum(training.failed_to_walk for training in side.trainings)
            estimate = {} if failed else mean_interval([training.score for training in side.trainings]).plain()
            more = compared.get(side.label, {})
            rows.append(
                {"group": side.label, "course": course if len(courses) > 1 else None, "runs": len(side.entries)}
                | {"mean score": estimate.get("mean"), "low": estimate.get("low"), "high": estimate.get("high")}
                | {"median episode": more.get("episode_median"), "falls": f"{more['fall_rate']:.0%}" if more else None}
                | {"note": f"{failed} {NOT_WALKING}" if failed else None}
            )
    means = Table(list(rows[0]) if rows else [], [list(row.values()) for row in rows]).without_empty_columns()
    gaps = [
        (f"{gap['first']} minus {gap['second']}", gap["mean"], gap["low"], gap["high"], _finding(gap))
        for gap in result.get("differences", [])
        if not failed_to_walk(gap)
    ]
    differences = Table(("difference", "mean", "low", "high", "finding"), gaps, "Corrected for all the pairs")
    text = "Runs that differ only in their seeds form a group. Low and high are the ends of a 95% interval."
    return Section("Scores", text, figures=figures, tables=[means, differences])


def _finding(gap: Record) -> str:
    return "beyond noise" if gap["beyond_noise"] else "the test cannot tell"


def _learning_section(groups: Groups, folded: bool) -> Section:
    """Chart fitness against each clock. Each kind of fitness has its own charts."""
    figures: list[Figure | None] = []
    for x, axis in X_AXES.items():
        for settings, alike in by_fitness(groups, x):
            if x == "generation":
                chart, y = fitness_chart("Best fitness by generation", axis, settings, view=ALL_POINTS), "best"
            else:
                chart, y = fitness_chart(f"Fitness against {x}", axis, settings), "fitness"
            figures.append(charted(draw_curves(chart, alike, x, y, list(groups), FEWEST_FOR_A_BAND)))
    has_seeds = any(len(group) > 1 for group in groups.values())
    text = "A thin line is one seed, and a thick one their mean. From three seeds up, a band gives its 95% interval."
    return Section("Learning", text if has_seeds else "", figures=figures, folded=folded)


def _runs_section(runs: Sequence[RunFolder], entries: Sequence[Entry]) -> Section:
    figures = ("episodes", "fitness", "steps", "seconds")
    rows: list[Sequence[object]] = []
    for entry in entries:
        page = entry.run.logs / PAGE
        name = Link(entry.name, page) if page.is_file() else entry.name
        note = sentences(why_not(entry.result), LOADED_MODEL if entry.result.get("best_is_loaded_model") else "")
        about = (name, entry.run.kind, entry.state, entry.settings["seed"], score_text(entry.result))
        rows.append((*about, *map(entry.result.get, figures), note or None))
    header = ("run", "kind", "state", "seed", "score", *figures, "note")
    for row in unstarted(runs):
        state = "failed" if row.get("state") == "failed" else "not started"
        rows.append((row["name"], row.get("kind"), state, *[None] * (len(header) - 3)))
    text = "A name leads to that run's page. For one that has no page, give its folder to the report command."
    return Section("The runs", text, tables=[Table(header, rows).without_empty_columns()])


def _failures_section(runs: Sequence[RunFolder]) -> Section:
    rows = [(name, row["error"]) for run in runs for name, row in planned(run).items() if row.get("error")]
    return Section("Failures", tables=[Table(("run", "cause"), rows)])


def _bodies_section(groups: Groups, result: Record) -> Section:
    """Draw each body once, with the names of all that have it."""
    owners: dict[tuple[float, ...], list[str]] = {}
    for body in result.get("cross", {}).get("bodies", []):
        owners.setdefault(tuple(body["legs"]), []).append(body["name"])
    for label, group in () if owners else groups.items():
        if group[0].run.kind == "train":
            owners.setdefault(legs_of(group[0].settings), []).append(label)
        for entry in (entry for entry in group if entry.run.kind == "evolve" and "legs" in entry.result):
            name = f"{entry.name}, which {NOT_WALKING}" if entry.failed_to_walk else entry.name
            owners.setdefault(tuple(entry.result["legs"]), []).append(name)
    bodies = [(names[0], legs, f"also {listed(names[1:])}" if names[1:] else "") for legs, names in owners.items()]
    return Section("The bodies", figures=body_figures(bodies[:MOST_BODIES]) if len(bodies) > 1 else [])


def _is_evolved(value: object) -> bool:
    return isinstance(value, str) and value.startswith("evolved, ")


def _settings_section(groups: Groups) -> Section:
    firsts = {label: with_genes_spelt_out(group[0]) for label, group in groups.items()}
    varied = differing_settings(list(firsts.values()))
    if len({first.run.kind for first in firsts.values()}) > 1:  # beside a training, every gene is a difference
        varied += [name for first in firsts.values() for name, value in first.settings.items() if _is_evolved(value)]
    rows = [
        (label, {name: setting_text(name, first.settings[name]) for name in varied if name in first.settings})
        for label, first in firsts.items()
    ]
    found = []
    for entry in (entry for group in groups.values() for entry in group if not entry.failed_to_walk):
        genes = entry.result.get("best_genes")
        if genes:
            found.append((entry.name, {gene_label(name, genes): value for name, value in genes.items()}))
    tables = [
        Table(("group", "settings"), rows if varied else []),
        Table(("run", "genes"), found, "Each winner's genes"),
    ]
    return Section("Settings that differ", tables=tables)


def group_story(runs: Sequence[RunFolder], networks: Networks) -> Story:
    """Return what the page of these runs says. A sweep, a batch or a comparison stands for its members."""
    entries = entries_of(runs)
    groups = grouped(entries)
    result = (runs[0].result() or {}) if len(runs) == 1 else {}
    sweeps = [run for run in runs if run.kind == "sweep"]
    scores = [_sweep_section(run, "The sweep" if len(runs) == 1 else f"The sweep {run.name}") for run in sweeps]
    settings = []
    if "cross" in result:
        scores.append(_cross_section(result["cross"]))
    elif "scales" not in result:
        scores.append(_scores_section(groups, result))
        settings.append(_settings_section(groups))
    sections = [
        _opening(groups, result, networks),
        _failures_section(runs),
        *scores,
        *settings,
        _bodies_section(groups, result),
        _learning_section(groups, folded="cross" in result),
        _runs_section(runs, entries),
    ]
    return Story(_conclusion(runs, groups, result), sections)
