"""How a search lends its bodies to one training, so that they share a policy."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from walker.physics.body import Body

POOL_SIZE = 256
Play = Callable[[np.ndarray, Sequence[int]], np.ndarray]


class Population(Protocol):
    """It lives with rank 0. `growing_files` names those in the log folder that a resumed run cuts back."""

    @property
    def context_size(self) -> int: ...

    @property
    def growing_files(self) -> Sequence[str]: ...

    def contexts(self, bodies: np.ndarray) -> np.ndarray:
        """What the policy is told of each body: [n, 14] to [n, context_size]."""

    def bodies(self) -> np.ndarray:
        """Up to POOL_SIZE rows, from which the workers draw. It is asked after every iteration, so keep it quick."""

    def centre(self) -> Body:
        """The body that the tester checks, and that saved models are folded to."""

    def advance(self, steps: int, play: Play) -> None:
        """Called between iterations. `play` gives the last report of an episode for each body and seed.

        An interrupt comes out of `play`, and the population is then saved: it must be as if not yet called.
        """

    def snapshot(self) -> dict[str, Any]: ...

    def restore(self, snapshot: dict[str, Any]) -> None: ...
