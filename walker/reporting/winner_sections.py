"""An evolution's winner beside its baseline."""

from collections.abc import Sequence

import numpy as np

from walker.config.genes import SEGMENTS
from walker.errors import InputError
from walker.physics.body import leg_area
from walker.reporting.bodies import body_figures, legs_of, segment_table
from walker.reporting.candidates import Search
from walker.reporting.chart import BLUE, ORANGE, Axis, Chart
from walker.reporting.formats import counted, score_text, shown, tooltip
from walker.reporting.group_scores import seeds_chart
from walker.reporting.page import Figure, Section, Table, charted
from walker.reporting.records import number
from walker.reporting.scores import EPISODE, Record
from walker.runs.folder import RunFolder
from walker.runs.models import load_model

SIDES = {"winner": "", "baseline": "baseline_"}  # how each one's keys begin
COLOURS = {"winner": BLUE, "baseline": ORANGE}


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
        both.dots(places, scores[side], f"the {side}", COLOURS[side], tips)
    gaps = [ours - theirs for ours, theirs in zip(*scores.values(), strict=False)]
    lead = Chart("Who led in each episode", EPISODE, Axis("winner minus baseline"))
    for side, sign in zip(SIDES, (1, -1), strict=True):
        led = {seed: gap for seed, gap in enumerate(gaps) if gap * sign > 0}
        bars = [(seed - 0.4, 0, seed + 0.4, gap) for seed, gap in led.items()]
        tips = [f"seed {seed}: the {side} led by {shown(abs(gap))}" for seed, gap in led.items()]
        lead.spans("rect", bars, f"the {side} led in {len(led)}", COLOURS[side], tips)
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
