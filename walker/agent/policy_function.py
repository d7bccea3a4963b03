"""A user's own function from an observation to an action, as a policy that can be scored."""

from typing import Any

import numpy as np

from walker.agent.policy import Policy
from walker.config.user_code import OBJECT, UserCode
from walker.errors import InputError
from walker.physics.state import ACTION_SIZE


def _in_this_process(target: Any) -> UserCode:
    """It is not pickled, which many agents cannot be."""
    code = UserCode(f"{OBJECT}:{getattr(target, '__qualname__', type(target).__qualname__)}")
    vars(code)["_target"] = target
    return code


class FunctionPolicy:
    """`target` is a function, or an object with `act`. Only a `sendable` one can go to other processes."""

    def __init__(self, target: Any, sendable: bool) -> None:
        if isinstance(target, type) or not callable(getattr(target, "act", target)):
            raise InputError(
                "a policy is a model's name, a .pt or .onnx file, or a function from an observation to an action, "
                f"not {' '.join(repr(target).split()):.60}"
            )
        self._code = UserCode.of_object(target) if sendable else _in_this_process(target)
        self.path = str(self._code)
        self.settings: dict[str, Any] = {}

    def reset(self) -> None:
        target = self._code.load()
        owner = target.__self__ if isinstance(getattr(target, "__self__", None), Policy) else target
        if hasattr(owner, "reset"):
            with self._code.blamed(InputError):
                owner.reset()

    def act(self, observation: np.ndarray) -> np.ndarray:
        target = self._code.load()
        with self._code.blamed(InputError):
            returned = getattr(target, "act", target)(observation)
        try:
            action = np.asarray(returned)
        except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that NumPy cannot read
            action = np.asarray(None)
        if action.dtype.kind not in "biuf":
            problem = f"{' '.join(repr(returned).split()):.80}"
        elif action.shape != (ACTION_SIZE,):
            problem = f"shape {action.shape}"
        elif not np.isfinite(action).all():
            problem = "NaN or infinity"
        else:
            return action
        raise self._code.fault(f"must return {ACTION_SIZE} finite numbers, not {problem}", InputError)
