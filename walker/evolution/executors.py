"""Where jobs run: on this machine's processes, or, behind the same interface, on a Dask cluster."""

import queue
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from walker.evolution.guard import Answer, Guard
from walker.interrupts import stop_if_interrupted
from walker.pool import POLL_SECONDS

Key = TypeVar("Key")


class Workforce(Executor, ABC):
    """`size` is how many jobs it runs at once, and `shares_disk` whether they see this machine's files."""

    size: int
    shares_disk: bool
    busy_seconds = 0.0

    @abstractmethod
    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Answer]:  # type: ignore[override]
        """Call `function(bench, *arguments)` in another process."""

    def check(self) -> None:
        """Raise RunError if jobs can no longer be expected to finish."""

    @contextmanager
    def working_in(self, folder: Path) -> Iterator[None]:
        """Jobs may keep their scratch files in this folder."""
        yield

    def answer_of(self, future: Future[Answer]) -> Answer:
        return future.result()

    def finished(self, futures: Mapping[Key, Future[Answer]], tick: Callable[[], None]) -> Iterator[tuple[Key, Answer]]:
        """Each answer as it comes. `tick` is called all the while."""
        done: queue.SimpleQueue[tuple[Key, Future[Answer]]] = queue.SimpleQueue()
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
            answer, waiting = self.answer_of(future), waiting - 1
            self.busy_seconds += answer.seconds
            yield key, answer


class LocalWorkforce(Workforce):
    """Processes start with their first job, and are reused."""

    shares_disk = True

    def __init__(self, size: int, patience: float) -> None:
        self.size, self._patience, self._scratch = size, patience, Path()
        self._threads, self._guards = ThreadPoolExecutor(size), [Guard() for _ in range(size)]
        # The latest to finish goes next, so that a process is started only when all the others are busy.
        self._idle: queue.LifoQueue[Guard] = queue.LifoQueue()
        for guard in self._guards:
            self._idle.put(guard)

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

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Answer]:  # type: ignore[override]
        return self._threads.submit(self._run, function, arguments)

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Answer:
        guard = self._idle.get()
        try:
            return guard.run(self._scratch, self._patience, function, arguments)
        finally:
            self._idle.put(guard)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for guard in self._guards:
            guard.stop()
        self._threads.shutdown()
        with ThreadPoolExecutor(self.size) as closers:
            list(closers.map(Guard.close, self._guards))
