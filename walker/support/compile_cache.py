"""Compiled code, kept on disk. A child process compiles it: that can be stopped, and takes its memory away."""

import hashlib
import importlib
import os
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import platformdirs

from walker.errors import RunError
from walker.support.children import Child, cause_of_death, end_child, start_child
from walker.support.files import write_atomically
from walker.support.interrupts import stop_if_interrupted

POLL_SECONDS = 0.05


class Compiled(NamedTuple):
    """A file of the cache. `builder` is `module:function`, which takes `arguments` and returns its content."""

    path: Path
    builder: str
    arguments: tuple[str, ...] = ()

    def read(self) -> bytes:
        ensure_compiled(self)
        return self.path.read_bytes()


def cache_path(pattern: str, sources: Iterable[Path], *facts: object) -> Path:
    """Named for all that shapes the code, so that unlike machines can share a home folder."""
    digest = hashlib.sha256(repr(([path.read_bytes() for path in sorted(sources)], facts)).encode()).hexdigest()
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("walker")
    return Path(folder) / pattern.format(digest[:20])


def build(path: str, builder: str, *arguments: str) -> None:
    """Of several processes that find the cache cold, one compiles and the rest wait for it."""
    from filelock import FileLock

    module, _, function = builder.partition(":")
    with FileLock(Path(path).with_suffix(".lock")):
        if not Path(path).exists():
            write_atomically(Path(path), getattr(importlib.import_module(module), function)(*arguments))


def _start(item: Compiled, stack: ExitStack) -> tuple[Child, IO[bytes]]:
    """The child, and the file that takes its errors."""
    try:
        item.path.parent.mkdir(parents=True, exist_ok=True)
        item.path.with_suffix(".lock").touch()
        errors = stack.enter_context(TemporaryFile(dir=item.path.parent))  # noqa: SIM115
    except OSError as error:
        raise RunError(
            f"cannot keep compiled code in {item.path.parent}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None
    child = start_child(build, str(item.path), item.builder, *item.arguments, stderr=errors)
    stack.callback(end_child, child)
    return child, errors


def ensure_compiled(*items: Compiled) -> None:
    """Those that are missing compile side by side."""
    with ExitStack() as stack:
        started = {item: _start(item, stack) for item in dict.fromkeys(items) if not item.path.exists()}
        for item, (child, errors) in started.items():
            while child.poll() is None:
                stop_if_interrupted()
                time.sleep(POLL_SECONDS)
            if not item.path.exists():
                stop_if_interrupted()  # a SIGTERM for the whole group ends the child too
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip() or f"its process {cause_of_death(child)}"
                failure = RunError(f"cannot compile {item.path}: {said.splitlines()[-1]}")
                failure.add_note(said)
                raise failure
