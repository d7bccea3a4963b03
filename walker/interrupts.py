"""Turns Ctrl-C and SIGTERM into a request that long loops honour where they can save."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
_requested_at: list[float] = []


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Only the main thread can take signals; in any other this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ours = [number for number in SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    before = {n: signal.signal(n, lambda *_: _requested_at.append(time.monotonic())) for n in ours}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        _requested_at.clear()


def stop_if_interrupted(patience: float = 0.0) -> None:
    """Raise KeyboardInterrupt if a request has been waiting for this many seconds."""
    if _requested_at and time.monotonic() - _requested_at[0] >= patience:
        raise KeyboardInterrupt
