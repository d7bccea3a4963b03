"""The deterministic policy: raw observations in, the Gaussian's mean out. Acting and unpickling import no torch."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from walker.errors import InputError
from walker.physics.body import STOCK_PHYSICS, leg_scales
from walker.physics.state import ACTION_SIZE, OBSERVATION_SIZE

if TYPE_CHECKING:
    from walker.runs.models import Model


class Actor(Protocol):
    """One step for each row, in float32. `state` is the earlier frames, then the LSTM's output and cell."""

    state_size: int

    def __call__(self, observations: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The actions, and the next state."""


def _checked(observations: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(observations)
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that NumPy cannot read
        values = np.asarray(None)
    if values.dtype.kind not in "biuf":
        is_pair = isinstance(observations, tuple) and any(isinstance(part, dict) for part in observations)
        found = "all that reset() or step() returns" if is_pair else f"{' '.join(repr(observations).split()):.60}"
        raise InputError(f"an observation is {OBSERVATION_SIZE} numbers, not {found}")
    if values.shape[-1:] != (OBSERVATION_SIZE,) or values.ndim > 2 or not values.size:
        raise InputError(
            f"an observation has shape ({OBSERVATION_SIZE},), and a batch (n, {OBSERVATION_SIZE}), not {values.shape}"
        )
    values = np.ascontiguousarray(values, np.float32)
    if not np.isfinite(values).all():
        raise InputError("an observation must be finite, not NaN or infinity")
    return values


class Policy:
    """A trained walker. `legs` (8 scales) and `physics` (6 multipliers, by name) are what it was trained for."""

    def __init__(self, model: "Model") -> None:
        from walker.agent.policy_torch import actor_of

        self._set_up(actor_of(model), model.settings, model.path)

    def _set_up(self, actor: Actor, settings: dict[str, Any], path: str) -> None:
        self._actor, self.settings, self.path = actor, dict(settings), path
        self.legs = list(leg_scales(self.settings["scale_legs"], self.settings["legs"]))
        self.physics = {name: self.settings.get(name, stock) for name, stock in STOCK_PHYSICS._asdict().items()}
        self._state: np.ndarray | None = None

    def reset(self, mask: ArrayLike | None = None) -> None:
        """Call at the start of each episode. For a batch, `mask` is True in the rows whose episodes start."""
        if mask is None or self._state is None:
            self._state = None
            return
        starts = np.asarray(mask)
        if starts.dtype != bool or starts.shape != (len(self._state),):
            raise InputError(f"the mask must be {len(self._state)} booleans, one for each row of the batch")
        self._state = np.where(starts[:, None], np.float32(0), self._state)

    def act(self, observation: ArrayLike) -> np.ndarray:
        """One raw Gymnasium observation in, 4 floats out; or [n, 24] in and [n, 4] out, each row with its history."""
        values = _checked(observation)
        rows, state, size = values.reshape(-1, OBSERVATION_SIZE), self._state, self._actor.state_size
        if state is None or len(state) != len(rows):
            if state is not None and size:
                raise InputError(
                    f"this policy holds the history of {len(state)} walkers, not {len(rows)}: call reset() first"
                )
            state = np.zeros((len(rows), size), np.float32)
        actions, self._state = self._actor(rows, state)
        return actions.reshape(*values.shape[:-1], ACTION_SIZE)
