"""What this computer has: cores, memory, and the libraries that may be missing."""

import importlib
import importlib.util
import os
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from walker.errors import InputError
from walker.support.overrides import ForkSafeLock

MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # cgroups 2 and 1
SET_BY_JOBLIB = "KMP_INIT_AT_FORK"

_filtering = ForkSafeLock()


def usable_cores() -> int:
    """Return how many cores this process may use. A scheduler or a container may allow fewer than there are."""
    was_set = SET_BY_JOBLIB in os.environ
    import joblib

    if not was_set:
        os.environ.pop(SET_BY_JOBLIB, None)
    return int(joblib.cpu_count())


def memory_bytes() -> int:
    """Return the machine's memory, or a container's limit if that is less."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path(path).read_bytes()))
    return min(limits)


def check_installed(module: str, extra: str) -> None:
    """Raise InputError, naming the package's `extra`, unless the module is installed. It imports nothing."""
    if importlib.util.find_spec(module) is None:
        package = module.replace("_", "-")
        raise InputError(
            f'{package} is not installed: run pip install {package}, or pip install ".[{extra}]" in a clone'
        )


def require(module: str, extra: str) -> Any:
    """Import and return a module that the package's `extra` installs."""
    check_installed(module, extra)
    return importlib.import_module(module)


@cache
def load_box2d() -> None:
    """Import Box2D quietly. It warns as it loads, which crashes Python where warnings are errors."""
    if importlib.util.find_spec("Box2D") is None:
        raise InputError("Box2D is not installed: run make install in a clone, or see docs/platforms.md")
    with _filtering, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        importlib.import_module("Box2D")
