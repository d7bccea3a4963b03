"""Runs a job in a reused child process, and tries it again if that process dies or stalls."""

import os
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from walker.errors import InputError, RunError
from walker.execution.pool import POLL_SECONDS, ProcessPool, WorkerLost
from walker.support.observer import Observer, Progress

ATTEMPTS = 3
SECONDS_BETWEEN_BEATS = 0.25


class JobResult(NamedTuple):
    """`value` is None if the job failed. `troubles` tells of each failed attempt."""

    value: Any
    seconds: float = 0.0
    troubles: tuple[str, ...] = ()

    @property
    def cause(self) -> str:
        return self.troubles[-1].splitlines()[-1]


class JobContext(Observer):
    """What a job is given to work with: an empty folder, and an observer whose calls show that it is alive."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._beat_at = folder, 0.0

    def progress(self, progress: Progress) -> None:
        if time.monotonic() - self._beat_at > SECONDS_BETWEEN_BEATS:
            self._beat_at = time.monotonic()
            os.utime(self.folder)


def attempt(context: JobContext, function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, str]:
    try:
        return function(context, *arguments), ""
    except OSError:  # a full disk is the whole run's trouble, and no fault of this job
        raise
    except (InputError, RunError) as error:
        return None, str(error)
    except Exception:
        return None, traceback.format_exc().strip()


class JobSupervisor:
    """Minds one process, from one thread. A job that raises is not repeated, for it would raise again."""

    def __init__(self) -> None:
        self._pool, self._closed = ProcessPool(1), threading.Event()

    def run(
        self, scratch: Path, patience: float, function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> JobResult:
        started, value, troubles = time.monotonic(), None, []
        for _ in range(ATTEMPTS):
            with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                try:
                    value, trouble = self._watch(Path(folder), patience, function, arguments)
                    troubles += [trouble] if trouble else []
                    break
                except WorkerLost as loss:
                    troubles.append(str(loss))
        return JobResult(value, time.monotonic() - started, tuple(troubles))

    def _watch(self, folder: Path, patience: float, *call: Any) -> Any:
        future = self._pool.submit(attempt, JobContext(folder), *call)
        # Polls are counted, not seconds, so that a run which was suspended whole does not look stalled.
        beat, quiet_polls = 0, 0
        while not wait([future], POLL_SECONDS).done:
            latest = folder.stat().st_mtime_ns
            beat, quiet_polls = latest, quiet_polls + 1 if latest == beat else 0
            if self._closed.is_set():
                raise RunError("the run has ended")
            if quiet_polls * POLL_SECONDS > patience:
                self._pool.shutdown()
                self._pool = ProcessPool(1)
                raise WorkerLost(f"its process showed no progress for {patience:g} s, and was stopped")
        return future.result()

    def stop(self) -> None:
        """From any thread: make `run` give up."""
        self._closed.set()

    def close(self) -> None:
        self._pool.shutdown()
