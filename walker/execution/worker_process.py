"""A child process that is reused for one call after another, and replaced when it is lost."""

import gc
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from walker.errors import RunError
from walker.execution.processes import SPAWN, Child, cause_of_death, end_child, start_child

POLL_SECONDS = 0.1


class WorkerLost(RunError):
    """The process that ran a job died, or was stopped for showing no progress."""


def _gpu_has_faulted() -> bool:
    """After an illegal address or a failed assertion on a card, every CUDA call of the process fails."""
    cuda = sys.modules.get("torch.cuda")
    if cuda is None or not cuda.is_initialized():
        return False
    try:
        for device in filter(cuda.memory_reserved, range(cuda.device_count())):
            cuda.synchronize(device)
    except RuntimeError:
        return True
    return False


def _pickled_error(error: Exception) -> bytes:
    try:
        pickle.loads(reply := pickle.dumps((None, error)))
    except Exception:  # whatever its own class makes of that
        return pickle.dumps((None, RunError("".join(traceback.format_exception_only(error)).strip())))
    return reply


def _reply_to(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        return _pickled_error(error)


def _serve(pipe: Connection) -> None:
    try:
        while True:
            pipe.send((_reply_to(pipe.recv_bytes()), _gpu_has_faulted()))
            gc.collect(1)  # under GC_THRESHOLD, the networks of a thousand jobs would pile up first
    except (EOFError, ConnectionError):  # the parent has left
        return


class WorkerProcess:
    """It starts with its first call. `gpu_faulted` says that the last call left CUDA unusable, which ends it."""

    def __init__(self) -> None:
        self.gpu_faulted = False
        self._running: tuple[Child, Connection] | None = None
        self._cancelled = threading.Event()

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], check: Callable[[], None]) -> Any:
        """Its result, or its error. `check` is called at every poll, and ends the process if it raises."""
        call = pickle.dumps((function, arguments))
        try:
            reply, self.gpu_faulted = self._exchange(call, check)
        except BaseException:
            self.close()
            raise
        if self.gpu_faulted:
            self.close()
        value, error = pickle.loads(reply)
        if error is not None:
            raise error
        return value

    def _exchange(self, call: bytes, check: Callable[[], None]) -> Any:
        if self._running is None:
            pipe, far_end = SPAWN.Pipe()
            with far_end:
                self._running = start_child(_serve, far_end), pipe
        child, pipe = self._running
        try:
            pipe.send_bytes(call)
            while not pipe.poll(POLL_SECONDS):
                if self._cancelled.is_set():
                    raise RunError("the run has ended")
                if child.poll() is not None:  # a fork may hold its end of the pipe open
                    raise EOFError
                check()
            return pipe.recv()
        except (EOFError, OSError):
            raise WorkerLost(f"its process {cause_of_death(child)}") from None

    def cancel(self) -> None:
        """From any thread: make `call` give up."""
        self._cancelled.set()

    def close(self) -> None:
        if self._running is not None:
            (child, pipe), self._running = self._running, None
            end_child(child)
            pipe.close()
