"""Confidence intervals by Student's t, and verdicts on groups of trainings.

In a verdict the unit is a training, not an episode, and a group is ranked only if all its trainings scored and walked.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from statistics import fmean, median, variance
from typing import Any, NamedTuple, TypeVar

from walker.envs.score_interval import ERROR_RATE, Interval, bounded_interval, return_bounds
from walker.envs.score_interval import Row as Row
from walker.evaluation.looks import look_correction, look_sentences
from walker.tasks.suites import PASS_MARK

CONFIDENCE = 1 - ERROR_RATE
Key = TypeVar("Key")


class Estimate(NamedTuple):
    """A mean and half its interval, which is infinite where the data say nothing of the noise."""

    mean: float
    margin: float

    @property
    def beyond_noise(self) -> bool:
        return abs(self.mean) > self.margin

    def plain(self) -> dict[str, float | None]:
        """Return the mean and the interval's ends for JSON, with None in place of infinity."""
        return Interval(self.mean, self.mean - self.margin, self.mean + self.margin).plain()


def t_critical(freedom: float, comparisons: float = 1) -> float:
    """Return the two-sided t at which `comparisons` intervals all hold together, by Bonferroni's correction."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / (2 * comparisons)))


def pairs_among(groups: int) -> int:
    """Return the number of pairs to correct for. The data pick the leader, so any pair could have been tested."""
    return max(math.comb(groups, 2), 1)


def mean_interval(values: Sequence[float], comparisons: float = 1) -> Estimate:
    if len(set(values)) < 2:
        return Estimate(fmean(values), math.inf)
    return Estimate(fmean(values), t_critical(len(values) - 1, comparisons) * math.sqrt(variance(values) / len(values)))


def paired_difference(first: Sequence[float], second: Sequence[float], comparisons: float = 1) -> Estimate:
    """Return first minus second for paired samples, such as two walkers on the same terrains."""
    return mean_interval([ours - theirs for ours, theirs in zip(first, second, strict=True)], comparisons)


def welch_difference(first: Sequence[float], second: Sequence[float], comparisons: float = 1) -> Estimate:
    """Return first minus second, for independent samples whose variances may differ."""
    gap = fmean(first) - fmean(second)
    if min(len(first), len(second)) < 2:
        return Estimate(gap, math.inf)
    errors = [variance(each) / len(each) for each in (first, second)]
    if not sum(errors):
        return Estimate(gap, math.inf)
    freedom = sum(errors) ** 2 / (errors[0] ** 2 / (len(first) - 1) + errors[1] ** 2 / (len(second) - 1))
    return Estimate(gap, t_critical(freedom, comparisons) * math.sqrt(sum(errors)))


def count_failed(trainings: Sequence[Row]) -> int:
    """Return how many trainings have no score.

    Any of them could have been the worst or the best, so a verdict cannot simply leave them out.
    """
    return sum(not each["episode_scores"] for each in trainings)


class Measure(NamedTuple):
    """A figure of a training: the mean of a value of each episode. `bounds` gives that value's, from a result."""

    of_return: Callable[[float], float]
    bounds: Callable[[Row], tuple[float, float]]


SCORE = Measure(float, return_bounds)
MASTERY = Measure(lambda total: float(total > PASS_MARK), lambda _: (0.0, 1.0))


def _scores(trainings: Sequence[Row], measure: Measure = SCORE) -> list[float]:
    return [fmean(map(measure.of_return, each["episode_scores"])) for each in trainings]


def _hidden_noise(trainings: Sequence[Row], comparisons: float, measure: Measure) -> tuple[float, float]:
    """Return how far below and above its mean a group may truly be, through noise that its spread cannot show.

    Trainings that leave a loaded model unchanged play identical episodes. Their scores then agree exactly, although
    they all share the error of one test.
    """
    below = above = 0.0
    for scores, count in Counter(tuple(each["episode_scores"]) for each in trainings).items():
        if count > 1:
            values = list(map(measure.of_return, scores))
            test = bounded_interval(values, *measure.bounds(trainings[0]), ERROR_RATE / comparisons)
            below += (test.mean - test.low) * count / len(trainings)
            above += (test.high - test.mean) * count / len(trainings)
    return below, above


