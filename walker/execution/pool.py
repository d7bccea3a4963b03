"""An executor of reusable processes, in which one lost or stuck job costs only that job.

The standard library's pool breaks whole when a worker dies, and cannot stop a running job.
"""

import gc
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from multiprocessing.connection import Connection
from typing import Any

from walker.errors import RunError
from walker.execution.processes import SPAWN, cause_of_death, end_child, start_child
from walker.support.interrupts import stop_if_interrupted

POLL_SECONDS = 0.1


class WorkerLost(RunError):
    """The process that ran a job died, or was stopped for taking too long."""


def result_of(future: Future[Any]) -> Any:
    """Wait for a job, but not through Ctrl-C."""
    while not wait([future], POLL_SECONDS).done:
        stop_if_interrupted()
    return future.result()


def _serve(pipe: Connection) -> None:
    while True:
        try:
            function, arguments = pipe.recv()
        except EOFError:
            return
        try:
            answer = True, function(*arguments)
        except Exception as error:
            answer = False, error
        pipe.send(answer)
        gc.collect(1)  # under GC_THRESHOLD, the networks of a thousand jobs would pile up first


class _Worker:
    def __init__(self) -> None:
        self.pipe, far_end = SPAWN.Pipe()
        self.process = start_child(_serve, far_end)
        far_end.close()

    def run(self, call: Any, limit: float, closing: threading.Event) -> tuple[bool, Any]:
        started = time.monotonic()
        try:
            self.pipe.send(call)
            while not self.pipe.poll(POLL_SECONDS):
                if closing.is_set() or time.monotonic() - started > limit:
                    raise WorkerLost(f"its process was stopped after {time.monotonic() - started:.0f} s")
            return self.pipe.recv()  # type: ignore[no-any-return]
        except (EOFError, OSError):
            raise WorkerLost(f"its process {cause_of_death(self.process)}") from None

    def close(self) -> None:
        self.pipe.close()
        end_child(self.process)


class ProcessPool(Executor):
    """Processes start with their first job. Shutting down stops the jobs that are running."""

    def __init__(self, workers: int, job_seconds: float = float("inf")) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Any] | None] = queue.SimpleQueue()
        self._closing, self._limit = threading.Event(), job_seconds
        self._threads = [threading.Thread(target=self._supervise_worker, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        future: Future[Any] = Future()
        self._jobs.put((future, (function, arguments)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._closing.set()
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _supervise_worker(self) -> None:
        worker = None
        for future, call in iter(self._jobs.get, None):
            if self._closing.is_set():
                future.cancel()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                worker = worker or _Worker()
                succeeded, answer = worker.run(call, self._limit, self._closing)
            except Exception as error:
                if worker is not None:
                    worker.close()
                worker, succeeded, answer = None, False, error
            (future.set_result if succeeded else future.set_exception)(answer)
        if worker is not None:
            worker.close()
