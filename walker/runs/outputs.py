"""Files whose names a user chooses."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from walker.errors import InputError, RunError
from walker.support.files import expanded, write_atomically


def checked_output(option: str, name: str, inputs: Iterable[str]) -> Path:
    """Whatever can be seen to be wrong before the work begins."""
    path = expanded(name)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{option} {name} exists, and is not a file")
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(f"{option} {name} is the model itself: choose another name")
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"{option}: cannot write to {path}: {error.strerror}") from None
    return path


def write_output(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
