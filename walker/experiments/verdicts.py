"""What a sweep's trainings say about each leg scale."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from walker.evaluation.statistics import mean_interval, pairs_among, welch_difference

WALKING_SCORE = 100.0  # a third of the course
LAST_SHARE, LATE_GAIN = 0.25, 30.0


class Trained(NamedTuple):
    """`checks` holds the steps and the fitness at each of the tester's checks."""

    score: float
    checks: Sequence[tuple[int, float]]

    @property
    def is_undertrained(self) -> bool:
        """It has not learnt to walk, or it was still learning fast in the last quarter of its steps."""
        late = (1 - LAST_SHARE) * max((steps for steps, _ in self.checks), default=0)
        earlier = [fitness for steps, fitness in self.checks if steps <= late]
        gain = max(fitness for _, fitness in self.checks) - max(earlier) if earlier else 0.0
        return self.score < WALKING_SCORE or gain > LATE_GAIN


def _is_sound(trained: Sequence[Trained]) -> bool:
    return 2 * sum(each.is_undertrained for each in trained) < len(trained)


def _row(scale: float, trained: Sequence[Trained], leader: Sequence[Trained], comparisons: int) -> dict[str, Any]:
    scores = [each.score for each in trained]
    row = {"scale_legs": scale, "scores": scores, "mean": None, "low": None, "high": None, "verdict": "no score"}
    if not scores:
        return row
    row |= mean_interval(scores).plain()
    if not _is_sound(trained):
        return row | {"verdict": "undertrained"}
    if trained is leader:
        return row | {"verdict": "best"}
    gap = welch_difference([each.score for each in leader], scores, comparisons)
    return row | {"verdict": "worse" if gap.beyond_noise else "tied"}


def judge_scales(trainings: Mapping[float, Sequence[Trained]]) -> dict[str, Any]:
    """A row for each scale, and one verdict on them all.

    Each is compared with the highest mean. Any scale could have had that, so the test is corrected for every pair.
    """

    def listed(*verdicts: str) -> str:
        return ", ".join(f"{row['scale_legs']:g}" for row in rows if row["verdict"] in verdicts)

    sound = [trained for trained in trainings.values() if _is_sound(trained)]
    leader = max(sound, key=lambda trained: fmean(each.score for each in trained), default=[])
    rows = [_row(scale, trained, leader, pairs_among(len(sound))) for scale, trained in trainings.items()]
    sentences = []
    if listed("tied"):
        sentences.append(f"Scales {listed('best', 'tied')} are tied: more seeds may tell them apart.")
        rows = [row | {"verdict": "tied"} if row["verdict"] == "best" else row for row in rows]
    elif listed("worse"):
        sentences.append(f"Scale {listed('best')} walks best, beyond noise.")
    elif leader:
        sentences.append(f"Scale {listed('best')} is the only one with a fair score.")
    if listed("undertrained"):
        sentences.append(f"Undertrained at scale {listed('undertrained')}: raise --total_steps for a fair comparison.")
    if listed("no score"):
        sentences.append(f"No score at scale {listed('no score')}.")
    return {"scales": rows, "verdict": " ".join(sentences)}
