"""The script that every child process starts as. It imports nothing heavy until it is watching its parent."""

import gc
import importlib.machinery
import importlib.util
import os
import pickle
import signal
import sys
import threading
import time

GC_THRESHOLD = 100_000  # at Python's 700, a quarter of torch's import goes to the garbage collector
WATCH_SECONDS = 0.2


def _exit_with(parent: int) -> None:
    """End this process as soon as its parent has gone."""
    if sys.platform == "win32":  # where an orphan keeps its parent's id
        import psutil

        psutil.wait_procs([psutil.Process(parent)])
    else:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
    os._exit(1)


def _import_own_package() -> None:
    """Import the walker package that this file is in, whatever other the path may lead to."""
    spec = importlib.machinery.PathFinder.find_spec("walker", [os.path.abspath(os.path.join(__file__, "../../.."))])
    assert spec is not None
    assert spec.loader is not None
    sys.modules["walker"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["walker"])


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(GC_THRESHOLD)
    try:
        parent, sys.path[:0], call = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):  # the parent is gone already
        os._exit(1)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _import_own_package()
    function, arguments = pickle.loads(call)
    function(*arguments)
    os._exit(0)  # tearing torch down takes half a second, and there is nothing left to save


if __name__ == "__main__":
    main()
