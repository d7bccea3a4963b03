"""Runs jobs on a Dask cluster. Each thread of a Dask worker supervises one child process, as a local worker does."""

import hashlib
import logging
import os
import pickle
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from walker.errors import InputError, RunError
from walker.execution.executors import JobExecutor, Machine
from walker.execution.gpu_groups import Place, take_early_results
from walker.execution.pool import WorkerProcess
from walker.execution.supervisor import JobResult, JobSupervisor
from walker.support.machine import require

CONNECT_SECONDS = 10.0
FIRST_WORKER_SECONDS = 20.0
REPLY_SECONDS = 3.0
SECONDS_BETWEEN_CHECKS = 2.0
OTHER_VERSION = "has another version of walker than this machine, or none: install the same one everywhere"
NO_REPLY = (OSError, RuntimeError, AttributeError)  # the last two, from a client that has lost its scheduler
_on_worker = threading.local()


@cache
def fingerprint() -> str:
    """Return a hash of walker's source, since two clones with one version number may differ."""
    sources = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return hashlib.sha256("".join(sources).encode()).hexdigest()


def _run_on_worker(expected: str, stall_seconds: float, call: bytes) -> JobResult:
    worker = require("distributed", "cluster").get_worker()
    if fingerprint() != expected:  # it joined after the run began
        raise RunError(f"the Dask worker {worker.address} {OTHER_VERSION}")
    if not hasattr(_on_worker, "process"):
        _on_worker.process = WorkerProcess()
    key = worker.get_current_task()

    def is_abandoned() -> bool:
        """Return whether the client has gone. Dask cannot stop a running task, so it only marks the task then."""
        task = worker.state.tasks.get(key)
        return task is None or task.state == "cancelled"

    supervisor = JobSupervisor(Path(worker.local_directory), stall_seconds, is_abandoned)
    return supervisor.run(_on_worker.process, _unpack_and_call, (call,))


def _cards_seen() -> tuple[str, str | None]:
    return socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES")


def _early_results_on_worker(batch: str, dask_worker: Any) -> dict[Place, JobResult]:
    return take_early_results(Path(dask_worker.local_directory), batch)


def _unpack_and_call(context: Any, call: bytes) -> Any:
    """Make a pickled call. It is unpickled here, in the child, so that the Dask worker never imports torch."""
    function, arguments = pickle.loads(call)
    return function(context, *arguments)


@contextmanager
def _dask_muted() -> Iterator[None]:
    """Silence Dask's logs, for walker reports each fault in one line. The caller's levels and handlers stay."""

    def reject(record: logging.LogRecord) -> bool:
        return False

    names = [name for name in list(logging.root.manager.loggerDict) if name.partition(".")[0] == "distributed"]
    with ExitStack() as stack:
        for logger in map(logging.getLogger, names):
            logger.addFilter(reject)
            stack.callback(logger.removeFilter, reject)
        yield


class DaskExecutor(JobExecutor):
    """Runs jobs on the workers of the scheduler at `address`, which must all have this same source."""

    shares_disk = False

    def __init__(self, address: str, stall_seconds: float) -> None:
        self._distributed = require("distributed", "cluster")
        self._address = address
        self._stall_seconds = stall_seconds
        with ExitStack() as stack:
            stack.enter_context(_dask_muted())
            self._client = self._connect()
            stack.callback(self._disconnect)
            self._await_workers(min(FIRST_WORKER_SECONDS, stall_seconds))
            self._check_versions()
            self._closing = stack.pop_all()
        self._checked_at = self._had_workers_at = time.monotonic()

    def _connect(self) -> Any:
        timeout = min(CONNECT_SECONDS, self._stall_seconds)
        try:
            return self._distributed.Client(self._address, timeout=timeout, set_as_default=False)
        except Exception as error:  # by the transport, any of a dozen kinds
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise InputError(f"scheduler: cannot reach a Dask scheduler at {self._address}: {cause}") from None

    def _disconnect(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=REPLY_SECONDS)

    def _threads(self) -> int:
        try:
            return int(sum(self._client.nthreads(callback_timeout=REPLY_SECONDS).values()))
        except NO_REPLY:
            return 0

    def _await_workers(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not (threads := self._threads()):
            if time.monotonic() > deadline:
                raise InputError(f"scheduler: {self._address} has no workers; start some: dask worker {self._address}")
            time.sleep(0.2)
        self.size = threads

    def _check_versions(self) -> None:
        for who, ask in (("scheduler", self._client.run_on_scheduler), ("worker", self._client.run)):
            try:
                reply = ask(fingerprint)
            except Exception as error:  # whatever importing walker raised there
                raise InputError(f"scheduler: a Dask {who} at {self._address} {OTHER_VERSION} ({error!r})") from None
            for address, theirs in (reply if isinstance(reply, dict) else {self._address: reply}).items():
                if theirs != fingerprint():
                    raise InputError(f"scheduler: the Dask {who} {address} {OTHER_VERSION}")

    def _lost(self) -> RunError:
        return RunError(f"lost the Dask scheduler at {self._address}. What was finished is saved: use --resume.")

    def machines(self) -> Sequence[Machine]:
        try:
            seen = self._client.run(_cards_seen, on_error="ignore", callback_timeout=CONNECT_SECONDS)
        except NO_REPLY:
            seen = {}
        return [tuple(address for address in seen if seen[address] == cards) for cards in set(seen.values())] or [()]

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:  # type: ignore[override]
        return self.submit_on((), function, *arguments)

    def submit_on(self, machine: Machine, function: Callable[..., Any], /, *arguments: Any) -> Future[JobResult]:
        if self._client.status != "running":
            raise self._lost()
        call = pickle.dumps((function, arguments))
        preference = {"workers": list(machine), "allow_other_workers": True} if machine else {}
        try:
            dask = self._client.get_executor(pure=False, **preference)
            future: Future[JobResult] = dask.submit(_run_on_worker, fingerprint(), self._stall_seconds, call)
        except Exception:  # of no particular kind
            if self._client.status != "running":
                raise self._lost() from None
            raise
        return future

    def early_results(self, batch: str) -> dict[Place, JobResult]:
        try:
            replies = self._client.run(
                _early_results_on_worker, batch, on_error="ignore", callback_timeout=REPLY_SECONDS
            )
        except NO_REPLY:  # they come again with their whole group
            return {}
        return {place: result for reply in replies.values() for place, result in reply.items()}

    def job_result(self, future: Future[JobResult]) -> JobResult:
        try:
            return future.result()
        except self._distributed.KilledWorker:
            return JobResult(None, troubles=("each Dask worker that took it died",))
        except (CancelledError, self._distributed.comm.CommClosedError):
            raise self._lost() from None

    def check(self) -> None:
        now = time.monotonic()
        if self._client.status != "running":
            raise self._lost()
        if now - self._checked_at > SECONDS_BETWEEN_CHECKS:
            self._checked_at = now
            if threads := self._threads():
                self.size = threads
                self._had_workers_at = now
            elif now - self._had_workers_at > self._stall_seconds:
                raise RunError(
                    f"{self._address} has had no workers for {self._stall_seconds:g} s. "
                    "What was finished is saved: use --resume."
                )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Disconnect. The scheduler then cancels this client's jobs, and the workers stop those that are running."""
        self._closing.close()
