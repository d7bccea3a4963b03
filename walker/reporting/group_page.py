"""The page of several runs: a sweep, a batch, a comparison, or runs that a user names."""

import math
from collections.abc import Mapping, Sequence

from walker.evaluation.statistics import mean_interval
from walker.reporting.chart import ALL_POINTS, fitness_chart
from walker.reporting.commands import report_command, winner_command
from walker.reporting.drawings import Networks, Recording, body_figures, legs_of, opening_section, record
from walker.reporting.evolution_conclusion import verdict_words
from walker.reporting.gene_sections import pooled_section
from walker.reporting.gene_words import gene_label
from walker.reporting.group_charts import (
    FEWEST_FOR_A_BAND,
    X_AXES,
    by_fitness,
    cross_chart,
    draw_curves,
    seeds_chart,
    sides_by_course,
    sweep_chart,
)
from walker.reporting.group_conclusion import group_conclusion
from walker.reporting.page import PAGE, Figure, Link, Section, Story, Table, charted
from walker.reporting.records import (
    Entry,
    Groups,
    differing_settings,
    entries_of,
    grouped,
    planned,
    result_of,
    steps_so_far,
    unstarted,
    with_genes_spelt_out,
)
from walker.reporting.task_sections import task_sections
from walker.reporting.wording import (
    LOADED_MODEL,
    NOT_WALKING,
    Record,
    are_equal_budgets,
    course_text,
    cut_off_words,
    failed_to_walk,
    listed,
    score_sentence,
    sentences,
    setting_text,
    why_not,
    winner_settings,
)
from walker.runs.folder import RunFolder

MOST_FILMS, MOST_BODIES = 4, 60
STEPS_REMARK = "Runs had from"


def _merit(entry: Entry) -> tuple[bool, float]:
    fitness = entry.result.get("fitness")
    return not entry.failed_to_walk, -math.inf if fitness is None else fitness


def _steps_remarks(groups: Groups) -> list[str]:
    """Return a sentence on the first course whose finished runs had unequal steps. Those that do not walk count."""
    by_course: dict[str, list[int]] = {}
    for entry in (entry for group in groups.values() for entry in group if "steps" in entry.result):
        course = course_text(winner_settings(entry.settings, entry.result))
        by_course.setdefault(course, []).append(entry.result["steps"])
    unequal = [steps for steps in by_course.values() if not are_equal_budgets(steps)][:1]
    return [
        f"{STEPS_REMARK} {min(steps):,} to {max(steps):,} steps, so their ranking is not a fair test of their settings."
        for steps in unequal
    ]


def _films(titled: Sequence[tuple[str, Entry]], networks: Networks) -> list[Recording | str]:
    """Film runs side by side. If their models had unequal training, each title gives its steps."""
    steps = [entry.result.get("lineage_steps") or steps_so_far(entry.run) for _, entry in titled]
    is_fair = not steps or are_equal_budgets(steps)
    return [
        record(title if is_fair else f"{title}, after {own:,} steps", entry.run, "best.pt", networks)
        for (title, entry), own in zip(titled, steps, strict=True)
    ]


def _opening(groups: Groups, result: Record, networks: Networks) -> Section:
    """Film the best run of each course, and then the fittest of other groups, led by a sweep's stock legs."""
    named = {entry.name: entry for group in groups.values() for entry in group}
    best = [named[name] for name in result.get("best_runs", []) if name in named]
    best = [] if "cross" in result else [entry for entry in best if not entry.failed_to_walk]
    is_the_best = len(best) == 1 and result.get("best_run")
    titled = [(f"The best run{'' if is_the_best else ' of its kind'}, {entry.name}", entry) for entry in best]
    remarks = [
        score_sentence(f"{title},", entry.result, winner_settings(entry.settings, entry.result))
        for title, entry in titled[:MOST_FILMS]
    ]
    if best and not result.get("best_run_is_by_score"):
        remarks.append("A best run is chosen by fitness, so the choice does not flatter its score.")
    fittest = []
    for group in groups.values():
        started = [entry for entry in group if entry.state == "finished" or entry.run.best_model.exists()]
        if started and not any(entry in best for entry in group):
            fittest.append(max(started, key=_merit))
    fittest.sort(key=lambda entry: (entry.label == "scale_legs 1", _merit(entry)), reverse=True)
    titled += [
        (f"{entry.name}, which {NOT_WALKING}" if entry.failed_to_walk else entry.name, entry) for entry in fittest
    ]
    facts: dict[str, object] = {f"{name} in all": result[name] for name in ("steps", "seconds") if name in result}
    if not result and any(not entry.result for entry in named.values()):
        facts["steps so far"] = sum(steps_so_far(entry.run) for entry in named.values())
    notes = [note for note in result.get("notes", []) if not note.startswith(STEPS_REMARK)]  # the page counts anew
    return opening_section(facts, _films(titled[:MOST_FILMS], networks), *notes, *_steps_remarks(groups), *remarks)


