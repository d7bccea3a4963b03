"""What repeated trainings say about the sides of a comparison, or the scales of a sweep.

The unit is a training, not an episode. A side or a scale is ranked only if all its trainings walked.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean, median
from typing import Any, NamedTuple, TypeVar

from walker.evaluation.statistics import Estimate, mean_interval, pairs_among, welch_difference

Key = TypeVar("Key")
Row = Mapping[str, Any]
LOW_SCORE = 100.0  # a third of the course
LAST_SHARE = 0.25  # of a training's steps
LATE_GAIN = 30.0  # in fitness, over that share


def rank(scores: Mapping[Key, Sequence[float]]) -> dict[Key, str]:
    """Return "best", "tied" or "worse" for each, by a test against the one with the highest mean.

    Any of them could have had the highest mean, so the test is corrected for every pair.
    """
    if not scores:
        return {}
    leader = max(scores, key=lambda key: fmean(scores[key]))
    verdicts = {}
    for key in scores.keys() - {leader}:
        gap = welch_difference(scores[leader], scores[key], pairs_among(len(scores)))
        verdicts[key] = "worse" if gap.beyond_noise else "tied"
    return verdicts | {leader: "tied" if "tied" in verdicts.values() else "best"}


def _over_seeds(scores: Sequence[float], walked: Sequence[bool | None]) -> dict[str, Any]:
    """Return the scores, their mean with its 95% interval, and whether all their trainings walked.

    `walks` is None where that is unknown: the results of earlier releases do not say.
    """
    mean = mean_interval(scores).plain() if scores else dict.fromkeys(("mean", "low", "high"))
    not_walking = [each is False for each in walked]
    is_known = any(not_walking) or (bool(walked) and all(walked))
    return {"scores": list(scores), "not_walking": not_walking, "walks": all(walked) if is_known else None} | mean


def can_be_ranked(side: Row) -> bool:
    return bool(side["scores"]) and side["walks"] is not False


def _describe_side(name: str, trainings: Sequence[Row]) -> dict[str, Any]:
    """Return a side's row of figures, from the results of its trainings. Those with no score are left out."""
    trainings = [each for each in trainings if each["episode_scores"]]
    scores = [fmean(each["episode_scores"]) for each in trainings]
    episodes = [score for each in trainings for score in each["episode_scores"]]
    endings = [ending for each in trainings for ending in each["episode_endings"]]
    upright = [score for score, ending in zip(episodes, endings, strict=True) if ending != "fell"]
    falls = len(episodes) - len(upright)
    return {
        "name": name,
        "trainings": len(scores),
        **_over_seeds(scores, [each.get("walks") for each in trainings]),
        "median": median(scores) if scores else None,
        "episodes": len(episodes),
        "episode_median": median(episodes) if episodes else None,
        "falls": falls,
        "fall_rate": falls / len(episodes) if episodes else None,
        "mean_without_falls": fmean(upright) if upright else None,
    }


def _falls_decide(ahead: Row, behind: Row) -> bool:
    """Return whether the order would be the other way round without the episodes that ended in a fall."""
    if ahead["mean_without_falls"] is None or behind["mean_without_falls"] is None:
        return False
    return bool(behind["fall_rate"] > ahead["fall_rate"] and behind["mean_without_falls"] > ahead["mean_without_falls"])


def _gap_sentence(ahead: Row, behind: Row, gap: Estimate) -> str:
    found = f"{ahead['name']} scores {gap.mean:.1f} more than {behind['name']}"
    evidence = (
        f"95% interval {gap.mean - gap.margin:.1f} to {gap.mean + gap.margin:.1f}, "
        f"over {ahead['trainings']} and {behind['trainings']} trainings"
    )
    if math.isinf(gap.margin):
        found += ", which is unconfirmed: an interval needs at least 2 trainings a side."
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


