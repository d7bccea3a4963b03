"""Running sums of what workers have seen and done, and the metrics that their growth gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from walker.compiled.constants import MEASURES
from walker.physics import state
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.rules import ENDINGS
from walker.physics.terrain import START_X

LOSSES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction", "explained_variance")
PER_EPISODE = ("episode_return", "episode_length", "energy", *ENDINGS.values())
OF_ITERATIONS = ("steps", "iterations", "dropped_updates", *MEASURES)
COUNTERS = (*OF_ITERATIONS, "episodes", *PER_EPISODE, "distance")
METRICS = (*PER_EPISODE, "forward_speed", *LOSSES, "dropped_updates")
MOST_MARKS = 50


def count_episodes(ended: np.ndarray) -> list[float]:
    """The counters after OF_ITERATIONS, from the last reports of some episodes."""
    sums, endings = ended.sum(axis=0, dtype=np.float64).tolist(), ended[:, state.STATUS].tolist()
    totals = (sums[column] for column in (state.EPISODE_RETURN, state.EPISODE_STEPS, state.EPISODE_EFFORT))
    return [len(ended), *totals, *map(endings.count, ENDINGS), sums[state.POSITION] - len(ended) * float(START_X)]


class Window:
    """Turns running sums into metrics, one row at a time.

    Walkers start together and finish in waves, so the few episodes that end between two waves are all falls.
    Episode means therefore reach back over earlier rows until they cover `episodes`. A row that is much
    shorter than the one before takes that one in for the other means too.
    """

    def __init__(self, start: Mapping[str, float], episodes: int) -> None:
        self._marks, self._episodes = [dict(start)], episodes

    def has_news(self, now: Mapping[str, float]) -> bool:
        return now["iterations"] > self._marks[-1].get("iterations", 0)

    def close_row(self, now: Mapping[str, float]) -> dict[str, float]:
        """METRICS, less those of episodes if none has ended; and with `seconds` among the sums, the speed."""
        spans = [{name: value - mark.get(name, 0.0) for name, value in now.items()} for mark in reversed(self._marks)]
        self._marks = [*self._marks, dict(now)][-MOST_MARKS:]
        recent = spans[1] if len(spans) > 1 and spans[0]["steps"] < spans[1]["steps"] / 4 else spans[0]
        metrics = {name: recent[name] / recent["iterations"] for name in LOSSES if recent["iterations"]}
        metrics["dropped_updates"] = spans[0]["dropped_updates"]
        if "seconds" in now:
            metrics["steps_per_second"] = round(recent["steps"] / max(recent["seconds"], 1e-9))
        if spans[0]["episodes"]:
            sums = next((span for span in spans if span["episodes"] >= self._episodes), spans[-1])
            metrics |= {name: sums[name] / sums["episodes"] for name in PER_EPISODE}
            metrics["forward_speed"] = STEPS_PER_SECOND * sums["distance"] / sums["episode_length"]
        return metrics

    def snapshot(self) -> list[dict[str, float]]:
        return self._marks

    def restore(self, marks: Any) -> None:
        self._marks = list(marks)
