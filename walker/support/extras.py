"""Optional dependencies."""

import importlib
import importlib.util
from typing import Any

from walker.errors import InputError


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
