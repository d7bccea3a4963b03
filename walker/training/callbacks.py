"""Hooks that steer a running training. An evolution uses them to stop a weak candidate, or to supply bodies."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from walker.physics.body import Body

POOL_SIZE = 256  # the most bodies that `training_bodies` may give


class Play(Protocol):
    """Plays an episode for each row of bodies and its seed, with no action noise, and returns their last reports.

    `terrain` has a row for each episode. Without it, they walk the training's own course.
    """

    def __call__(self, bodies: np.ndarray, seeds: Sequence[int], terrain: np.ndarray | None = None) -> np.ndarray: ...


class Status(NamedTuple):
    """How far a training has come."""

    steps: int
    walking_since: int | None  # the step at which it learnt to walk, if it has
    levels: np.ndarray | None = None  # terrain rows that a curriculum has just picked from the space of levels


class Callbacks:
    """Hooks that rank 0 calls between iterations. In this base class, they change nothing."""

    resumable = True  # whether to write last.pt
    growing_files: Sequence[str] = ()  # files in the log folder that a resumed run cuts back to its checkpoint
    context_size = 0  # extra inputs that tell the policy its body
    name: str | None = None  # what the log calls a training of one worker, in place of "Rank 0"
    why_stopped = ""  # for the log, once `should_stop` is true

    def after_iteration(self, status: Status, play: Play) -> None:
        """Do any work between iterations.

        `play` can be interrupted. This object must then be left as it was before the call.
        """

    def after_check(self, steps: int, fitness: float) -> None:
        """Receive the fitness that the tester has just measured."""

    def should_stop(self) -> bool:
        """Return True to end the training before its budget is spent."""
        return False

    def training_bodies(self) -> np.ndarray | None:
        """Return the rows of bodies that the workers draw from, or None for the training's own body. Keep it quick."""
        return None

    def tested_body(self) -> Body | None:
        """Return the body that the tester checks and that models are saved for, or None for the training's own."""
        return None

    def contexts(self, bodies: np.ndarray) -> np.ndarray:
        """Return what the policy is told of each body: [n, 14] in, [n, context_size] out."""
        return np.zeros((len(bodies), 0))

    def snapshot(self) -> dict[str, Any] | None:
        """Return the state to save in last.pt, if there is any."""
        return None

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go on from what `snapshot` returned."""
