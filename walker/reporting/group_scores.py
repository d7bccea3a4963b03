"""The scores of groups of trainings."""

from collections.abc import Mapping, Sequence

import numpy as np

from walker.evaluation.statistics import mean_interval
from walker.reporting.chart import BLUE, ORANGE, Axis, Chart
from walker.reporting.formats import tooltip

MEAN = "mean, with its 95% interval"


def seeds_chart(title: str, groups: Mapping[str, Sequence[tuple[str, float]]]) -> Chart:
    """A row for each group, from the name and the score of each of its trainings."""
    scored = {label: group for label, group in groups.items() if group}
    chart = Chart(title, Axis("score"), Axis("", names=list(scored))).solved("x")
    means = {
        at: (label, mean_interval([score for _, score in group]).plain())
        for at, (label, group) in enumerate(scored.items())
        if len(group) > 1
    }
    tips = [f"{label}\n{tooltip(mean)}" for label, mean in means.values()]
    chart.spans("rule", [(mean["low"], at, mean["high"], at) for at, (_, mean) in means.items()], MEAN, BLUE, tips)
    chart.rings(np.array([mean["mean"] for _, mean in means.values()]), list(means), MEAN, BLUE, tips)
    each = [(score, at, name) for at, group in enumerate(scored.values()) for name, score in group]
    tips = [f"{name}\n{tooltip({'score': score})}" for score, _, name in each]
    return chart.dots([one[0] for one in each], [one[1] for one in each], "one training", ORANGE, tips)
