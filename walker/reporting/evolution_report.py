"""An evolution's report."""

import numpy as np

from walker.reporting.archive_section import archive_sections
from walker.reporting.candidates import Search
from walker.reporting.formats import counted, score_text, shown
from walker.reporting.gene_sections import gene_sections
from walker.reporting.level_section import level_section
from walker.reporting.motion import Networks, gait_section, opening, record
from walker.reporting.page import Story
from walker.reporting.records import rows_of
from walker.reporting.scores import Record, course_text, score_facts, score_sentence, winner_settings
from walker.reporting.search_sections import best_bodies, lineage, pareto, progress
from walker.reporting.training_report import learning_section
from walker.reporting.winner_sections import confirmation, contest, winner
from walker.runs.folder import RunFolder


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
