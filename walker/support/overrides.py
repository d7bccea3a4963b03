"""Changes a setting of the whole process for a while, and puts the caller's value back, whatever threads overlap."""

import os
import threading
from collections.abc import Callable
from typing import Any


class ForkSafeLock:
    """A forked child gets a new one, for the thread that held the old one is not there to release it."""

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
    """Make one for each setting. The first thread to enter writes `value`, and the last to leave undoes that."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], object], value: Any) -> None:
        self._read, self._write, self._value = read, write, value
        self._lock, self._users, self._before = ForkSafeLock(), 0, value

    def __enter__(self) -> None:
        with self._lock:
            if (found := self._read()) != self._value:
                self._write(self._value)
                self._before = found
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._before != self._value:
                self._write(self._before)
                self._before = self._value
