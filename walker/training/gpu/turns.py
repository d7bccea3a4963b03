"""Lets several trainings share a process, and so a GPU. Separate processes would only take turns on it.

Each has a thread, but only one runs at a time, until it has to wait for the GPU. So none can disturb
another's graph capture or torch's global state, while the work that they have queued overlaps.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_baton, _thread = threading.Lock(), threading.local()


@contextmanager
def taking_turns() -> Iterator[None]:
    with _baton:
        _thread.takes_turns = True
        try:
            yield
        finally:
            _thread.takes_turns = False


@contextmanager
def giving_way() -> Iterator[None]:
    """Others run meanwhile, so do nothing in here but wait."""
    if not getattr(_thread, "takes_turns", False):
        yield
        return
    _baton.release()
    try:
        yield
    finally:
        _baton.acquire()
