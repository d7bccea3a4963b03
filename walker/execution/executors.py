"""Where jobs run: on this machine's processes, or, behind the same interface, on a Dask cluster."""

import queue
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from walker.execution.pool import POLL_SECONDS
from walker.execution.supervisor import JobResult, JobSupervisor
from walker.support.interrupts import stop_if_interrupted

Key = TypeVar("Key")


class JobExecutor(Executor, ABC):
    """`size` is how many jobs it runs at once, and `shares_disk` whether they see this machine's files."""

    size: int
    shares_disk: bool
    busy_seconds = 0.0

    @abstractmethod
    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:  # type: ignore[override]
        """Call `function(context, *arguments)` in another process."""

    def check(self) -> None:
        """Raise RunError if jobs can no longer be expected to finish."""

    @contextmanager
    def working_in(self, folder: Path) -> Iterator[None]:
        """Jobs may keep their scratch files in this folder."""
        yield

    def job_result(self, future: Future[JobResult]) -> JobResult:
        return future.result()

    def finished(
        self, futures: Mapping[Key, Future[JobResult]], tick: Callable[[], None]
    ) -> Iterator[tuple[Key, JobResult]]:
        """Each answer as it comes. `tick` is called all the while."""
        done: queue.SimpleQueue[tuple[Key, Future[JobResult]]] = queue.SimpleQueue()
        waiting = len(futures)
        for key, future in futures.items():
            future.add_done_callback(lambda future, key=key: done.put((key, future)))  # type: ignore[misc]
        del futures  # an answer may hold a model, which should go once it has been dealt with
        while waiting:
            if done.empty():
                stop_if_interrupted()
                self.check()
            tick()
            try:
                key, future = done.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            answer, waiting = self.job_result(future), waiting - 1
            self.busy_seconds += answer.seconds
            yield key, answer


class LocalExecutor(JobExecutor):
    """Processes start with their first job, and are reused."""

    shares_disk = True

    def __init__(self, size: int, patience: float) -> None:
        self.size, self._patience, self._scratch = size, patience, Path()
        self._threads, self._supervisors = ThreadPoolExecutor(size), [JobSupervisor() for _ in range(size)]
        # The latest to finish goes next, so that a process is started only when all the others are busy.
        self._idle: queue.LifoQueue[JobSupervisor] = queue.LifoQueue()
        for supervisor in self._supervisors:
            self._idle.put(supervisor)

    @contextmanager
    def working_in(self, folder: Path) -> Iterator[None]:
        """Inside the run's own folder, what a killed run leaves is cleared when it goes on."""
        self._scratch = folder.resolve() / ".scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        try:
            yield
        finally:
            self.shutdown()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:  # type: ignore[override]
        return self._threads.submit(self._run, function, arguments)

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> JobResult:
        supervisor = self._idle.get()
        try:
            return supervisor.run(self._scratch, self._patience, function, arguments)
        finally:
            self._idle.put(supervisor)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for supervisor in self._supervisors:
            supervisor.stop()
        self._threads.shutdown()
        with ThreadPoolExecutor(self.size) as closers:
            list(closers.map(JobSupervisor.close, self._supervisors))
