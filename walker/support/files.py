"""Paths as users write them, and writes that a kill or a full disk cannot leave half done."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """As in a shell, `~walk.gif` stays as it is. `Path.expanduser` would raise, for there is no such user."""
    return Path(os.path.expanduser(path))


def write_atomically(path: Path, content: bytes | str) -> None:
    """The old file stands until the new one is whole and on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def cut_back(path: Path, size: int | None = None) -> None:
    """Shorten a file of lines to at most `size` bytes, and to its last whole line."""
    if path.exists():
        with path.open("r+b") as file:
            file.truncate(file.read(size).rfind(b"\n") + 1)
