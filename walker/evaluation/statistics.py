"""Confidence intervals by Student's t, and verdicts on groups of trainings."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean, median, variance
from typing import Any, NamedTuple

CONFIDENCE = 0.95
Training = Mapping[str, Any]  # `episode_scores` and `episode_endings`, as in a result


class Estimate(NamedTuple):
    """A mean and half its interval, which is infinite where the data say nothing of the noise."""

    mean: float
    margin: float

    @property
    def beyond_noise(self) -> bool:
        return abs(self.mean) > self.margin

    def plain(self) -> dict[str, float | None]:
        """Return the mean and the interval's ends for JSON, with None in place of infinity."""
        if math.isinf(self.margin):
            return {"mean": self.mean, "low": None, "high": None}
        return {"mean": self.mean, "low": self.mean - self.margin, "high": self.mean + self.margin}


def t_critical(freedom: float, comparisons: int = 1) -> float:
    """Return the two-sided t at which `comparisons` intervals all hold together, by Bonferroni's correction."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / (2 * comparisons)))


def pairs_among(groups: int) -> int:
    """Return the comparisons to correct for when the data pick the leader: any pair could have been the one."""
    return max(math.comb(groups, 2), 1)


def mean_interval(values: Sequence[float], comparisons: int = 1) -> Estimate:
    if len(values) < 2:
        return Estimate(fmean(values), math.inf)
    return Estimate(fmean(values), t_critical(len(values) - 1, comparisons) * math.sqrt(variance(values) / len(values)))


def margin(values: Sequence[float]) -> float:
    return mean_interval(values).margin if len(values) else math.inf


def score_margin(spread: float | None, episodes: int) -> float | None:
    """Return half a score's 95% interval, from a result's `score_std` and `episodes`. One episode gives None."""
    if spread is None or episodes < 2:
        return None
    return t_critical(episodes - 1) * spread / math.sqrt(episodes - 1)  # `score_std` divides by n, not n − 1


def paired_difference(first: Sequence[float], second: Sequence[float], comparisons: int = 1) -> Estimate:
    """Return first minus second for paired samples, such as two walkers on the same terrains."""
    return mean_interval([ours - theirs for ours, theirs in zip(first, second, strict=True)], comparisons)


def welch_difference(first: Sequence[float], second: Sequence[float], comparisons: int = 1) -> Estimate:
    """Return first minus second, for independent samples whose variances may differ."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2:
        return Estimate(gap, math.inf)
    errors = [variance(each) / len(each) for each in (first, second)]
    if not sum(errors):
        return Estimate(gap, 0.0)
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (len(first) - 1) + errors[1] ** 2 / (len(second) - 1))
    return Estimate(gap, t_critical(freedom, comparisons) * math.sqrt(sum(errors)))


def _describe(name: str, trainings: Sequence[Training]) -> dict[str, Any]:
    scores = [fmean(each["episode_scores"]) for each in trainings]
    episodes = [score for each in trainings for score in each["episode_scores"]]
    endings = [ending for each in trainings for ending in each["episode_endings"]]
    upright = [score for score, ending in zip(episodes, endings, strict=True) if ending != "fell"]
    falls = len(episodes) - len(upright)
    row = {"name": name, "trainings": len(scores), "scores": scores, "episodes": len(episodes), "falls": falls}
    row["mean_without_falls"] = fmean(upright) if upright else None
    if not scores:
        return row | dict.fromkeys(("mean", "low", "high", "median", "episode_median", "fall_rate"))
    medians = {"median": median(scores), "episode_median": median(episodes)}
    return row | mean_interval(scores).plain() | medians | {"fall_rate": falls / len(episodes)}


def _falls_decide(ahead: Mapping[str, Any], behind: Mapping[str, Any]) -> bool:
    """Whether the order would be the other way round without the episodes that ended in a fall."""
    first, second = ahead["mean_without_falls"], behind["mean_without_falls"]
    return behind["fall_rate"] > ahead["fall_rate"] and None not in (first, second) and second > first


def _sentence(ahead: Mapping[str, Any], behind: Mapping[str, Any], gap: Estimate) -> str:
    found = f"{ahead['name']} scores {gap.mean:.1f} more than {behind['name']}"
    if math.isinf(gap.margin):
        found += ", which is unconfirmed: an interval needs at least 2 trainings a side."
    else:
        found += (
            f", which is {'beyond' if gap.beyond_noise else 'within'} noise (95% interval {gap.mean - gap.margin:.1f} "
            f"to {gap.mean + gap.margin:.1f}, over {ahead['trainings']} and {behind['trainings']} trainings)."
        )
    if _falls_decide(ahead, behind) and (lead := behind["episode_median"] - ahead["episode_median"]) > 0:
        found += (
            f" Falls decide the order: {behind['name']} fell in {behind['falls']} of {behind['episodes']} episodes, "
            f"against {ahead['falls']} of {ahead['episodes']}, but its median episode is {lead:.1f} better."
        )
    return found


def compare_groups(groups: Mapping[str, Sequence[Training]]) -> dict[str, Any]:
    """The unit is a training, not an episode. The verdict sets the highest mean against each of the others."""
    rows = [_describe(name, [each for each in group if each["episode_scores"]]) for name, group in groups.items()]
    scored = [row for row in rows if row["scores"]]
    comparisons = pairs_among(len(scored))

    def gap(first: Mapping[str, Any], second: Mapping[str, Any]) -> Estimate:
        return welch_difference(first["scores"], second["scores"], comparisons)

    differences = [
        {"first": a["name"], "second": b["name"], **gap(a, b).plain(), "beyond_noise": gap(a, b).beyond_noise}
        for a, b in combinations(scored, 2)
    ]
    ranked = sorted(scored, key=lambda row: -row["mean"])
    sentences = [_sentence(ranked[0], row, gap(ranked[0], row)) for row in ranked[1:]]
    if comparisons > 1:
        sentences.append(f"The intervals are widened for {comparisons} comparisons.")
    if unscored := [row["name"] for row in rows if not row["scores"]]:
        sentences.append(f"No verdict on {', '.join(unscored)}: no training has a score.")
    return {"groups": rows, "differences": differences, "verdict": " ".join(sentences)}


def baseline_verdict(winner: Sequence[float], baseline: Sequence[float]) -> str:
    """Both walked the same terrains, so their scores are compared in pairs."""
    if not winner:
        return "No verdict: the test on Box2D was skipped."
    if not baseline:
        return "No verdict: the baseline's training failed."
    gap = paired_difference(winner, baseline)
    found = f"The winner scores {abs(gap.mean):.1f} {'more' if gap.mean >= 0 else 'less'} than the baseline"
    if len(winner) < 2:
        return f"{found}, which is within noise: one episode cannot tell them apart."
    side = "beyond" if gap.beyond_noise else "within"
    return f"{found}, which is {side} noise (±{gap.margin:.1f} at 95% over {len(winner)} episodes, one training each)."
