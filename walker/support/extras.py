"""Dependencies that may be missing."""

import importlib
import importlib.util
import warnings
from functools import cache
from typing import Any

from walker.errors import InputError
from walker.support.overrides import ForkSafeLock

_filtering = ForkSafeLock()


def check_installed(module: str, extra: str) -> None:
    """Quick, for it imports nothing."""
    if importlib.util.find_spec(module) is None:
        package = module.replace("_", "-")
        raise InputError(
            f'{package} is not installed: run pip install {package}, or pip install ".[{extra}]" in a clone'
        )


def require(module: str, extra: str) -> Any:
    check_installed(module, extra)
    return importlib.import_module(module)


@cache
def load_box2d() -> None:
    """Call it before importing Box2D, which warns as it loads, and crashes Python where warnings are errors."""
    if importlib.util.find_spec("Box2D") is None:
        raise InputError(
            "Box2D is not installed; where it has no wheel, run pip install swig, then pip install box2d-py"
        )
    with _filtering, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        importlib.import_module("Box2D")
