"""Corrects for repeated significance tests of one run. Each test is called a look.

Someone who adds trainings until a gain shows will find one by luck, unless each look is stricter than the last. The
rule is alpha spending (Tian and Ramdas, 2019): each look gets a share of the error rate, and the shares sum to 1.
"""

from collections.abc import Mapping, Sequence

from walker.envs.score_interval import Row
from walker.support.digests import digest

FIRST_SHARE = 0.8  # most runs are tested only once


def count_look(groups: Mapping[str, Sequence[Row]], earlier: Sequence[str]) -> tuple[int, list[str]]:
    """Return which look at the run a test is, counting from 1, and the record of looks to save with its result.

    A test of the very same scores repeats an earlier look. One that can give no interval is not recorded.

    Args:
        groups: the results of each side's trainings, by the side's name.
        earlier: the record that the run's last result saved.
    """
    scores = {name: [each["episode_scores"] for each in trainings] for name, trainings in groups.items()}
    this = digest(scores)
    looks = list(dict.fromkeys([*earlier, this]))
    testable = sum(len(side) > 1 and all(side) for side in scores.values())
    return looks.index(this) + 1, looks if testable > 1 else list(earlier)


def look_correction(look: int | None) -> float:
    """Return what the error rate is divided by at this look: 1.25 at the first, then 10, 30, 60 and so on.

    `look` is None for a test that cannot be repeated, which needs no correction.
    """
    if look is None:
        return 1.0
    return 1 / FIRST_SHARE if look == 1 else look * (look - 1) / (1 - FIRST_SHARE)


def look_sentences(look: int | None) -> list[str]:
    """Return what a verdict must say of a repeated test."""
    if look is None or look == 1:
        return []
    return [
        f"This is look {look} at this run, which has been tested before. So the test is stricter, "
        "and the 95% holds for all looks together."
    ]
