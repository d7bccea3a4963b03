"""Ctrl-C and SIGTERM. They stop a command at once, or become a request that long loops honour where they can save.

The user's code never looks for such a request, so it is interrupted where it stands once the request has waited.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)
USER_CODE_PATIENCE = 3.0  # seconds that a request waits before the user's code is interrupted
LAST_RESORT_SECONDS = 8.0  # and before the command line exits, if that code cannot be interrupted
POLL_SECONDS = 0.1

_thread = threading.local()  # a request is for the run in the thread that took the signal, and for no other
_threads_in_user_code: set[int | None] = set()


class UserCodeInterrupted(KeyboardInterrupt):
    """The user's code was stopped halfway. Its state must not be saved, so the last checkpoint stands."""


@contextmanager
def running_user_code() -> Iterator[None]:
    """Mark a call that may hang, and that an interrupt may therefore break into."""
    thread = threading.get_ident()
    is_outermost = thread not in _threads_in_user_code
    try:
        _threads_in_user_code.add(thread)
        yield
    finally:
        if is_outermost:
            _threads_in_user_code.discard(thread)


def _main_thread_is_in_user_code() -> bool:
    return threading.main_thread().ident in _threads_in_user_code


@contextmanager
def _handled_by(handler: Callable[..., None]) -> Iterator[None]:
    """Handle both signals for a while. Only the main thread can take signals; in any other this does nothing."""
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
    """Raise KeyboardInterrupt on either signal, even where a library turns that into an error of its own."""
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


class _StopRequest:
    """Remembers the first signal, and repeats it while the user's code keeps the run from stopping."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._closed = threading.Event()
        self._reminder: threading.Thread | None = None

    def has_waited(self, seconds: float) -> bool:
        return self._since is not None and time.monotonic() - self._since >= seconds

    def _is_held_up(self) -> bool:
        return self.has_waited(USER_CODE_PATIENCE) and _main_thread_is_in_user_code()

    def on_signal(self, number: int, _frame: object) -> None:
        if self._since is None:
            self._since = time.monotonic()
            self._reminder = threading.Thread(target=self._remind, args=(number,), daemon=True)
            self._reminder.start()
        elif self._is_held_up():
            raise UserCodeInterrupted

    def _remind(self, number: int) -> None:
        # Only a signal that goes to the main thread itself wakes it from a sleep. Windows cannot aim one.
        aim = getattr(signal, "pthread_kill", lambda _thread, number: signal.raise_signal(number))
        while not self._closed.wait(POLL_SECONDS):
            if self._is_held_up():
                aim(threading.main_thread().ident or 0, number)
                self._closed.wait(1)  # time for its `finally` blocks

    def close(self) -> None:
        self._closed.set()
        if self._reminder:
            self._reminder.join()


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Turn either signal into a request, which lasts until the outermost of these ends."""
    if getattr(_thread, "request", None):
        yield
        return
    request = _StopRequest()
    with _handled_by(request.on_signal):
        try:
            _thread.request = request
            yield
        finally:
            _thread.request = None
            request.close()


def stop_if_interrupted(patience: float = 0.0) -> None:
    """Raise KeyboardInterrupt if a request has been waiting for this many seconds."""
    request = getattr(_thread, "request", None)
    if request and request.has_waited(patience):
        raise KeyboardInterrupt


def exit_if_user_code_ignores_interrupts(status: int) -> None:
    """From now on, end the process if the user's code swallows an interrupt, or is stuck in compiled code.

    That is as safe as a kill. A Python handler may never get to run, so a thread hears of the signal from a socket.
    """
    listening, waking = socket.socketpair()
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while listening.recv(1)[0] not in SIGNALS:
            pass
        time.sleep(LAST_RESORT_SECONDS)
        while not _main_thread_is_in_user_code():
            time.sleep(POLL_SECONDS)
        os.write(2, b"Stopped inside your code, which did not return. What was saved before still stands.\n")
        os._exit(status)

    threading.Thread(target=watch, daemon=True).start()
