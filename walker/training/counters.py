"""Running sums of what workers have seen and done, and the metrics that their growth gives."""

from collections.abc import Mapping

import numpy as np

from walker.physics import state
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.rules import ENDINGS, FELL, RUNNING
from walker.physics.terrain import START_X, ZONES

LOSSES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction", "explained_variance")
OBSTACLES = ZONES[1:]
COUNTERS = (
    "steps", "iterations", "dropped_updates", *LOSSES,
    "episodes", "episode_return", "episode_length", "energy", "distance", *ENDINGS.values(),
    *(f"{kind}_{outcome}" for kind in OBSTACLES for outcome in ("passed", "failed")),
)  # fmt: skip
PER_EPISODE = ("episode_return", "episode_length", "energy", *ENDINGS.values())
METRICS = (*PER_EPISODE, "forward_speed", *LOSSES, "dropped_updates")


def count_episodes(ended: np.ndarray) -> dict[str, float]:
    """Sums over the last reports of some episodes."""
    sums = ended.sum(axis=0, dtype=np.float64)
    return {
        "episodes": len(ended),
        "episode_return": sums[state.EPISODE_RETURN],
        "episode_length": sums[state.EPISODE_STEPS],
        "energy": sums[state.EPISODE_EFFORT],
        "distance": sums[state.POSITION] - len(ended) * float(START_X),
    } | {name: int(np.count_nonzero(ended[:, state.STATUS] == status)) for status, name in ENDINGS.items()}


def count_obstacles(zones: np.ndarray, status: np.ndarray, x: np.ndarray) -> dict[str, float]:
    """From [step, lane]: an obstacle is passed when the hull leaves its zone going forward."""
    leaving = (zones[1:] != zones[:-1]) & (status[1:] == RUNNING) & (x[1:] > x[:-1])
    counts = {"passed": zones[:-1][leaving], "failed": zones[status >= FELL]}
    return {
        f"{kind}_{outcome}": int((found == ZONES.index(kind)).sum())
        for kind in OBSTACLES
        for outcome, found in counts.items()
    }


def growth(now: Mapping[str, float], before: Mapping[str, float]) -> dict[str, float]:
    return {name: now[name] - before.get(name, 0.0) for name in now}


def means(sums: Mapping[str, float]) -> dict[str, float]:
    """METRICS, less those of episodes if none has ended."""
    metrics = {name: sums[name] / max(sums["iterations"], 1) for name in LOSSES}
    metrics["dropped_updates"] = sums["dropped_updates"]
    if sums["episodes"]:
        metrics |= {name: sums[name] / sums["episodes"] for name in PER_EPISODE}
        metrics["forward_speed"] = STEPS_PER_SECOND * sums["distance"] / sums["episode_length"]
    return metrics
