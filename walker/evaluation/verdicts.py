"""Verdicts on a search's winner: is its gain over the baseline real, and which genes made it?

Each training comes as `summarise` gives it. One that failed has no episodes.
"""

from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Any

from walker.envs.score_interval import Row, score_difference
from walker.evaluation.looks import look_correction, look_sentences
from walker.evaluation.statistics import compare_groups, count_failed, group_difference

NOT_MEASURED = "The genes' effects were not measured, because that takes further trainings: add --effect_seeds 3."
BY_RETRAINING = (
    "An effect is the score on Box2D that is lost when that gene alone is put back to stock, over {seeds} fresh "
    "trainings a side of {steps:,} steps each. The 95% intervals hold for all genes together."
)


def _walkers(trainings: Sequence[Row]) -> list[Row]:
    return [each for each in trainings if each["walks"]]


def _medians_and_falls(winner: tuple[float, float], baseline: tuple[float, float]) -> str:
    return (
        f"The winner's median episode is {winner[0]:.1f} and it fell in {winner[1]:.1%}; "
        f"the baseline's is {baseline[0]:.1f} and it fell in {baseline[1]:.1%}."
    )


# One training of each side


def baseline_verdict(winner: Row, baseline: Row) -> str:
    """Return the verdict on two models' scores."""
    if not winner["episode_scores"]:
        return "No verdict: the test on Box2D was skipped."
    if not baseline["episode_scores"]:
        return "No verdict: the baseline's training failed."
    gap = score_difference(winner, baseline)
    episodes = len(winner["episode_scores"])
    return (
        f"The winner scores {abs(gap.mean):.1f} {'more' if gap.mean >= 0 else 'less'} than the baseline, "
        f"which is {'beyond' if gap.beyond_noise else 'within'} noise (95% interval of its lead {gap.low:.1f} to "
        f"{gap.high:.1f}, over {episodes} episode{'s' * (episodes > 1)} of one training each)."
    )


def unconfirmed_verdict(winner: Row, baseline: Row) -> str:
    """Return the verdict on one training of each side."""
    if winner["walks"] is False:
        others = ", though the baseline did" if baseline["walks"] else ""
        return f"No verdict on a gain: the winner did not learn to walk{others}."
    if baseline["walks"] is False:
        return "No verdict on the size of a gain: the winner walks, but the baseline did not learn to."
    verdict = baseline_verdict(winner, baseline)
    if not (winner["episodes"] and baseline["episodes"]):
        return f"{verdict} The winner is unconfirmed."
    falls = _medians_and_falls(*((side["score_median"], side["fall_rate"]) for side in (winner, baseline)))
    return f"{verdict} {falls} This is unconfirmed, as one training can be lucky: --confirm_seeds 5 trains both afresh."


# Several trainings of each side


def _side(trainings: Sequence[Row]) -> dict[str, Any]:
    """Return one side of a confirmation: the figures of all its trainings that have a score, walking or not."""
    scored = [each for each in trainings if each["episode_scores"]]
    episodes = [score for each in scored for score in each["episode_scores"]]
    scores = [fmean(each["episode_scores"]) for each in scored]
    return {
        "scores": scores,
        "mean": fmean(scores) if scored else None,
        "median": median(episodes) if scored else None,
        "fall_rate": fmean(each["fall_rate"] for each in scored) if scored else None,
        "failed": count_failed(trainings),
        "not_walking": len(scored) - len(_walkers(scored)),
    }


def _compare_walkers(winner: Sequence[Row], baseline: Sequence[Row], look: int) -> tuple[Row, list[str]]:
    """Return the difference between the trainings that walk, which is empty with no verdict, and sentences."""
    if count_failed(winner) or count_failed(baseline):
        failed = f"{count_failed(winner)} of the winner's {len(winner)} trainings and {count_failed(baseline)}"
        return {}, [f"no verdict, because {failed} of the baseline's failed. A resume tries them again."]
    if not (_walkers(winner) and _walkers(baseline)):
        return {}, ["no verdict, because that needs a training that walks on each side."]
    compared = compare_groups({"the winner": _walkers(winner), "the baseline": _walkers(baseline)}, look)
    (gap,) = compared["differences"]
    sentences = [compared["verdict"]]
    if gap["low"] is not None and not gap["beyond_noise"]:
        sentences.append(
            "Many more --confirm_seeds may settle it, but each repeat of the test is stricter than the one before."
        )
    sentences.append(_medians_and_falls(*((row["episode_median"], row["fall_rate"]) for row in compared["groups"])))
    return gap, sentences


def confirm_gain(winner: Sequence[Row], baseline: Sequence[Row], look: int) -> tuple[dict[str, Any], str]:
    """Return a confirmation's figures and its verdict, from equally many trainings of each side.

    A gain is confirmed if no training failed, the interval lies above 0, and the winner learns to walk as often.
    """
    gap, sentences = _compare_walkers(winner, baseline, look)
    ours, theirs = _side(winner), _side(baseline)
    is_as_reliable = ours["not_walking"] <= theirs["not_walking"]
    if ours["not_walking"] or theirs["not_walking"]:
        sentences.append(
            f"{ours['not_walking']} of the winner's {len(winner)} trainings and {theirs['not_walking']} of the "
            "baseline's did not learn to walk, and are left out."
        )
    if gap and not is_as_reliable:
        sentences.append("The winner walks less often, so no gain is confirmed.")
    figures = {
        "look": look,
        "winner": ours,
        "baseline": theirs,
        "difference": gap.get("mean"),
        "low": gap.get("low"),
        "high": gap.get("high"),
        "confirmed": (gap.get("low") or 0) > 0 and is_as_reliable,
    }
    return figures, " ".join(sentences)


def gene_effects(
    winner: Sequence[Row], reverted: Mapping[str, Sequence[Row]], steps: int, look: int
) -> tuple[dict[str, Row], str]:
    """Return each gene's effect as its `mean`, `low` and `high`, and sentences that say how it was measured.

    Args:
        winner: the winner's trainings.
        reverted: by each gene's name, as many trainings with that gene put back to stock.
        steps: of each training.
        look: as `count_look` gives it.
    """
    effects: dict[str, Row] = {}
    ours = _walkers(winner)
    for gene, trainings in reverted.items():
        theirs = _walkers(trainings)
        if count_failed([*winner, *trainings]) or not (ours and theirs):
            continue
        gap = group_difference(ours, theirs, len(reverted) * look_correction(look))
        leader_walks_less = gap.mean * (len(ours) - len(theirs)) < 0
        effects[gene] = gap.plain() | ({"low": None, "high": None} if leader_walks_less else {})

    everything = [each for trainings in (winner, *reverted.values()) for each in trainings]
    sentences = [BY_RETRAINING.format(seeds=len(winner), steps=steps), *look_sentences(look)]
    if failed := count_failed(everything):
        sentences.append(f"{failed} of the trainings failed, so the effects that need them are not given.")
    if not_walking := sum(each["walks"] is False for each in everything):
        sentences.append(
            f"{not_walking} of the trainings did not learn to walk, and are left out. "
            "An effect has no interval if the side that scores more walks less often."
        )
    return effects, " ".join(sentences)
