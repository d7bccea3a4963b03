"""Where the program starts. It lies outside the package, whose import takes long enough to be interrupted."""

import os
import signal
from typing import NoReturn


def _stop(*_: object) -> NoReturn:
    """Exit at once. There is nothing to save yet, and a half-imported library may turn an exception into any error."""
    os.write(2, b"Stopped.\n")
    os._exit(130)


def run() -> NoReturn:
    """Handle interrupts, and then import and run the command line."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _stop)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or NumPy starts a thread for each core as it loads

    try:
        from walker.cli.main import run
    except KeyboardInterrupt:  # from a handler of a library's own
        _stop()

    run()
