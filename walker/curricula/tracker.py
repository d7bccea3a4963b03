"""Cuts rollouts into whole episodes, for a curriculum to learn from."""

from collections.abc import Iterator

import numpy as np

from walker.curricula.protocol import Episode
from walker.physics.rules import ENDINGS, FELL, RESTARTED, RUNNING
from walker.physics.state import EPISODE_RETURN, EPISODE_STEPS, POSITION, STATUS, ZONE
from walker.physics.terrain import FINISH_X, START_X, ZONES, blamed_zone, is_just_after

OBSTACLES = ZONES[1:]


def count_obstacles(zones: np.ndarray, x: np.ndarray, status: np.ndarray) -> np.ndarray:
    """Return [step, walker, obstacle]: 1 for leaving one going forward, and −1 for backing into one.

    `zones` and `x` begin with the step before those of `status`.
    """
    forward = x[1:] > x[:-1]
    kinds = np.arange(1, len(ZONES))
    crossed = (zones[1:] != zones[:-1]) & (status != RESTARTED)
    behind = np.where(forward, zones[:-1], zones[1:])
    return np.asarray((behind[..., None] == kinds) * (crossed * np.where(forward, 1, -1))[..., None])


class EpisodeTracker:
    """Follows walkers across rollouts. A row of `state` holds one's last zone and position, and its episode's sums."""

    def __init__(self, walkers: int) -> None:
        self.state = np.zeros((walkers, 3 + len(OBSTACLES)))

    def events(self, reports: np.ndarray, advantages: np.ndarray) -> Iterator[tuple[int, Episode | None]]:
        """Yield, in order, (walker, episode) when an episode ends, and (walker, None) when the next one starts."""
        status = reports[..., STATUS]
        sums = self.state[:, 2:]
        places = np.concatenate([self.state[None, :, :2], reports[..., [ZONE, POSITION]]])
        passes = count_obstacles(places[..., 0], places[..., 1], status)
        running = np.concatenate([advantages.clip(min=0)[..., None], passes], axis=-1).cumsum(axis=0)
        for step, walker in np.argwhere(status != RUNNING).tolist():
            if status[step, walker] == RESTARTED:
                sums[walker] = -running[step, walker]
                yield walker, None
            else:
                yield walker, _episode(reports[step, walker].tolist(), *(sums[walker] + running[step, walker]).tolist())
        sums += running[-1]
        self.state[:, :2] = places[-1]


def _episode(report: list[float], regret: float, *passes: float) -> Episode:
    covered = min(max((report[POSITION] - float(START_X)) / float(FINISH_X - START_X), 0.0), 1.0)
    steps = int(report[EPISODE_STEPS])
    passed = dict(zip(OBSTACLES, map(round, passes), strict=True))
    ending = ENDINGS[int(report[STATUS])]
    zone = blamed_zone(report[ZONE], fell=report[STATUS] == FELL)
    if zone in passed and is_just_after(report[ZONE]):
        passed[zone] = max(passed[zone] - 1, 0)  # it left that obstacle, but did not recover from it
    return Episode(report[EPISODE_RETURN], steps, covered, ending, zone, passed, regret / steps)
