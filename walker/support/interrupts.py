"""Ctrl-C and SIGTERM: they stop a command at once, or become a request that long loops honour where they can save."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
_thread = threading.local()  # a request is for the run in the thread that took the signal, and for no other


@contextmanager
def _handled_by(handler: Callable[..., None]) -> Iterator[None]:
    """Only the main thread can take signals; in any other this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # None is a handler that was not set from Python, and so could not be put back.
    ours = [number for number in SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in ours}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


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


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """A request lasts until the outermost of these ends."""
    outer = getattr(_thread, "requested_at", None)
    requested_at = _thread.requested_at = list[float]() if outer is None else outer
    try:
        with _handled_by(lambda *_: requested_at.append(time.monotonic())):
            yield
    finally:
        _thread.requested_at = outer


def stop_if_interrupted(patience: float = 0.0) -> None:
    """Raise KeyboardInterrupt if a request has been waiting for this many seconds."""
    requested_at = getattr(_thread, "requested_at", None)
    if requested_at and time.monotonic() - requested_at[0] >= patience:
        raise KeyboardInterrupt
