"""Jobs that go wrong. They have a module of their own, so that a worker need not import torch for them."""

import errno
import os
import signal
import time

from walker.support.observer import Progress


def process_id(context):
    return os.getpid()


def raises(context):
    raise ZeroDivisionError("on purpose")


def fills_the_disk(context):
    raise OSError(errno.ENOSPC, "No space left on device")


def signals_itself(context, marker, number, times):
    attempts = len(marker.read_text()) if marker.exists() else 0
    marker.write_text("x" * (attempts + 1))
    if attempts < times:
        os.kill(os.getpid(), signal.Signals(number))
    return "done"


def works_slowly(context, seconds):
    for _ in range(round(10 * seconds)):
        context.progress(Progress("working", 0, None))
        time.sleep(0.1)
    return "done"
