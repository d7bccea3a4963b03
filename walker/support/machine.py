"""Facts about this computer."""

import os

import psutil


def usable_cores() -> int:
    """Those that this process may run on, which a job scheduler may set below the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes() -> int:
    return int(psutil.virtual_memory().total)