def group_difference(
    first: Sequence[Row], second: Sequence[Row], comparisons: float = 1, measure: Measure = SCORE
) -> Interval:
    """Return the first group's mean minus the second's: Welch's interval, widened for identical trainings."""
    gap, margin = welch_difference(_scores(first, measure), _scores(second, measure), comparisons)
    first_hidden, second_hidden = (_hidden_noise(each, comparisons, measure) for each in (first, second))
    if math.isinf(margin) and any(first_hidden) and any(second_hidden):  # each side is one model: all noise is hidden
        margin = 0.0
    (first_below, first_above), (second_below, second_above) = first_hidden, second_hidden
    return Interval(
        gap, gap - math.hypot(margin, first_below, second_above), gap + math.hypot(margin, first_above, second_below)
    )


def rank_groups(groups: Mapping[Key, Sequence[Row]], look: int | None = None) -> dict[Key, str]:
    """Return "best", "tied" or "worse" for each group of trainings, by a test against the one with the highest mean.

    Any of them could have had the highest mean, so the test is corrected for every pair, as well as for the look.
    """
    if not groups:
        return {}
    leader = max(groups, key=lambda key: fmean(_scores(groups[key])))
    comparisons = pairs_among(len(groups)) * look_correction(look)
    verdicts = {
        key: "worse" if group_difference(groups[leader], groups[key], comparisons).beyond_noise else "tied"
        for key in groups.keys() - {leader}
    }
    return verdicts | {leader: "tied" if "tied" in verdicts.values() else "best"}


def over_seeds(scores: Sequence[float], walked: Sequence[bool | None]) -> dict[str, Any]:
    """Return the scores, their mean with its 95% interval, and whether all their trainings walked.

    `walks` is None where that is unknown: the results of earlier releases do not say.
    """
    mean = mean_interval(scores).plain() if scores else dict.fromkeys(("mean", "low", "high"))
    not_walking = [each is False for each in walked]
    is_known = any(not_walking) or (bool(walked) and all(walked))
    return {"scores": list(scores), "not_walking": not_walking, "walks": all(walked) if is_known else None} | mean


def can_be_ranked(side: Row) -> bool:
    return bool(side["scores"]) and side["walks"] is not False and not side["failed"]


def _describe_side(name: str, trainings: Sequence[Row]) -> dict[str, Any]:
    """Return a side's row of figures, from the results of its trainings. Those with no score are only counted."""
    failed = count_failed(trainings)
    trainings = [each for each in trainings if each["episode_scores"]]
    scores = _scores(trainings)
    episodes = [score for each in trainings for score in each["episode_scores"]]
    endings = [ending for each in trainings for ending in each["episode_endings"]]
    upright = [score for score, ending in zip(episodes, endings, strict=True) if ending != "fell"]
    falls = len(episodes) - len(upright)
    has_mastery = bool(trainings) and all("mastered" in each for each in trainings)
    return {
        "name": name,
        "trainings": len(scores),
        "failed": failed,
        **over_seeds(scores, [each.get("walks") for each in trainings]),
        "median": median(scores) if scores else None,
        "episodes": len(episodes),
        "episode_median": median(episodes) if episodes else None,
        "falls": falls,
        "fall_rate": falls / len(episodes) if episodes else None,
        "mean_without_falls": fmean(upright) if upright else None,
    } | ({"mastered": fmean(_scores(trainings, MASTERY))} if has_mastery else {})


def _falls_decide(ahead: Row, behind: Row) -> bool:
    """Return whether the order would be the other way round without the episodes that ended in a fall."""
    if ahead["mean_without_falls"] is None or behind["mean_without_falls"] is None:
        return False
    return bool(behind["fall_rate"] > ahead["fall_rate"] and behind["mean_without_falls"] > ahead["mean_without_falls"])


