"""Changes what belongs to the whole process, or to a library, without disturbing the caller or other threads."""

import os
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any


class ForkSafeLock:
    """A lock that is renewed in a forked child, where the thread that held it is not there to release it."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class Override:
    """Holds a setting at `value` within a `with` block. The first thread to enter sets it, and the last undoes it."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], object], value: Any) -> None:
        self._read, self._write = read, write
        self._value = value
        self._before = value
        self._lock = ForkSafeLock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            found = self._read()
            if found != self._value:
                self._write(self._value)
                self._before = found
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._before != self._value:
                self._write(self._before)
                self._before = self._value


def with_globals(function: Callable[..., Any], **values: Any) -> Callable[..., Any]:
    """Return a copy of the function that sees these values among its module's globals. The module is not changed."""
    return FunctionType(function.__code__, function.__globals__ | values, closure=function.__closure__)
