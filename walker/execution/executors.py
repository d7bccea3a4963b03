"""Where jobs run: on this machine's processes, or, behind the same interface, on a Dask cluster."""

import queue
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from walker.execution.gpu_groups import Place, groups, run_group, take_early_results
from walker.execution.pool import POLL_SECONDS, ProcessPool
from walker.execution.supervisor import JobResult, JobSupervisor
from walker.support.interrupts import stop_if_interrupted

Key = TypeVar("Key")
Machine = tuple[str, ...]  # the addresses of the Dask workers that see the same cards
SECONDS_BETWEEN_COLLECTIONS = 1.0  # of early results: on a cluster, each is a question to every worker


class JobExecutor(Executor, ABC):
    """Runs jobs in other processes, `size` at a time. `shares_disk` says whether they see this machine's files."""

    size: int
    shares_disk: bool
    busy_seconds = 0.0

    @abstractmethod
    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:  # type: ignore[override]
        """Call `function(context, *arguments)` in another process."""

    def early_results(self, batch: str) -> dict[Place, JobResult]:
        """Return the new results of the jobs in this batch that have ended before their GPU group."""
        return {}

    def machines(self) -> Sequence[Machine]:
        """Return the machines that run jobs. On each, a GPU's number means a different card."""
        return [()]

    def submit_on(self, machine: Machine, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:
        """Submit a job to that machine, or to any other if it has gone."""
        return self.submit(function, *arguments)

    def check(self) -> None:
        """Raise RunError if jobs can no longer be expected to finish."""

    @contextmanager
    def working_in(self, folder: Path) -> Iterator[None]:
        """Let jobs keep their scratch files in this folder, while the context lasts."""
        yield

    def job_result(self, future: Future[JobResult]) -> JobResult:
        return future.result()

    def finished(
        self, futures: Mapping[Key, Future[JobResult]], tick: Callable[[], None]
    ) -> Iterator[tuple[Key, JobResult]]:
        """Yield each job's key and result as it ends. `tick` is called several times a second meanwhile."""
        return filter(None, self._poll(futures, tick))

    def _poll(
        self, futures: Mapping[Key, Future[JobResult]], tick: Callable[[], None]
    ) -> Iterator[tuple[Key, JobResult] | None]:
        """Do as `finished`, but also yield None after each short wait in which no job ended."""
        done: queue.SimpleQueue[tuple[Key, Future[JobResult]]] = queue.SimpleQueue()
        waiting = len(futures)
        for key, future in futures.items():
            future.add_done_callback(lambda future, key=key: done.put((key, future)))  # type: ignore[misc]
        del futures  # a result may hold a model, which should go once it has been dealt with
        while waiting:
            if done.empty():
                stop_if_interrupted()
                self.check()
            tick()
            try:
                key, future = done.get(timeout=POLL_SECONDS)
            except queue.Empty:
                yield None
                continue
            result = self.job_result(future)
            waiting -= 1
            self.busy_seconds += result.seconds
            yield key, result

    def run_on_gpus(
        self,
        function: Callable[..., Any],
        jobs: Mapping[Key, Any],
        gpu_of: Callable[[Any], int],
        tick: Callable[[], None],
    ) -> Iterator[tuple[Key, JobResult]]:
        """Call `function(context, job)` for each job, on the GPU that `gpu_of` names, and yield as `finished` does.

        A card's jobs share a process, because only then does their work overlap.
        """
        by_gpu: dict[int, list[Key]] = {}
        for key, job in jobs.items():
            by_gpu.setdefault(gpu_of(job), []).append(key)
        machines = self.machines()
        placed = [pair for keys in by_gpu.values() for pair in zip(cycle(machines), groups(keys, len(machines)))]
        batch = uuid.uuid4().hex
        futures = {
            number: self.submit_on(
                machine, partial(run_group, batch=batch, number=number), function, [jobs[key] for key in group]
            )
            for number, (machine, group) in enumerate(placed)
        }
        sizes = [len(group) for _, group in placed]
        waiting = {(number, index): key for number, (_, group) in enumerate(placed) for index, key in enumerate(group)}
        for results in self._group_results(batch, futures, sizes, tick):
            # A result comes early and again with its group, and once more if the group is tried again.
            yield from ((waiting.pop(place), result) for place, result in results.items() if place in waiting)

    def _group_results(
        self, batch: str, futures: Mapping[int, Future[JobResult]], sizes: Sequence[int], tick: Callable[[], None]
    ) -> Iterator[dict[Place, JobResult]]:
        """Yield the results of the groups' jobs as they come. An interrupt first collects those that are ready."""
        collected_at = time.monotonic()
        try:
            for ended in self._poll(futures, tick):
                if ended:
                    number, whole = ended
                    results = whole.value or [JobResult(None, whole.seconds)] * sizes[number]
                    yield {
                        (number, index): own._replace(troubles=whole.troubles + own.troubles)
                        for index, own in enumerate(results)
                    }
                elif time.monotonic() - collected_at > SECONDS_BETWEEN_COLLECTIONS:
                    yield self.early_results(batch)
                    collected_at = time.monotonic()
        except KeyboardInterrupt:
            yield self.early_results(batch)
            raise


class LocalExecutor(JobExecutor):
    """Runs jobs in a pool of processes on this machine."""

    shares_disk = True

    def __init__(self, size: int, stall_seconds: float) -> None:
        self.size = size
        self._stall_seconds = stall_seconds
        self._scratch = Path()
        self._pool = ProcessPool(size)

    @contextmanager
    def working_in(self, folder: Path) -> Iterator[None]:
        """Keep scratch files in the run's own folder, so that a resume clears what a killed run left."""
        self._scratch = folder.resolve() / ".scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        try:
            yield
        finally:
            self.shutdown()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:  # type: ignore[override]
        supervisor = JobSupervisor(self._scratch, self._stall_seconds)
        return self._pool.with_worker(lambda worker: supervisor.run(worker, function, arguments))

    def early_results(self, batch: str) -> dict[Place, JobResult]:
        return take_early_results(self._scratch, batch)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._pool.shutdown()
