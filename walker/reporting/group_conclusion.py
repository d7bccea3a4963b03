"""What a page of several runs concludes."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from walker.reporting.formats import counted
from walker.reporting.groups import Entry, Groups, planned
from walker.reporting.scores import Record, course_text, winner_settings
from walker.runs.folder import RunFolder

MOST_RANKED_COURSES = 3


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
