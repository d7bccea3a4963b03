"""Lets several trainings share a process, and so a GPU. Separate processes would only take turns on it.

Each has a thread, but only one runs at a time, until it has to wait for the GPU. So none can disturb
another's graph capture or torch's global state, while the work that they have queued overlaps.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock, _thread = threading.Lock(), threading.local()


@contextmanager
def holding_gpu_lock() -> Iterator[None]:
    with _lock:
        _thread.holds_lock = True
        try:
            yield
        finally:
            _thread.holds_lock = False


@contextmanager
def gpu_lock_released() -> Iterator[None]:
    """Others run meanwhile, so do nothing in here but wait."""
    if not getattr(_thread, "holds_lock", False):
        yield
        return
    _lock.release()
    try:
        yield
    finally:
        _lock.acquire()