def _gap_sentence(ahead: Row, behind: Row, gap: Interval) -> str:
    found = f"{ahead['name']} scores {gap.mean:.1f} more than {behind['name']}"
    evidence = (
        f"95% interval {gap.low:.1f} to {gap.high:.1f}, over {ahead['trainings']} and {behind['trainings']} trainings"
    )
    if math.isinf(gap.margin):
        found += ", which is unconfirmed: an interval needs at least 2 trainings a side, whose scores differ."
    elif gap.beyond_noise:
        found += f", which is beyond noise ({evidence})."
    else:
        found += f", which is within noise ({evidence}): the test cannot tell which is better."
    lead = behind["episode_median"] - ahead["episode_median"]
    if _falls_decide(ahead, behind) and lead > 0:
        found += (
            f" Falls decide the order: {behind['name']} fell in {behind['falls']} of {behind['episodes']} episodes, "
            f"against {ahead['falls']} of {ahead['episodes']}, but its median episode is {lead:.1f} better."
        )
    return found


def _mastery_sentence(first: Row, second: Row, gap: Interval) -> str:
    shares = " and ".join(f"{side['mastered']:.1%} for {side['name']}" for side in (first, second))
    found = f"The share mastered is {shares}, a difference of {100 * gap.mean:z.1f} percentage points"
    if math.isinf(gap.margin):
        return f"{found}, which is unconfirmed."
    noise = "beyond" if gap.beyond_noise else "within"
    return f"{found}, which is {noise} noise (95% interval {100 * gap.low:.1f} to {100 * gap.high:.1f})."


def compare_groups(groups: Mapping[str, Sequence[Row]], look: int | None = None) -> dict[str, Any]:
    """Return a row for each side, the difference of each pair, and a verdict on the highest mean against the others.

    Where both sides of a pair have a share mastered, its difference has that too, as `mastered`.

    Args:
        groups: the results of each side's trainings, by the side's name. One that failed has no `episode_scores`.
        look: as `count_look` gives it, if the run can be tested again.
    """
    rows = [_describe_side(name, trainings) for name, trainings in groups.items()]
    scored = [row for row in rows if row["scores"]]
    ranked = sorted(filter(can_be_ranked, rows), key=lambda row: -row["mean"])
    comparisons = pairs_among(len(ranked))

    def gap(first: Row, second: Row, measure: Measure = SCORE) -> Interval:
        if first["failed"] or second["failed"]:
            figure = "mastered" if measure is MASTERY else "mean"
            return Interval(first[figure] - second[figure], -math.inf, math.inf)
        sides = groups[first["name"]], groups[second["name"]]
        return group_difference(*sides, comparisons * look_correction(look), measure)

    differences = []
    for first, second in combinations(scored, 2):
        walks = False not in (first["walks"], second["walks"])
        found: dict[str, Any] = {"beyond_noise": walks and gap(first, second).beyond_noise, "walks": walks}
        if "mastered" in first and "mastered" in second:
            mastery = gap(first, second, MASTERY)
            found["mastered"] = mastery.plain() | {"beyond_noise": walks and mastery.beyond_noise}
        differences.append({"first": first["name"], "second": second["name"]} | gap(first, second).plain() | found)

    sentences = []
    for row in ranked[1:]:
        sentences.append(_gap_sentence(ranked[0], row, gap(ranked[0], row)))
        if "mastered" in ranked[0] and "mastered" in row:
            sentences.append(_mastery_sentence(ranked[0], row, gap(ranked[0], row, MASTERY)))
    if comparisons > 1:
        sentences.append(f"The intervals are widened for {comparisons} comparisons.")
    if len(ranked) > 1:
        sentences += look_sentences(look)
    for row in scored:
        if row["failed"]:
            planned = row["trainings"] + row["failed"]
            sentences.append(f"No verdict on {row['name']}: {row['failed']} of its {planned} trainings failed.")
        if row["walks"] is False:
            failed = f"{sum(row['not_walking'])} of its {row['trainings']} trainings"
            sentences.append(f"No verdict on {row['name']}: {failed} did not learn to walk.")
    for row in ranked:
        if (distinct := len({tuple(each["episode_scores"]) for each in groups[row["name"]]})) < row["trainings"]:
            sentences.append(
                f"The {row['trainings']} trainings of {row['name']} gave only {distinct} distinct "
                f"result{'s' * (distinct > 1)}, as when a loaded model is left unchanged. The test allows for that."
            )
    if unscored := [row["name"] for row in rows if not row["scores"]]:
        sentences.append(f"No verdict on {', '.join(unscored)}: no training has a score.")
    return {"groups": rows, "differences": differences, "verdict": " ".join(sentences)}
