"""Compiled code, kept on disk. A child process compiles it: that can be stopped, and takes its memory away."""

import hashlib
import importlib
import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock

from walker.errors import RunError
from walker.support.files import write_atomically
from walker.support.interrupts import stop_if_interrupted

POLL_SECONDS = 0.1
CHILD = "import sys; sys.path[:0] = [sys.argv[1]]; from walker.support.compile_cache import build; build(*sys.argv[2:])"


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
    module, _, function = builder.partition(":")
    with FileLock(Path(path).with_suffix(".lock")):
        if not Path(path).exists():
            write_atomically(Path(path), getattr(importlib.import_module(module), function)(*arguments))


def _start(item: Compiled) -> "subprocess.Popen[bytes]":
    try:
        item.path.parent.mkdir(parents=True, exist_ok=True)
        item.path.with_suffix(".lock").touch()
    except OSError as error:
        raise RunError(
            f"cannot keep compiled code in {item.path.parent}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None
    command = [sys.executable, "-c", CHILD, str(Path(__file__).parents[2]), str(item.path), item.builder]
    return subprocess.Popen([*command, *item.arguments], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)


def _errors_of(child: "subprocess.Popen[bytes]") -> str:
    while True:
        try:
            errors = child.communicate(timeout=POLL_SECONDS)[1].decode(errors="replace").strip()
        except subprocess.TimeoutExpired:
            stop_if_interrupted()
        else:
            stop_if_interrupted()  # a terminal's Ctrl-C reaches the child too
            return errors or f"status {child.returncode}"


def ensure_compiled(*items: Compiled) -> None:
    """Those that are missing compile side by side."""
    with ExitStack() as stack:
        children = {item: stack.enter_context(_start(item)) for item in items if not item.path.exists()}
        for child in children.values():
            stack.callback(child.kill)
        for item, child in children.items():
            errors = _errors_of(child)
            if not item.path.exists():
                failure = RunError(f"cannot compile {item.path}: {errors.splitlines()[-1]}")
                failure.add_note(errors)
                raise failure