def _sweep_section(run: RunFolder, title: str) -> Section:
    scales = result_of(run).get("scales", [])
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
    if cell["verdict"] == "failed":
        return f"{cell['mean']:.1f}, but not ranked: a training failed"
    interval = "" if cell["low"] is None else f" ({cell['low']:.1f} to {cell['high']:.1f})"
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
            not_walking = sum(training.failed_to_walk for training in side.trainings)
            estimate = {} if not_walking else mean_interval([training.score for training in side.trainings]).plain()
            more = compared.get(side.label, {})
            setbacks = {NOT_WALKING: not_walking, "failed": more.get("failed")}
            rows.append(
                {"group": side.label, "course": course if len(courses) > 1 else None, "runs": len(side.entries)}
                | {"mean score": estimate.get("mean"), "low": estimate.get("low"), "high": estimate.get("high")}
                | {"median episode": more.get("episode_median"), "falls": f"{more['fall_rate']:.0%}" if more else None}
                | {"note": listed(f"{count} {words}" for words, count in setbacks.items() if count)}
            )
    means = Table(list(rows[0]) if rows else [], [list(row.values()) for row in rows]).without_empty_columns()
    gaps = [
        (f"{gap['first']} minus {gap['second']}", gap["mean"], gap["low"], gap["high"], _finding(gap, compared))
        for gap in result.get("differences", [])
        if not failed_to_walk(gap)
    ]
    for gap in result.get("differences", []):
        if (mastery := gap.get("mastered")) and not failed_to_walk(gap):
            title = f"{gap['first']} minus {gap['second']}, in percentage points mastered"
            mean, low, high = (None if mastery[end] is None else 100 * mastery[end] for end in ("mean", "low", "high"))
            gaps.append((title, mean, low, high, _finding({**gap, **mastery}, compared)))
    differences = Table(("difference", "mean", "low", "high", "finding"), gaps, "Corrected for all the pairs")
    text = "Runs that differ only in their seeds form a group. Low and high are the ends of a 95% interval."
    return Section("Scores", text, figures=figures, tables=[means, differences])


def _finding(gap: Record, sides: Mapping[str, Record]) -> str:
    if any(sides[gap[side]].get("failed") for side in ("first", "second")):
        return "no verdict: a training failed"
    return "beyond noise" if gap["beyond_noise"] else "the test cannot tell"


def _evolution_sections(groups: Groups) -> list[Section]:
    """Set each evolution against its baseline, and pool those that differ only in their seed."""
    searches = {
        label: [entry for entry in group if entry.run.kind == "evolve" and entry.result]
        for label, group in groups.items()
    }
    entries = [entry for group in searches.values() for entry in group]
    keys = ("fitness", "score", "baseline_score", "answer")
    rows = [(entry.name, *map(entry.result.get, keys), verdict_words(entry.result)) for entry in entries]
    verdicts = Section(
        "Winners and their baselines",
        "Runs are ranked by their fitness. Whether a search gained anything is shown by its own baseline.",
        tables=[
            Table(("run", "fitness", "score", "baseline score", "answer", "verdict"), rows).without_empty_columns()
        ],
        commands={
            f"To train with the settings of {entry.name}'s winner": winner_command(entry.run)
            for entry in entries
            if entry.result.get("recommended") == "winner"
        },
    )
    seeds = {label: [entry.run for entry in group] for label, group in searches.items() if len(group) > 1}
    return [verdicts, *(pooled_section(label, runs) for label, runs in seeds.items())]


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


def _run_row(entry: Entry) -> tuple[object, ...]:
    result = entry.result
    page = entry.run.logs / PAGE
    name = Link(entry.name, page) if page.is_file() else entry.name
    cut_off = cut_off_words(result, entry.settings)
    loaded = LOADED_MODEL if result.get("best_is_loaded_model") else ""
    note = sentences(cut_off and f"It was {cut_off}.", why_not(result), loaded)
    score = (result.get("score"), result.get("score_low"), result.get("score_high"), result.get("episodes"))
    spent = (steps_so_far(entry.run), result.get("seconds"))
    about = (name, entry.run.kind, entry.state, entry.settings["seed"])
    return (*about, *score, result.get("fitness"), *spent, note or None)


def _runs_section(runs: Sequence[RunFolder], entries: Sequence[Entry]) -> Section:
    header = ("run", "kind", "state", "seed", "score", "low", "high", "episodes", "fitness", "steps", "seconds", "note")
    rows = [_run_row(entry) for entry in entries]
    for row in unstarted(runs):
        state = "failed" if row.get("state") == "failed" else "not started"
        rows.append((row["name"], row.get("kind"), state, *[None] * (len(header) - 3)))
    pageless = [entry for entry in entries if not (entry.run.logs / PAGE).is_file()][:1]
    return Section(
        "The runs",
        "A name leads to that run's page, if it has one. Low and high are the ends of the score's 95% interval.",
        tables=[Table(header, rows).without_empty_columns()],
        commands={f"To write a missing page, such as {each.name}'s": report_command([each.run]) for each in pageless},
    )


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
    result = result_of(runs[0]) if len(runs) == 1 else {}
    sweeps = [run for run in runs if run.kind == "sweep"]
    scores = [_sweep_section(run, "The sweep" if len(runs) == 1 else f"The sweep {run.name}") for run in sweeps]
    settings = []
    if "cross" in result:
        scores.append(_cross_section(result["cross"]))
    else:
        if "scales" not in result:
            scores.append(_scores_section(groups, result))
        settings.append(_settings_section(groups))
    sections = [
        _opening(groups, result, networks),
        _failures_section(runs),
        *_evolution_sections(groups),
        *scores,
        *task_sections(runs),
        *settings,
        _bodies_section(groups, result),
        _learning_section(groups, folded="cross" in result),
        _runs_section(runs, entries),
    ]
    return Story(group_conclusion(runs, groups, result), sections)
