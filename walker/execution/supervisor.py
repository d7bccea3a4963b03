"""Runs a job in a reused child process, and tries it again if that process dies or stalls."""

import os
import re
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from walker.errors import InputError, RunError
from walker.execution.worker_process import POLL_SECONDS, WorkerLost, WorkerProcess
from walker.support.observer import Observer, Progress

ATTEMPTS = 3
SECONDS_BETWEEN_HEARTBEATS = 0.25
TRACEBACK_FRAMES = re.compile(r"\A.*^Traceback \(most recent call last\):\n(?: [^\n]*\n)+", re.DOTALL | re.MULTILINE)


class JobResult(NamedTuple):
    """`value` is None if the job failed. `troubles` tells of each failed attempt."""

    value: Any
    seconds: float = 0.0
    troubles: tuple[str, ...] = ()

    @property
    def cause(self) -> str:
        """The last error's whole message, without its traceback."""
        return TRACEBACK_FRAMES.sub("", self.troubles[-1], count=1)


class JobContext(Observer):
    """What a job is given to work with: an empty folder, and an observer whose calls show that it is alive."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._heartbeat_at = folder, 0.0

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._heartbeat_at > SECONDS_BETWEEN_HEARTBEATS:
            self._heartbeat_at = time.monotonic()
            os.utime(self.folder)


def attempt(context: JobContext, function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, str]:
    try:
        return function(context, *arguments), ""
    except OSError:  # a full disk stops the whole run, and is no fault of this job
        raise
    except (InputError, RunError) as error:
        return None, str(error)
    except Exception:
        return None, traceback.format_exc().strip()


class JobSupervisor:
    """A job that raises is not repeated, for it would raise again. One that a GPU's fault spoiled is."""

    def __init__(self, scratch: Path, stall_seconds: float) -> None:
        self._scratch, self._stall_seconds = scratch, stall_seconds

    def run(self, worker: WorkerProcess, function: Callable[..., Any], arguments: tuple[Any, ...]) -> JobResult:
        started, value, troubles = time.monotonic(), None, []
        for attempts_left in reversed(range(ATTEMPTS)):
            with TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
                context = JobContext(Path(folder))
                try:
                    value, trouble = worker.call(attempt, (context, function, arguments), self._stall_check(context))
                except WorkerLost as loss:
                    troubles.append(str(loss))
                    continue
            if not (worker.gpu_faulted and attempts_left):
                troubles += [trouble] if trouble else []
                break
            value = None
            troubles.append("its process had a CUDA fault, and was replaced")
        return JobResult(value, time.monotonic() - started, tuple(troubles))

    def _stall_check(self, context: JobContext) -> Callable[[], None]:
        """Polls are counted, not seconds, so that a run which was suspended whole does not look stalled."""
        heartbeat, quiet_polls = 0, 0

        def check() -> None:
            nonlocal heartbeat, quiet_polls
            latest = context.folder.stat().st_mtime_ns
            heartbeat, quiet_polls = latest, quiet_polls + 1 if latest == heartbeat else 0
            if quiet_polls * POLL_SECONDS > self._stall_seconds:
                raise WorkerLost(f"its process showed no progress for {self._stall_seconds:g} s, and was stopped")

        return check
