"""Ctrl-C and SIGTERM: they stop a command at once, or become a request that long loops honour where they can save."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
_requested_at: list[float] = []


@contextmanager
def _handled_by(handler: Callable[..., None]) -> Iterator[None]:
    """Only the main thread can take signals; in any other this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ours = [number for number in SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in ours}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)
        _requested_at.clear()


@contextmanager
def immediate_interrupts() -> Iterator[None]:
    """Either signal comes out as KeyboardInterrupt, even where a library turns that into an error of its own."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    try:
        with _handled_by(interrupt):
            yield
    except Exception as error:
        if interrupted:
            raise KeyboardInterrupt from error
        raise


def deferred_interrupts() -> AbstractContextManager[None]:
    return _handled_by(lambda *_: _requested_at.append(time.monotonic()))


def stop_if_interrupted(patience: float = 0.0) -> None:
    """Raise KeyboardInterrupt if a request has been waiting for this many seconds."""
    if _requested_at and time.monotonic() - _requested_at[0] >= patience:
        raise KeyboardInterrupt
