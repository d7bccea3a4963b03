"""The frontier: the largest stump, pit, stair and roughness that a walker passes, each on a level of its own."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from walker.envs.courses import COURSES, LEVEL_ENV
from walker.physics.batch import WalkerBatch
from walker.physics.body import Body
from walker.physics.levels import Level
from walker.physics.rules import Rules
from walker.physics.state import POSITION
from walker.physics.terrain import FINISH_X, START_X

if TYPE_CHECKING:
    from walker.runs.models import Model

# The sizes that are tried, up to the largest that a level can have. Pits under 0.8 do not exist.
SIZES = {
    "stump": np.arange(1, 21) * 0.25,
    "pit": np.arange(2, 21) * 0.5,
    "stair": np.arange(1, 21) * 0.25,
    "roughness": np.arange(1, 21) * 0.5,
}
HALFWAY_X = float(START_X + FINISH_X) / 2
FAST_EPISODES = 16  # on each level
FRONTIER_NOTE = (
    "A size is passed if half the episodes get halfway along a course that has nothing else. "
    "Sizes are those of --level: cells of 0.47 m, and roughness as a multiple of Gymnasium's. 0 means that none is."
)


def _level_of(kind: str, size: float) -> Level:
    stump, pit, stair, roughness = (size if kind == each else 0.0 for each in SIZES)
    return Level(roughness, pit, pit, stump, stump, stair, stair, stair_limit=5)


def find_frontier(play: Callable[[Sequence[Level]], ArrayLike]) -> dict[str, float]:
    """Return the largest size of each kind of obstacle that the walker passes, or 0 if it passes none.

    The search is a bisection, so it assumes that smaller sizes are easier.

    Args:
        play: plays some episodes on each level, and returns the x at which each ended, as [level, episode].
    """
    frontier = dict.fromkeys(SIZES, 0.0)
    untried = dict(SIZES)
    while untried:
        trials = {kind: float(sizes[len(sizes) // 2]) for kind, sizes in untried.items()}
        ends = np.asarray(play([_level_of(kind, size) for kind, size in trials.items()]))
        for (kind, size), share in zip(trials.items(), (ends >= HALFWAY_X).mean(axis=1), strict=True):
            if share >= 0.5:
                frontier[kind] = size
                untried[kind] = untried[kind][untried[kind] > size]
            else:
                untried[kind] = untried[kind][untried[kind] < size]
        untried = {kind: sizes for kind, sizes in untried.items() if len(sizes)}
    return frontier


def fast_frontier(play: Callable[[WalkerBatch], Any], body: Body, first_seed: int = 0) -> dict[str, float]:
    """Return the frontier on the fast simulator.

    Args:
        play: plays one episode for each walker of a batch, and returns their last reports.
        body: the walker's legs and physics.
        first_seed: of the episodes on each level. Give a training's own seeds if the frontier is to select.
    """

    def ends(levels: Sequence[Level]) -> np.ndarray:
        seeds = list(range(first_seed, first_seed + FAST_EPISODES)) * len(levels)
        terrain = np.repeat(np.array(levels), FAST_EPISODES, axis=0)
        with closing(WalkerBatch(seeds, body, terrain, Rules(COURSES[LEVEL_ENV].max_steps))) as batch:
            return np.asarray(play(batch))[:, POSITION].reshape(len(levels), FAST_EPISODES)

    return find_frontier(ends)


def model_frontier(model: "Model", body: Body) -> dict[str, float]:
    """Return a saved model's frontier with this body, on the fast simulator."""
    from walker.learning.episodes import play_to_the_end
    from walker.learning.network import network_of

    return fast_frontier(partial(play_to_the_end, network_of(model)), body)
