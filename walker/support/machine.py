"""Facts about this computer, as far as this process may use it."""

import os
from contextlib import suppress
from pathlib import Path

MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")  # cgroups 2 and 1
SET_BY_JOBLIB = "KMP_INIT_AT_FORK"


def usable_cores() -> int:
    """A job scheduler's affinity or a container's quota may allow fewer than the machine has."""
    was_set = SET_BY_JOBLIB in os.environ
    import joblib

    if not was_set:
        os.environ.pop(SET_BY_JOBLIB, None)
    return int(joblib.cpu_count())


def memory_bytes() -> int:
    """The machine's, or a container's limit."""
    import psutil

    limits = [int(psutil.virtual_memory().total)]
    for path in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path(path).read_bytes()))
    return min(limits)
