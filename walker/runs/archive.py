"""`.pt` files: a kind, a format version, and plain values. Opening one runs no code."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from walker.errors import InputError
from walker.runs.formats import FORMAT_VERSION, check_version
from walker.support.files import write_atomically

PICKLE_HEADER = b"\x80\x02"  # protocol 2, which torch writes


def _convert(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _convert(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert(item, change) for item in value]
    return change(value)


def _storable(value: Any) -> Any:
    if isinstance(value, np.ndarray | torch.Tensor):
        # A view would drag its whole storage into the file.
        return torch.as_tensor(value).detach().to("cpu", copy=True)
    if isinstance(value, str):
        return str(value)  # a subclass would be saved as code to run
    return value.item() if isinstance(value, np.generic) else value


def with_arrays(content: Any) -> Any:
    """Return the same values, with NumPy arrays for tensors."""
    return _convert(content, lambda value: value.numpy() if isinstance(value, torch.Tensor) else value)


def pack(kind: str, content: dict[str, Any]) -> bytes:
    """Return the bytes of a file. `kind` says what it holds, such as "walker model"."""
    buffer = io.BytesIO()
    torch.save({"kind": kind, "format_version": FORMAT_VERSION} | _convert(content, _storable), buffer)
    return buffer.getvalue()


def save(path: Path, kind: str, content: dict[str, Any]) -> None:
    write_atomically(path, pack(kind, content))


def _is_whole_and_plain(data: bytes) -> bool:
    """Return whether the checksums hold, which torch does not check, and torch will read it without a warning."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {name.partition("/")[2]: name for name in archive.namelist()}
    with archive.open(members["data.pkl"]) as pickled:
        return pickled.read(2) == PICKLE_HEADER and "constants.pkl" not in members and archive.testzip() is None


def unpack(data: bytes, kind: str, source: object) -> dict[str, Any]:
    """Return what `pack` was given. Raise InputError, naming `source`, unless it is a whole file of this kind."""
    try:
        if not _is_whole_and_plain(data):
            raise zipfile.BadZipFile
        content = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True, mmap=False)
    except Exception:  # a broken archive fails in any of a dozen ways
        raise InputError(f"{source} is truncated, damaged or not a {kind}") from None
    if (
        not isinstance(content, dict)
        or not isinstance(content.get("format_version"), int)
        or content.get("kind") != kind
    ):
        raise InputError(f"{source} is not a {kind}")
    check_version(content["format_version"], source)
    return content


def load(path: Path, kind: str) -> dict[str, Any]:
    try:
        return unpack(path.read_bytes(), kind, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
