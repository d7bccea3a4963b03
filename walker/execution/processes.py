"""Child processes that leave Ctrl-C to their parent, use one thread, and never outlive it."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from types import ModuleType
from typing import Any

SPAWN = multiprocessing.get_context("spawn")  # a fork would inherit the locks of torch's threads
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
GC_THRESHOLD = 100_000  # at Python's 700, a quarter of torch's import goes to the garbage collector
_starting = threading.Lock()


class _Call:
    """Pickles as bytes, so that the child imports nothing heavy until it is watching its parent."""

    def __init__(self, function: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        self.parts = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (bytes(ForkingPickler.dumps(self.parts)),)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)


def _child_main(call: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.set_threshold(GC_THRESHOLD)
    function, arguments = pickle.loads(call)
    function(*arguments)
    os._exit(0)  # tearing torch down takes half a second, and there is nothing left to save


@contextmanager
def _clean_inheritance() -> Iterator[None]:
    """Hide `__main__` from the child, so that a user's script needs no `__name__` guard."""
    main, environment = sys.modules["__main__"], {name: os.environ.get(name) for name in ONE_THREAD}
    sys.modules["__main__"] = ModuleType("__main__")
    os.environ.update(ONE_THREAD)
    try:
        yield
    finally:
        sys.modules["__main__"] = main
        for name, value in environment.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """The child inherits the mask, which covers it until it can ignore the signal itself."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_child(function: Callable[..., object], *arguments: Any) -> BaseProcess:
    child = SPAWN.Process(target=_child_main, args=(_Call(function, arguments),), daemon=True)
    with _starting, _clean_inheritance(), _ctrl_c_held():
        child.start()
    return child


def can_start_children() -> bool:
    return not multiprocessing.current_process().daemon


def end_child(child: BaseProcess, grace: float = 0.0) -> None:
    child.join(grace)
    child.kill()
    child.join()
    child.close()


def cause_of_death(child: BaseProcess) -> str:
    child.join(1)
    code = child.exitcode or 0
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
