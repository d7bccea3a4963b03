"""The page of an evolution: its winner beside its baseline, and then its search."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from walker.config.genes import SEGMENTS
from walker.errors import InputError
from walker.evaluation.statistics import paired_difference
from walker.physics.body import leg_area
from walker.reporting.candidates import Search
from walker.reporting.chart import BLUE, ORANGE, Axis, Chart, view_from
from walker.reporting.drawings import (
    Networks,
    body_figures,
    gait_section,
    legs_of,
    opening_section,
    own_ground_section,
    record,
    segment_table,
)
from walker.reporting.gene_sections import bounds_remark, gene_sections
from walker.reporting.group_charts import seeds_chart, trainings_in
from walker.reporting.page import Section, Story, Table, charted
from walker.reporting.records import rows_of
from walker.reporting.search_sections import (
    archive_sections,
    bodies_section,
    frontier_bodies,
    lineage_section,
    pareto_section,
    progress_section,
)
from walker.reporting.training_page import EPISODE, TEST_RETURN, frontier_section, learning_section, level_section
from walker.reporting.wording import (
    NOT_WALKING,
    Record,
    are_equal_budgets,
    counted,
    course_text,
    failed_to_walk,
    fitness_is_return,
    listed,
    may_not_walk,
    score_text,
    sentences,
    shown,
    solved_text,
    tooltip,
    why_not,
    winner_settings,
)
from walker.runs.folder import RunFolder
from walker.runs.models import load_model

SIDES = ("winner", "baseline")


def _why_not_compared(result: Record) -> str:
    """Return a sentence on why the winner's model cannot be set against the baseline's, or nothing if it can."""
    if result.get("baseline_score") is None:
        return "The baseline has no score."
    if failed_to_walk(result, "baseline_"):
        return f"The baseline {NOT_WALKING}, so there is no fair measure of the gain."
    if may_not_walk(result):
        return "With a score under 0 it may not walk at all, so it is not set against the baseline."
    steps = result["lineage_steps"]
    baseline_steps = result.get("baseline_steps") or steps
    if not are_equal_budgets([steps, baseline_steps]):
        return f"It trained for {steps:,} steps and the baseline for {baseline_steps:,}, so the two are not compared."
    return ""


def _against_baseline(result: Record) -> str:
    """Set the winner's one model against the baseline's. They played the same terrains."""
    ours, theirs = result["episode_scores"], result["baseline_episode_scores"]
    gap = paired_difference(ours, theirs)
    baseline = f"the baseline, which scores {score_text(result, 'baseline_score')}"
    if gap.mean == 0:
        return f"It ties with {baseline}."
    text = f"It lost to {baseline}" if gap.mean < 0 else f"It is ahead of {baseline}"
    upsets = sum((our - their) * gap.mean < 0 for our, their in zip(ours, theirs, strict=True))
    if 2 * upsets > len(ours):
        text += f", though {'it' if gap.mean < 0 else 'the baseline'} led in {upsets} of {len(ours)} episodes"
    return f"{text}." if gap.beyond_noise else f"{text}, but the test cannot tell the two apart."


def _confirmation_verdict(found: Record) -> str:
    """Say what the fresh trainings of both sets of genes found. Their difference is among those that walk."""
    text = f"Trained again for {found['steps']:,} steps each, "
    failures = [
        f"{found[side]['not_walking']} of the {side}'s {counted(len(found[side]['scores']), 'training')}"
        for side in SIDES
        if found[side].get("not_walking")
    ]
    if found["difference"] is None:
        cause = f"{listed(failures)} {NOT_WALKING}" if failures else "one side has no score"
        return f"{text}{cause}: there is no verdict."
    if failures:
        text += f"{listed(failures)} {NOT_WALKING}. Among the rest"
    else:
        text += f"its genes score {found['winner']['mean']:.1f} and the baseline's {found['baseline']['mean']:.1f}"
    if found["low"] is None:
        return f"{text}: with one training on a side, the test cannot tell which is better."
    if found["confirmed"]:
        verdict = "a confirmed gain"
    elif found["low"] > 0:
        verdict = "a gain, but the winner walks less often, so it is not confirmed"
    elif found["high"] < 0:
        verdict = "the winner lost to its baseline"
    else:
        verdict = "the test cannot tell which is better"
    return f"{text}: {verdict} ({found['difference']:+.1f}, 95% interval {found['low']:.1f} to {found['high']:.1f})."


def _final_conclusion(result: Record, settings: Record) -> str:
    number = result["best_candidate"]
    if failed_to_walk(result):
        return f"The search has no winner. It ended with candidate {number}. {why_not(result)}"
    if result.get("score") is None:
        scores = f"Candidate {number} won, with fitness {shown(result['fitness'])}; the test on Box2D was skipped."
    else:
        scores = f"The winner, candidate {number}, scores {score_text(result)} on {course_text(settings)}."
    if result.get("confirmation"):
        return sentences(scores, _confirmation_verdict(result["confirmation"]))
    if result.get("score") is None:
        return scores
    unconfirmed = "That is one training each: --confirm_seeds 5 tests whether the gap is luck."
    return sentences(scores, _why_not_compared(result) or sentences(_against_baseline(result), unconfirmed))


def _conclusion_so_far(search: Search) -> str:
    if search.best:
        leader = search.best[0]
        so_far = counted(len(search.candidates), "candidate")
        return (
            f"There is no winner yet: after {so_far}, candidate {leader.id} leads with fitness {shown(leader.fitness)}."
        )
    if search.tested:
        return f"There is no winner yet: the latest generation {NOT_WALKING}."
    return "Every candidate so far has failed." if search.candidates else "No candidate has been tested yet."


def _facts(search: Search, settings: Record) -> dict[str, object]:
    result = search.result
    facts: dict[str, object] = {"walks": "no"} if failed_to_walk(result) else {}
    if result.get("score") is not None:
        facts["solved"] = solved_text(result, settings)
        facts["Box2D episodes"] = result["episodes"]
    if search.candidates:
        facts["generations"] = result.get("generations", len({each.generation for each in search.candidates.values()}))
        facts["candidates"] = len(search.candidates)
    return facts | {name: result[name] for name in ("steps", "seconds") if name in result}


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
        "A gain is confirmed if the whole 95% interval of the difference is above zero.",
        figures=[charted(seeds_chart("Scores of the new trainings", trainings))],
        tables=[Table(header, rows).without_empty_columns()],
    )


def _episodes_section(search: Search) -> Section:
    """Chart the winner's test episodes, and the baseline's if the two may be compared."""
    result = search.result
    if result.get("score") is None:
        return Section("The final test")
    sides = [(search.best_label, "", BLUE)]
    if not failed_to_walk(result) and not _why_not_compared(result):
        sides.append(("the baseline", "baseline_", ORANGE))
    medians = [median(result[f"{key}episode_scores"]) for _, key, _ in sides]
    chart = Chart("The test episodes", EPISODE, Axis(TEST_RETURN, view=view_from(medians))).solved()
    rows = []
    for (label, key, colour), typical in zip(sides, medians, strict=True):
        returns = result[f"{key}episode_scores"]
        endings = dict(enumerate(ending.replace("_", " ") for ending in result.get(f"{key}episode_endings") or []))
        tips = [
            f"{label}\n{tooltip({'seed': seed, 'return': total, 'ending': endings.get(seed)})}"
            for seed, total in enumerate(returns)
        ]
        seeds = np.arange(len(returns)) + (0.1 if key else -0.1)  # apart, or one would hide the other
        chart.dots(seeds, returns, label, colour, tips)
        falls = f"{list(endings.values()).count('fell')} of {len(returns)}" if endings else None
        rows.append((label, typical, min(returns), max(returns), falls))
    return Section(
        "The final test",
        "A score is the mean of these episodes. To watch one, give its seed to play --seed.",
        figures=[charted(chart)],
        tables=[Table(("model", "median episode", "lowest", "highest", "falls"), rows)],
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
            Table(("island", "fitness", "leg scales"), islands, "The fittest of each island"),
        ],
        remarks=[] if failed_to_walk(result) else [bounds_remark(search)],
    )


def evolution_story(run: RunFolder, networks: Networks) -> Story:
    """Return what an evolution's page says, whether or not the evolution has finished."""
    search = Search(run)
    result = search.result
    settings = winner_settings(run.settings(), result)
    metrics = rows_of(run, "metrics.csv")
    title = search.best_label.capitalize() if result else "The fittest so far"
    walks = [record(title, run, "best.pt", networks)]
    if result and result.get("baseline_steps") != 0:
        baseline = f"The baseline, which {NOT_WALKING}" if failed_to_walk(result, "baseline_") else "The baseline"
        walks.append(record(baseline, run, "baseline.pt", networks))
    own_fitness = "" if fitness_is_return(settings) else "The search selected by its own fitness, not by the score."
    sections = [
        opening_section(_facts(search, settings), walks, own_fitness),
        own_ground_section(walks[0]),
        *([_winner_section(search), _confirmation_section(result), _episodes_section(search)] if result else []),
        frontier_section(result, metrics, walks[0], frontier_bodies(search, metrics)),
        progress_section(search),
        bodies_section(search),
        *archive_sections(search),
        *([] if settings.get("strategy") == "map_elites" else [pareto_section(search)]),
        *gene_sections(search),
        lineage_section(search),
        level_section(run, metrics),
        learning_section(metrics, settings, "The shared policy's training", folded=bool(search.tested)),
        gait_section(walks[0]),
    ]
    return Story(_final_conclusion(result, settings) if result else _conclusion_so_far(search), sections)