def compare_groups(groups: Mapping[str, Sequence[Row]]) -> dict[str, Any]:
    """Return a row for each side, the difference of each pair, and a verdict on the highest mean against the others.

    Args:
        groups: the results of each side's trainings, by the side's name.
    """
    rows = [_describe_side(name, trainings) for name, trainings in groups.items()]
    scored = [row for row in rows if row["scores"]]
    ranked = sorted(filter(can_be_ranked, rows), key=lambda row: -row["mean"])
    comparisons = pairs_among(len(ranked))

    def gap(first: Row, second: Row) -> Estimate:
        return welch_difference(first["scores"], second["scores"], comparisons)

    differences = []
    for first, second in combinations(scored, 2):
        walks = can_be_ranked(first) and can_be_ranked(second)
        found = {"beyond_noise": walks and gap(first, second).beyond_noise, "walks": walks}
        differences.append({"first": first["name"], "second": second["name"]} | gap(first, second).plain() | found)

    sentences = [_gap_sentence(ranked[0], row, gap(ranked[0], row)) for row in ranked[1:]]
    if comparisons > 1:
        sentences.append(f"The intervals are widened for {comparisons} comparisons.")
    for row in scored:
        if row["walks"] is False:
            failed = f"{sum(row['not_walking'])} of its {row['trainings']} trainings"
            sentences.append(f"No verdict on {row['name']}: {failed} did not learn to walk.")
    if unscored := [row["name"] for row in rows if not row["scores"]]:
        sentences.append(f"No verdict on {', '.join(unscored)}: no training has a score.")
    return {"groups": rows, "differences": differences, "verdict": " ".join(sentences)}


class Trained(NamedTuple):
    """One training of a sweep. `checks` holds the steps and the fitness at each of the tester's checks."""

    score: float
    checks: Sequence[tuple[int, float]]
    walks: bool | None = None

    @property
    def is_undertrained(self) -> bool:
        """Whether its score is low, or it was still learning fast in the last quarter of its steps."""
        late = (1 - LAST_SHARE) * max((steps for steps, _ in self.checks), default=0)
        earlier = [fitness for steps, fitness in self.checks if steps <= late]
        gain = max(fitness for _, fitness in self.checks) - max(earlier) if earlier else 0.0
        return self.score < LOW_SCORE or gain > LATE_GAIN


def _is_fair(trained: Sequence[Trained]) -> bool:
    """Return whether a scale can be ranked: none of its trainings failed to walk, and under half are undertrained."""
    if any(each.walks is False for each in trained):
        return False
    return sum(each.is_undertrained for each in trained) < len(trained) / 2


def shown_verdict(scale: Row) -> str:
    """Return a scale's verdict, with "did not walk" for that kind of "undertrained"."""
    return "did not walk" if scale["walks"] is False else str(scale["verdict"])


def _sweep_verdict(rows: Sequence[Row]) -> str:
    def scales(verdict: str) -> str:
        return ", ".join(f"{row['scale_legs']:g}" for row in rows if shown_verdict(row) == verdict)

    sentences = []
    if scales("tied"):
        sentences.append(f"Scales {scales('tied')} are tied: the test cannot tell them apart, though more seeds may.")
    elif scales("worse"):
        sentences.append(f"Scale {scales('best')} walks best, beyond noise.")
    elif scales("best"):
        sentences.append(f"Scale {scales('best')} is the only one with a fair score.")
    if scales("undertrained"):
        sentences.append(f"Undertrained at scale {scales('undertrained')}: raise --total_steps for a fair comparison.")
    if not_walking := scales("did not walk"):
        sentences.append(f"No verdict on scale {not_walking}, where a training did not learn to walk.")
    if unscored := scales("no score"):
        sentences.append(f"No score at scale {unscored}.")
    return " ".join(sentences)


def judge_scales(trainings: Mapping[float, Sequence[Trained]]) -> dict[str, Any]:
    """Return a row for each leg scale, and one verdict on them all."""
    scores = {scale: [each.score for each in trained] for scale, trained in trainings.items()}
    verdicts = rank({scale: scores[scale] for scale, trained in trainings.items() if _is_fair(trained)})
    rows = [
        {"scale_legs": scale}
        | _over_seeds(scores[scale], [each.walks for each in trained])
        | {"verdict": verdicts.get(scale, "undertrained" if trained else "no score")}
        for scale, trained in trainings.items()
    ]
    return {"scales": rows, "verdict": _sweep_verdict(rows)}
