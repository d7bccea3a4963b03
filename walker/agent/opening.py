"""Makes a policy of whatever a user gives: a model's name, an ONNX file, or their own function."""

import hashlib
import inspect
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from walker.agent.onnx_inspection import weight_files
from walker.agent.onnx_policy import OnnxPolicy
from walker.agent.policy import Policy, as_numbers
from walker.errors import InputError
from walker.physics.state import ACTION_SIZE
from walker.support.files import expanded
from walker.support.user_code import OBJECT, UserCode


def is_onnx(name: str | Path) -> bool:
    """Return whether the name is that of an .onnx file which exists."""
    return Path(name).suffix.lower() == ".onnx" and os.path.isfile(expanded(name))


def open_policy(name: str | Path, network: Any = None, **roots: str) -> Policy:
    """Return the policy in an .onnx file, or in whatever `load_model` finds with this `network` and these `roots`."""
    if is_onnx(name):
        if network is not None:
            raise InputError(f"{name} holds its own network, so it cannot be loaded with --network")
        return OnnxPolicy(expanded(name))
    from walker.runs.models import load_model  # an ONNX file does without torch

    return Policy(load_model(name, network=network, **roots))


def networks_for(names: Sequence[str], network: Any, roots: dict[str, str]) -> list[Any]:
    """Return the `network` to open each model with. Only the models that need a network get it.

    If none needs it, all of them get it, so that opening one reports the mistake.
    """
    if network is None or len(names) == 1:
        return [network] * len(names)
    from walker.runs.models import load_model

    needy = [name for name in names if not is_onnx(name) and load_model(name, **roots).settings["network"]]
    return [network if name in (needy or names) else None for name in names]


def open_policies(names: Sequence[str], network: Any, roots: dict[str, str]) -> list[Policy]:
    networks = networks_for(names, network, roots)
    return [open_policy(name, own, **roots) for name, own in zip(names, networks, strict=True)]


def model_file_digest(path: Path) -> str:
    """Return a hash of a .pt or .onnx file's content, with the weights that an ONNX file keeps in other files.

    Raise OSError if any of those files cannot be read, and InputError for an .onnx file that is no model.
    """
    digest = hashlib.sha256(path.read_bytes())
    for file in weight_files(path) if is_onnx(path) else []:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def _reset_of(target: Any) -> Callable[[], object] | None:
    """Return the `reset` of an agent, or of the agent whose method `target` is, or None if there is none."""
    reset: Callable[[], object] | None = getattr(target, "reset", None)
    if callable(reset):
        return reset
    if inspect.ismethod(target) and not isinstance(target.__self__, type):
        return _reset_of(target.__self__)
    wrapped = target.func if isinstance(target, partial) else getattr(target, "__wrapped__", None)
    return None if wrapped is None else _reset_of(wrapped)


def _in_this_process(target: Any) -> UserCode:
    """Return `target` as user's code that stays in this process. It is not pickled, because many agents cannot be."""
    code = UserCode(f"{OBJECT}:{getattr(target, '__qualname__', type(target).__qualname__)}")
    vars(code)["_target"] = target
    return code


class FunctionPolicy:
    """The user's own policy, with its actions checked and its faults traced to the user's file.

    Args:
        target: a function from an observation to an action, or an object with such an `act` and perhaps a `reset`.
        sendable: whether to pickle it, so that it can go to other processes.
    """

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
        """Call the target's `reset`, if it has one. For a method such as `agent.act`, that is the agent's."""
        if reset := _reset_of(self._code.load()):
            with self._code.blamed(InputError):
                reset()

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Return the target's action. Raise InputError unless that is 4 finite numbers."""
        target = self._code.load()
        with self._code.blamed(InputError):
            returned = getattr(target, "act", target)(observation)
        action = as_numbers(returned)
        if action is None:
            problem = f"{' '.join(repr(returned).split()):.80}"
        elif action.shape != (ACTION_SIZE,):
            problem = f"shape {action.shape}"
        elif not np.isfinite(action).all():
            problem = "NaN or infinity"
        else:
            return action
        raise self._code.fault(f"must return {ACTION_SIZE} finite numbers, not {problem}", InputError)
