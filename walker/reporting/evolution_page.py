"""The page of an evolution: its winner beside its baseline, and then its search."""

from collections.abc import Sequence

import numpy as np

from walker.config.genes import SEGMENTS
from walker.errors import InputError
from walker.physics.body import leg_area
from walker.reporting.candidates import Search
from walker.reporting.chart import BLUE, EPISODE, ORANGE, Axis, Chart
from walker.reporting.drawings import (
    Networks,
    body_figures,
    gait_section,
    legs_of,
    opening,
    record,
    segment_table,
)
from walker.reporting.gene_sections import gene_sections
from walker.reporting.group_charts import seeds_chart
from walker.reporting.page import Figure, Section, Story, Table, charted
from walker.reporting.records import number, rows_of
from walker.reporting.search_sections import archive_sections, best_bodies, lineage, pareto, progress
from walker.reporting.training_page import learning_section, level_section
from walker.reporting.wording import (
    Record,
    counted,
    course_text,
    score_facts,
    score_sentence,
    score_text,
    shown,
    tooltip,
    winner_settings,
)
from walker.runs.folder import RunFolder
from walker.runs.models import load_model

SIDES = {"winner": "", "baseline": "baseline_"}  # how each one's keys begin
SIDE_COLOURS = {"winner": BLUE, "baseline": ORANGE}


def _episodes_text(result: Record) -> str:
    ours, theirs = (np.array(result.get(f"{key}episode_scores") or []) for key in SIDES.values())
    if not len(ours) or len(ours) != len(theirs):
        return ""
    text = f"On the same {counted(len(ours), 'terrain')}, the winner led in {(ours > theirs).sum()}"
    text += f" and the baseline in {(theirs > ours).sum()}."
    for side, key in SIDES.items():
        if endings := result.get(f"{key}episode_endings"):
            text += f" The {side} fell in {endings.count('fell') or 'none'}."
    return text


def _episode_charts(result: Record) -> list[Figure | None]:
    both, scores = Chart("The test episodes", EPISODE, Axis("return on Box2D")).solved(), {}
    for side, key in SIDES.items():
        scores[side] = result.get(f"{key}episode_scores") or []
        endings = dict(enumerate(ending.replace("_", " ") for ending in result.get(f"{key}episode_endings") or []))
        tips = [
            f"the {side}\n{tooltip({'seed': seed, 'return': score, 'ending': endings.get(seed)})}"
            for seed, score in enumerate(scores[side])
        ]
        # Apart, or one would hide the other wherever they are close.
        places = np.arange(len(tips)) + (0.1 if key else -0.1)
        both.dots(places, scores[side], f"the {side}", SIDE_COLOURS[side], tips)
    gaps = [ours - theirs for ours, theirs in zip(*scores.values(), strict=False)]
    lead = Chart("Who led in each episode", EPISODE, Axis("winner minus baseline"))
    for side, sign in zip(SIDES, (1, -1), strict=True):
        led = {seed: gap for seed, gap in enumerate(gaps) if gap * sign > 0}
        bars = [(seed - 0.4, 0, seed + 0.4, gap) for seed, gap in led.items()]
        tips = [f"seed {seed}: the {side} led by {shown(abs(gap))}" for seed, gap in led.items()]
        lead.spans("rect", bars, f"the {side} led in {len(led)}", SIDE_COLOURS[side], tips)
    return [charted(both), charted(lead)]


def contest(result: Record) -> Section:
    text = "The baseline has the body and settings that the search started from, and was trained without evolution"
    if steps := result.get("baseline_steps") or result.get("lineage_steps"):
        text += f" for {steps:,} steps, against {result['lineage_steps']:,} in the winner's lineage"
    text += ". Each is one training, so a gap between them may be the luck of that training."
    rows = [
        (f"the {side}", score_text(result, f"{key}score"), np.median(scores), min(scores), max(scores))
        for side, key in SIDES.items()
        if (scores := result.get(f"{key}episode_scores"))
    ]
    return Section(
        "The winner beside the baseline",
        text,
        figures=_episode_charts(result),
        tables=[Table(("walker", "score", "median episode", "lowest", "highest"), rows)],
        remarks=[_episodes_text(result)],
    )


def confirmation(result: Record) -> Section:
    if not (found := result.get("confirmation")):
        return Section("Confirmation")
    sides = {f"the {side}": found[side] for side in SIDES}
    rows = [
        (name, side["scores"], side["mean"], side["median"], f"{side['fall_rate']:.0%}", side["failed"] or None)
        for name, side in sides.items()
        if side["scores"]
    ]
    header = ("genes of", "score of each training", "mean", "median episode", "falls", "failed trainings")
    facts = {"winner minus baseline": found["difference"], "low": found["low"], "high": found["high"]}
    scores = {name: [(f"the genes of {name}", score) for score in side["scores"]] for name, side in sides.items()}
    return Section(
        "Confirmation",
        f"Both sets of genes were trained again from scratch, on new seeds, for {found['steps']:,} steps each. "
        "The gain is confirmed if the whole 95% interval of the difference is above zero.",
        facts | {"confirmed": "yes" if found["confirmed"] else "no"},
        [charted(seeds_chart("Scores of the new trainings", scores))],
        [Table(header, rows).without_empty_columns()],
    )


