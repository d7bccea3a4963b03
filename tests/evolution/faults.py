"""Jobs that go wrong. They have a module of their own, so that a worker need not import torch for them."""

import errno
import os
import signal
import time

from walker.observer import Progress


def process_id(bench):
    return os.getpid()


def raises(bench):
    raise ZeroDivisionError("on purpose")


def fills_the_disk(bench):
    raise OSError(errno.ENOSPC, "No space left on device")


def signals_itself(bench, marker, number, times):
    attempts = len(marker.read_text()) if marker.exists() else 0
    marker.write_text("x" * (attempts + 1))
    if attempts < times:
        os.kill(os.getpid(), signal.Signals(number))
    return "done"


def works_slowly(bench, seconds):
    for _ in range(round(10 * seconds)):
        bench.progress(Progress("working", 0, None))
        time.sleep(0.1)
    return "done"
