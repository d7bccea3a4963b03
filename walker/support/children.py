"""Starts child processes that leave Ctrl-C to their parent, use one thread, and never outlive it.

Each is a new interpreter, because a fork would inherit the locks of torch's threads. `multiprocessing` does not start
them: it refuses to in a pool's worker, runs the caller's script again, and fixes the caller's start method.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import context, get_context, process
from multiprocessing.reduction import ForkingPickler
from typing import IO, Any, NamedTuple

from walker.support import spawn_main
from walker.support.machine import memory_bytes, memory_kills

SPAWN = get_context("spawn")  # makes the pipes and shared arrays that a child can be handed
OUT_OF_MEMORY = "ran out of memory"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Child(subprocess.Popen[bytes]):
    """A child process, which notes how many others had been killed for lack of memory before it started."""

    def __init__(self, command: list[str], **options: Any) -> None:
        self.earlier_memory_kills = memory_kills()
        super().__init__(command, **options)


class _Descriptor(NamedTuple):
    number: int

    def detach(self) -> int:
        return self.number


class _Inheritance:
    """Collects the descriptors of pipes and shared arrays as they are pickled. Its names are multiprocessing's."""

    DupFd = _Descriptor

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.descriptors: list[int] = []

    def duplicate_for_child(self, descriptor: int) -> int:
        import fcntl

        # Past the standard streams, whose numbers are free for pipes in a process that has closed them.
        copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
        self.descriptors.append(copy)
        self._stack.callback(os.close, copy)
        return copy

    def pickled(self, value: object) -> bytes:
        context.set_spawning_popen(self)  # type: ignore[arg-type]
        try:
            return bytes(ForkingPickler.dumps(value))
        finally:
            context.set_spawning_popen(None)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Block SIGINT in this thread. A child inherits that, which covers it until it can ignore the signal itself."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _search_path() -> list[str]:
    """Return sys.path for a child. A relative entry also stands for the working folder that Python started in."""
    first_folder = process.ORIGINAL_DIR or ""  # type: ignore[attr-defined]
    entries = [entry for entry in sys.path if isinstance(entry, str)]
    return list(dict.fromkeys(os.path.join(folder, entry) for entry in entries for folder in ("", first_folder)))


def start_child(function: Callable[..., object], *arguments: Any, stderr: IO[bytes] | None = None) -> Child:
    """Call the function in a new process. Pipes and shared arrays among the arguments stay the same ones."""
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    with ExitStack() as stack:
        inheritance = _Inheritance(stack)
        message = pickle.dumps((os.getpid(), _search_path(), inheritance.pickled((function, arguments))))
        with _ctrl_c_held():
            child = Child(
                [sys.executable, *flags, "-P", "-u", spawn_main.__file__],
                stdin=subprocess.PIPE,
                stderr=stderr,
                pass_fds=inheritance.descriptors,
                env=os.environ | ONE_THREAD,
            )
    assert child.stdin is not None
    with suppress(BrokenPipeError), child.stdin:  # its death is noticed as a later one would be
        child.stdin.write(message)
    return child


def end_child(child: Child, grace: float = 0.0) -> None:
    """Give the child `grace` seconds to end by itself, and then kill it."""
    with suppress(subprocess.TimeoutExpired):
        child.wait(grace)
    child.kill()
    child.wait()


def cause_of_death(child: Child) -> str:
    """Return words such as "was killed by SIGKILL", or "ran out of memory" if that is why the kernel killed it."""
    with suppress(subprocess.TimeoutExpired):
        child.wait(1)
    code = child.returncode or 0
    if sys.platform == "linux" and code == -signal.SIGKILL and memory_kills() > child.earlier_memory_kills:
        return (
            f"{OUT_OF_MEMORY} and was killed (all processes share {memory_bytes() / 1e9:,.1f} GB; "
            "use fewer --workers, or more memory)"
        )
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
