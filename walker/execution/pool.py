"""An executor of reusable processes, in which one lost job costs only that job.

The standard library's pool breaks whole when a worker dies, and cannot stop a running job.
"""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from typing import Any

from walker.execution.worker_process import POLL_SECONDS, WorkerProcess
from walker.support.interrupts import stop_if_interrupted

Task = Callable[[WorkerProcess], Any]


def result_of(future: Future[Any]) -> Any:
    """Wait for a job, but not through Ctrl-C."""
    while not wait([future], POLL_SECONDS).done:
        stop_if_interrupted()
    return future.result()


class ProcessPool(Executor):
    """Processes start with their first job. Shutting down stops the jobs that are running."""

    def __init__(self, workers: int) -> None:
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Task] | None] = queue.SimpleQueue()
        self._workers, self._closing = [WorkerProcess() for _ in range(workers)], False
        # The latest to finish goes next, so that a process is started only when all the others are busy.
        self._idle = list(self._workers)
        self._threads = [threading.Thread(target=self._take_tasks, daemon=True) for _ in range(workers)]
        for thread in self._threads:
            thread.start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return self.with_worker(lambda worker: worker.call(function, arguments, lambda: None))

    def with_worker(self, task: Task) -> Future[Any]:
        """The task runs in a thread of this process, and has a worker to itself meanwhile."""
        if self._closing:
            raise RuntimeError("the pool has shut down")
        future: Future[Any] = Future()
        self._tasks.put((future, task))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._closing = True
        for worker in self._workers:
            worker.cancel()
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()
        for worker in self._workers:
            worker.close()

    def _take_tasks(self) -> None:
        for future, task in iter(self._tasks.get, None):
            if self._closing:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(task))
                except Exception as error:
                    future.set_exception(error)

    def _run(self, task: Task) -> Any:
        worker = self._idle.pop()
        try:
            return task(worker)
        finally:
            self._idle.append(worker)
