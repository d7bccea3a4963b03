"""Compiled code, kept on disk. A child process compiles it, which can be stopped and frees its memory on exit."""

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
CACHE_LAYOUT = 2  # keeps these files apart from those of a release that wrote no checksum


def _checksum(path: Path, content: bytes) -> bytes:
    """Return the hash of a cache file's name and content, which is kept as its first line."""
    return hashlib.sha256(path.name.encode() + content).hexdigest().encode()


class Compiled(NamedTuple):
    """A file of the cache. `builder` is `module:function`, which takes `arguments` and returns its content."""

    path: Path
    builder: str
    arguments: tuple[str, ...] = ()

    def _content(self) -> bytes | None:
        """Return what was compiled, or None if the file is missing or damaged. Damaged machine code would crash."""
        try:
            data = self.path.read_bytes()
        except OSError:
            return None
        checksum, _, content = data.partition(b"\n")
        return content if checksum == _checksum(self.path, content) else None

    @property
    def is_ready(self) -> bool:
        return self._content() is not None

    def read(self) -> bytes:
        """Return the content, compiling it first if need be."""
        while (content := self._content()) is None:
            ensure_compiled(self)
        return content


def cache_path(pattern: str, sources: Iterable[Path], *facts: object) -> Path:
    """Return a path that is named for all that shapes the code, so that unlike machines can share a home folder."""
    texts = [path.read_bytes() for path in sorted(sources)]
    digest = hashlib.sha256(repr((CACHE_LAYOUT, texts, facts)).encode()).hexdigest()
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("walker")
    return Path(folder) / pattern.format(digest[:20])


def _build(item: Compiled) -> None:
    """Compile `item` into the cache, in a child. If several processes try, one compiles and the rest wait."""
    from filelock import FileLock

    module, _, function = item.builder.partition(":")
    with FileLock(item.path.with_suffix(".lock")):
        if not item.is_ready:
            content = getattr(importlib.import_module(module), function)(*item.arguments)
            content = content.encode() if isinstance(content, str) else content
            write_atomically(item.path, _checksum(item.path, content) + b"\n" + content)


def _start(item: Compiled, stack: ExitStack) -> tuple[Child, IO[bytes]]:
    """Start the child that compiles `item`. Return the child, and the file that takes its errors."""
    try:
        item.path.parent.mkdir(parents=True, exist_ok=True)
        item.path.with_suffix(".lock").touch()
        errors = stack.enter_context(TemporaryFile(dir=item.path.parent))  # noqa: SIM115
    except OSError as error:
        raise RunError(
            f"cannot keep compiled code in {item.path.parent}: {error.strerror}. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        ) from None
    child = start_child(_build, item, stderr=errors)
    stack.callback(end_child, child)
    return child, errors


def ensure_compiled(*items: Compiled) -> None:
    """Compile the items that are missing or damaged, side by side."""
    with ExitStack() as stack:
        started = {item: _start(item, stack) for item in dict.fromkeys(items) if not item.is_ready}
        for item, (child, errors) in started.items():
            while child.poll() is None:
                stop_if_interrupted()
                time.sleep(POLL_SECONDS)
            if not item.is_ready:
                stop_if_interrupted()  # a SIGTERM for the whole group ends the child too
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip() or f"its process {cause_of_death(child)}"
                failure = RunError(f"cannot compile {item.path}: {said.splitlines()[-1]}")
                failure.add_note(said)
                raise failure