def _baseline_legs(run: RunFolder, result: Record) -> Sequence[float]:
    try:
        return legs_of(result.get("baseline_settings") or load_model(run.models / "baseline.pt").settings)
    except InputError:  # the top of the page says why
        return []


def winner(run: RunFolder, search: Search) -> Section:
    result = search.result
    sides = {"The winner": result["legs"], "The baseline": _baseline_legs(run, result)}
    bodies = {title: legs for title, legs in sides.items() if legs}
    tests: list[tuple[str, object]] = [
        (f"{'again in' if again else 'in'} generation {test['generation']}", number(test["fitness"]))
        for each in search.best
        for again, test in enumerate(each.tests)
    ]
    tests.append(("final: on fresh terrains, as saved in best.pt", result.get("fitness")))
    genes = [
        (search.genes.get(gene, gene), value) for gene, value in result["best_genes"].items() if gene not in SEGMENTS
    ]
    islands = [(each["island"], each["fitness"], each["legs"]) for each in result.get("islands", [])]
    return Section(
        f"The winner, candidate {result['best_candidate']}",
        f"It comes from island {result['best_island']}, whose search this page shows." if islands else "",
        figures=body_figures((title, legs, f"leg area {leg_area(legs):.2f} m²") for title, legs in bodies.items()),
        tables=[
            segment_table(bodies),
            Table(
                ("gene", "value"), genes, "Its other genes" if len(genes) < len(result["best_genes"]) else "Its genes"
            ),
            Table(("test", "fitness"), tests, "Its tests"),
            Table(("island", "fitness", "leg scales"), islands, "The best of each island"),
        ],
    )


def _against_baseline(result: Record) -> str:
    if result.get("baseline_score") is None:
        return "and the baseline has no score"
    text, found = f"against {result['baseline_score']:.1f} for the baseline", result.get("confirmation")
    gaps = np.subtract(result["episode_scores"], result["baseline_episode_scores"])
    if 2 * (upsets := (gaps * gaps.mean() < 0).sum()) > len(gaps):
        text += f", {'which' if gaps.mean() > 0 else 'though the winner'} led in {upsets} of {len(gaps)} episodes"
    if not found or found["low"] is None:
        return f"{text}; that is one training each, so the difference is unconfirmed"
    gap = f"{found['difference']:+.1f} (95% interval {found['low']:.1f} to {found['high']:.1f})"
    return f"{text}; fresh trainings {'confirm a gain' if found['confirmed'] else 'confirm no gain'}, at {gap}"


def _conclusion(search: Search, settings: Record) -> str:
    result = search.result
    if result.get("score") is not None:
        scores = f"scores {result['score']:.1f} on {course_text(settings)}"
        return f"The winner, candidate {result['best_candidate']}, {scores}, {_against_baseline(result)}."
    if result:
        return f"Candidate {result['best_candidate']} won, with fitness {shown(result['fitness'])}. {result['verdict']}"
    for best in search.best:
        so_far = f"after {counted(len(search.candidates), 'candidate')}"
        return f"There is no winner yet: {so_far}, candidate {best.id} leads with fitness {shown(best.fitness)}."
    if search.candidates:
        return "Every candidate so far has failed: the causes are in rank_0.log."
    return "No candidate has been tested yet."


def _facts(search: Search) -> dict[str, object]:
    result, facts = search.result, score_facts(search.result)
    if result.get("baseline_score") is not None:
        facts["baseline's score"] = score_text(result, "baseline_score")
    if "fitness" in result:
        facts["final fitness"] = result["fitness"]
    if search.candidates:
        generations = len({each.generation for each in search.candidates.values()})
        facts |= {"generations": result.get("generations", generations), "candidates": len(search.candidates)}
    return facts | {name: result[name] for name in ("steps", "seconds") if name in result}


def evolution_story(run: RunFolder, networks: Networks) -> Story:
    search = Search(run)
    result, metrics = search.result, rows_of(run, "metrics.csv")
    models = {"The winner": "best.pt", "The baseline": "baseline.pt"} if result else {"The best so far": "best.pt"}
    walks = {title: record(title, run, name, networks) for title, name in models.items()}
    settings = winner_settings(run.settings(), result)
    remarks = [score_sentence("The winner", result, settings), result["verdict"]] if score_facts(result) else []
    sections = [
        opening(_facts(search), list(walks.values()), *remarks),
        *([confirmation(result), contest(result), winner(run, search)] if result else []),
        *archive_sections(run),
        *gene_sections(search),
        progress(search, rows_of(run, "generations.csv")),
        best_bodies(search),
        lineage(search),
        *([] if settings.get("strategy") == "map_elites" else [pareto(search)]),
        learning_section(metrics, settings, "The shared policy's training"),
        level_section(run, metrics),
        *(gait_section(f"{title}: gait", walk) for title, walk in walks.items()),
    ]
    return Story(_conclusion(search, settings), sections)
