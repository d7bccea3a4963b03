"""The policy that a name stands for."""

import os
from pathlib import Path
from typing import Any

from walker.agent.policy import Policy
from walker.agent.policy_onnx import OnnxPolicy
from walker.errors import InputError
from walker.support.files import expanded


def is_onnx(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".onnx" and os.path.isfile(expanded(name))


def open_policy(name: str | Path, network: Any = None, **roots: str) -> Policy:
    """An .onnx file, or whatever `load_model` takes."""
    if is_onnx(name):
        if network is not None:
            raise InputError(f"{name} holds its own network, so it cannot be loaded with --network")
        return OnnxPolicy(expanded(name))
    from walker.runs.models import load_model  # an ONNX file does without torch

    return Policy(load_model(name, network=network, **roots))
