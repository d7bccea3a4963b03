"""Runs several jobs at once in one process, which is how small trainings can fill a GPU."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from walker.execution.gpu_lock import holding_gpu_lock
from walker.execution.supervisor import JobContext, JobResult, attempt
from walker.support.observer import Progress

Item = TypeVar("Item")
MAX_GROUP_SIZE = 16  # with 4,096 walkers each, about as many threads as a large card holds at once


def groups(items: Sequence[Item], cards: int) -> Iterator[Sequence[Item]]:
    """As few and as even as can be, and as many for each card."""
    count = min(len(items), cards * -(-len(items) // (cards * MAX_GROUP_SIZE)))
    return (items[first::count] for first in range(count))


class _MemberContext(JobContext):
    """A folder of its own on a shared context, which its heartbeats go to."""

    def __init__(self, folder: Path, context: JobContext) -> None:
        super().__init__(folder)
        self._context = context
        folder.mkdir()

    def progress(self, progress: Progress) -> None:
        self._context.progress(progress)


def run_group(context: JobContext, function: Callable[..., Any], jobs: Sequence[Any]) -> list[JobResult]:
    """`function(context, job)` for each job. One that raises fails alone."""
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # with the usual 8, streams queue behind each other

    def run(index: int) -> JobResult:
        started = time.monotonic()
        with holding_gpu_lock():
            value, trouble = attempt(_MemberContext(context.folder / str(index), context), function, (jobs[index],))
        return JobResult(value, time.monotonic() - started, (trouble,) if trouble else ())

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, range(len(jobs))))
