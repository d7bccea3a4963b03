"""The page of an evolution: its winner beside its baseline, and then its search."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from walker.envs.parameters import SEGMENTS
from walker.errors import InputError
from walker.physics.body import leg_area
from walker.reporting.candidates import Search
from walker.reporting.chart import BLUE, ORANGE, Axis, Chart, view_from
from walker.reporting.commands import Command, playground_command, resume_command, winner_command
from walker.reporting.drawings import (
    Networks,
    Recording,
    body_figures,
    gait_section,
    legs_of,
    opening_section,
    own_ground_section,
    record,
    segment_table,
)
from walker.reporting.evolution_conclusion import SIDES, evolution_conclusion, had_equal_budgets, why_not_compared
from walker.reporting.gene_sections import bounds_remark, gene_sections
from walker.reporting.group_charts import seeds_chart, trainings_in
from walker.reporting.kept_sections import archive_sections, pareto_section
from walker.reporting.page import Section, Story, Table, charted
from walker.reporting.records import rows_of, steps_so_far
from walker.reporting.search_sections import (
    bodies_section,
    failures_section,
    frontier_bodies,
    lineage_section,
    progress_section,
)
from walker.reporting.task_sections import task_sections
from walker.reporting.training_page import (
    EPISODE,
    TEST_RETURN,
    frontier_section,
    learning_section,
    level_section,
    schedules_section,
    worst_episode_command,
)
from walker.reporting.wording import (
    NOT_WALKING,
    Record,
    failed_to_walk,
    fitness_is_return,
    tooltip,
    verdict_facts,
    winner_settings,
)
from walker.runs.folder import RunFolder
from walker.runs.models import load_model


def _facts(search: Search, settings: Record) -> dict[str, object]:
    result = search.result
    facts: dict[str, object] = {"walks": "no"} if failed_to_walk(result) else {}
    if result.get("score") is not None:
        facts |= verdict_facts(result, settings)
        facts["Box2D episodes"] = result["episodes"]
    if search.candidates:
        facts["generations"] = result.get("generations", len({each.generation for each in search.candidates.values()}))
        facts["candidates"] = len(search.candidates)
    if not result:
        facts["steps so far"] = steps_so_far(search.run)
    return facts | {f"{name} in all": result[name] for name in ("steps", "seconds") if name in result}


def _films(search: Search, networks: Networks) -> list[Recording | str]:
    """Film the best walker, and the baseline beside it if that is a fair race."""
    run, result = search.run, search.result
    if not result:
        return [record("The fittest so far", run, "best.pt", networks)]
    films = [record(search.best_label.capitalize(), run, "best.pt", networks)]
    if result["baseline_steps"] == 0:
        return films
    if not had_equal_budgets(result):
        steps = f"{result['baseline_steps']:,} steps, against {result['lineage_steps']:,}"
        return [*films, f"The baseline is not shown walking beside it, because it trained for {steps}."]
    baseline = f"The baseline, which {NOT_WALKING}" if failed_to_walk(result, "baseline_") else "The baseline"
    return [*films, record(baseline, run, "baseline.pt", networks)]


def _confirming_command(search: Search) -> dict[str, Command | None]:
    if not search.result or search.result.get("confirmation") or failed_to_walk(search.result):
        return {}
    purpose = "To test the gain, by training the winner's genes and the baseline's afresh"
    return {purpose: resume_command(search.run, "--confirm_seeds", "5")}


def _answer_section(search: Search) -> Section:
    """Say which settings to use. The result of an earlier release does not."""
    if "answer" not in search.result:
        return Section("The answer")
    anyway = "" if search.result["recommended"] == "winner" else " all the same"
    commands = {f"To train with the winner's settings{anyway}": winner_command(search.run)}
    return Section("The answer", remarks=[search.result["answer"]], commands=commands)


def _confirmation_section(result: Record) -> Section:
    found = result.get("confirmation")
    if not found:
        return Section("Confirmation")
    sides = {f"the {side}": found[side] for side in SIDES if found[side]["scores"]}
    rows = []
    for name, side in sides.items():
        not_walking = side.get("not_walking") or None
        means = (None, None) if not_walking else (side["mean"], side["median"])
        rows.append((name, side["scores"], *means, f"{side['fall_rate']:.0%}", not_walking, side["failed"] or None))
    header = ("genes of", "score of each training", "mean", "median episode", "falls", NOT_WALKING, "failed")
    # The result counts the trainings that did not walk, but does not say which they are, so a chart cannot mark them.
    are_all_walkers = not any(side.get("not_walking") for side in sides.values())
    trainings = {name: trainings_in(f"the genes of {name}", side) for name, side in sides.items() if are_all_walkers}
    return Section(
        "Confirmation",
        "Both sets of genes were trained again, on new seeds and equal budgets. "
        "A gain is confirmed if none failed, and the whole 95% interval of the difference is above zero.",
        figures=[charted(seeds_chart("Scores of the new trainings", trainings))],
        tables=[Table(header, rows).without_empty_columns()],
    )


def _episodes_section(search: Search) -> Section:
    """Chart the winner's test episodes, and the baseline's if the two may be compared."""
    result = search.result
    if result.get("score") is None:
        return Section("The final test")
    sides = [(search.best_label, "", BLUE)]
    if not failed_to_walk(result) and not why_not_compared(result):
        sides.append(("the baseline", "baseline_", ORANGE))
    medians = [median(result[f"{key}episode_scores"]) for _, key, _ in sides]
    chart = Chart("The test episodes", EPISODE, Axis(TEST_RETURN, view=view_from(medians))).solved()
    rows = []
    for (label, key, colour), typical in zip(sides, medians, strict=True):
        returns = result[f"{key}episode_scores"]
        endings = dict(enumerate(ending.replace("_", " ") for ending in result.get(f"{key}episode_endings") or []))
        tips = [
            f"{label}, seed {seed}\n{tooltip({'return': total, 'ending': endings.get(seed)})}"
            for seed, total in enumerate(returns)
        ]
        seeds = np.arange(len(returns)) + (0.1 if key else -0.1)  # apart, or one would hide the other
        chart.dots(seeds, returns, label, colour, tips)
        falls = f"{list(endings.values()).count('fell')} of {len(returns)}" if endings else None
        rows.append((label, typical, min(returns), max(returns), falls))
    return Section(
        "The final test",
        "A score is the mean of these episodes.",
        figures=[charted(chart)],
        tables=[Table(("model", "median episode", "lowest", "highest", "falls"), rows)],
        commands=worst_episode_command(search.run, result),
    )


def _baseline_legs(run: RunFolder, result: Record) -> Sequence[float]:
    try:
        return legs_of(result.get("baseline_settings") or load_model(run.models / "baseline.pt").settings)
    except InputError:  # the top of the page says why
        return []


def _winner_section(search: Search) -> Section:
    """Show the winner's body beside the baseline's, and its other genes."""
    result = search.result
    title = search.best_label.capitalize()
    sides = {title: result["legs"], "The baseline": _baseline_legs(search.run, result)}
    bodies = {name: legs for name, legs in sides.items() if legs}
    genes = [
        (search.genes.get(gene, gene), value) for gene, value in result["best_genes"].items() if gene not in SEGMENTS
    ]
    genes_title = "Its other genes" if len(genes) < len(result["best_genes"]) else "Its genes"
    islands = [
        (each["island"], NOT_WALKING if failed_to_walk(each) else each["fitness"], each["legs"])
        for each in result.get("islands", [])
    ]
    return Section(
        f"{title}, candidate {result['best_candidate']}",
        f"It comes from island {result['best_island']}, whose search this page shows." if islands else "",
        figures=body_figures((name, legs, f"leg area {leg_area(legs):.2f} m²") for name, legs in bodies.items()),
        tables=[
            segment_table(bodies),
            Table(("gene", "value"), genes, genes_title),
            Table(
                ("island", "fitness in a test after the search", "leg scales"), islands, "The fittest of each island"
            ),
        ],
        remarks=[] if failed_to_walk(result) else [bounds_remark(search)],
    )


def evolution_story(run: RunFolder, networks: Networks) -> Story:
    """Return what an evolution's page says, whether or not the evolution has finished."""
    search = Search(run)
    result = search.result
    settings = winner_settings(run.settings(), result)
    metrics = rows_of(run, "metrics.csv")
    walks = _films(search, networks)
    own_fitness = "" if fitness_is_return(settings) else "The search selected by its own fitness, not by the score."
    raced = [run.best_model, *([run.models / "baseline.pt"] if result and result["baseline_steps"] else [])]
    commands = _confirming_command(search) | playground_command(run, *raced)
    sections = [
        replace(opening_section(_facts(search, settings), walks, own_fitness), commands=commands),
        _answer_section(search),
        own_ground_section(walks[0]),
        *([_winner_section(search), _confirmation_section(result), _episodes_section(search)] if result else []),
        *task_sections([run]),
        frontier_section(result, metrics, walks[0], frontier_bodies(search, metrics)),
        progress_section(search),
        failures_section(search),
        bodies_section(search),
        *archive_sections(search),
        *([] if settings.get("strategy") == "map_elites" else [pareto_section(search)]),
        *gene_sections(search),
        lineage_section(search),
        level_section(run, metrics),
        learning_section(metrics, settings, "The shared policy's training", folded=bool(search.tested)),
        gait_section(run, walks[0]),
        schedules_section(metrics),
    ]
    return Story(evolution_conclusion(search, settings), sections)
