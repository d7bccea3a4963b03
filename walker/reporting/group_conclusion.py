"""The sentences at the top of a page of several runs."""

from collections import Counter
from collections.abc import Sequence

from walker.reporting.group_charts import (
    Side,
    all_walked,
    sides_by_course,
)
from walker.reporting.records import (
    Groups,
    differing_settings,
    unstarted,
)
from walker.reporting.wording import (
    NOT_WALKING,
    Record,
    are_equal_budgets,
    counted,
    listed,
    may_not_walk,
    sentences,
)
from walker.runs.folder import RunFolder

MOST_COURSES, MOST_CONTRASTS, MOST_NAMED = 3, 3, 6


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
        "This does not test whether they really differ. The compare command does." if has_rivals else "",
        f"The {len(courses)} courses are ranked apart." if len(courses) > 1 else "",
        f"Not ranked, because a run {NOT_WALKING}: {listed(dict.fromkeys(unranked))}." if unranked else "",
    )


def _confounds(groups: Groups) -> str:
    """Warn if the sides differ in several settings, since their names may suggest just one."""
    varied = differing_settings([group[0] for group in groups.values()])
    if len(varied) < 2:
        return ""
    return f"They differ in {len(varied)} settings ({listed(varied)}), so a gap cannot be put down to any one setting."


def group_conclusion(runs: Sequence[RunFolder], groups: Groups, result: Record) -> str:
    """Return the runs' own verdict, or else what their scores show, and how many have not finished."""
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
    # A verdict that comes with `differing` has this warning. A plan's or a sweep's defaults follow from what it varied.
    if courses and all(run.kind not in ("batch", "sweep") for run in runs) and not {"differing", "cross"} & set(result):
        found = sentences(found, _confounds(groups))
    if any(may_not_walk(entry.result) for group in groups.values() for entry in group):
        found = sentences(found, "A run that scores under 0 may not walk at all, and then its rank means nothing.")
    if states["finished"] == states.total():
        return found
    return f"{found} Of {counted(states.total(), 'run')}: {', '.join(f'{n} {state}' for state, n in states.items())}."
