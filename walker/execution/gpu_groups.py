"""Runs several jobs in one process, so that small trainings can fill a GPU. Separate processes would take turns on it.

Each job has a thread, but only one runs at a time, until it has to wait for the GPU. So none can disturb
another's graph capture or torch's global state, while the work that they have queued overlaps.

A job that ends before its group leaves its result in the group's scratch folder. The executor takes it from there,
so that an interrupt loses only the jobs that are still running.
"""

import math
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from walker.execution.pool import gpu_has_faulted
from walker.execution.supervisor import JobContext, JobResult, attempt
from walker.support.files import write_atomically
from walker.support.observer import Progress

Item = TypeVar("Item")
Place = tuple[int, int]  # a group's number in its batch, and a job's number in that group
MAX_GROUP_SIZE = 16  # enough small trainings to keep a large card busy
_lock = threading.Lock()
_thread = threading.local()


@contextmanager
def _holding_gpu_lock() -> Iterator[None]:
    with _lock:
        _thread.holds_lock = True
        try:
            yield
        finally:
            _thread.holds_lock = False


@contextmanager
def gpu_lock_released() -> Iterator[None]:
    """Let the group's other jobs run. Do nothing inside but wait for the GPU, or for other threads."""
    if not getattr(_thread, "holds_lock", False):
        yield
        return
    _lock.release()
    try:
        yield
    finally:
        _lock.acquire()


def groups(items: Sequence[Item], cards: int) -> Iterator[Sequence[Item]]:
    """Split the items into as few groups as can be, of even sizes, with the same number of groups for each card."""
    count = min(len(items), cards * math.ceil(len(items) / (cards * MAX_GROUP_SIZE)))
    return (items[first::count] for first in range(count))


class _MemberContext(JobContext):
    """The context of one job in a group: it has its own folder, and passes its heartbeats on to the group's."""

    def __init__(self, folder: Path, context: JobContext) -> None:
        super().__init__(folder)
        self._context = context
        folder.mkdir()

    def progress(self, progress: Progress) -> None:
        self._context.progress(progress)


def run_group(
    context: JobContext, function: Callable[..., Any], jobs: Sequence[Any], batch: str = "", number: int = 0
) -> list[JobResult]:
    """Call `function(context, job)` for each job, in a thread of its own. One that raises fails alone.

    `batch` names the groups that were submitted together, for `take_early_results`. `number` is this one's among them.
    """
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # with the usual 8, streams queue behind each other
    running = set(range(len(jobs)))

    def run(index: int) -> JobResult:
        started = time.monotonic()
        with _holding_gpu_lock():
            value, trouble = attempt(_MemberContext(context.folder / str(index), context), function, (jobs[index],))
            result = JobResult(value, time.monotonic() - started, (trouble,) if trouble else ())
            running.remove(index)
            if running and not gpu_has_faulted():  # after a fault no result is to be trusted, and the group runs again
                content = pickle.dumps(((number, index), result))
                write_atomically(context.folder / f"{batch}-{index}.result", content, sync=False)
        return result

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, range(len(jobs))))


def take_early_results(scratch: Path, batch: str) -> dict[Place, JobResult]:
    """Return and delete the results that this batch's running groups have left in their folders under `scratch`."""
    results = {}
    with suppress(FileNotFoundError):  # a group has just ended, and its folder has gone
        for path in scratch.glob(f"*/{batch}-*.result"):
            place, result = pickle.loads(path.read_bytes())
            results[place] = result
            path.unlink()
    return results
