"""Runs several jobs at once in one process, which is how small trainings can fill a GPU."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from walker.evolution.guard import Answer, Bench, attempt
from walker.observer import Progress
from walker.training.gpu.turns import taking_turns

Item = TypeVar("Item")
MOST_TOGETHER = 16  # with 4,096 walkers each, about as many threads as a large card holds at once


def groups(items: Sequence[Item], at_least: int) -> Iterator[Sequence[Item]]:
    """As few and as even as can be."""
    count = min(len(items), max(at_least, -(-len(items) // MOST_TOGETHER)))
    return (items[first::count] for first in range(count))


class _Seat(Bench):
    """A folder of its own on a shared bench, which its signs of life go to."""

    def __init__(self, folder: Path, bench: Bench) -> None:
        super().__init__(folder)
        self._bench = bench
        folder.mkdir()

    def progress(self, progress: Progress) -> None:
        self._bench.progress(progress)


def run_together(bench: Bench, function: Callable[..., Any], jobs: Sequence[Any]) -> list[Answer]:
    """`function(bench, job)` for each job. One that raises fails alone."""
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")  # with the usual 8, streams queue behind each other

    def run(index: int) -> Answer:
        started = time.monotonic()
        with taking_turns():
            value, trouble = attempt(_Seat(bench.folder / str(index), bench), function, (jobs[index],))
        return Answer(value, time.monotonic() - started, (trouble,) if trouble else ())

    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(run, range(len(jobs))))
