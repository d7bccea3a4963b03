"""Log files: each has one writer, through loguru, and any number of readers while it grows."""

import heapq
import importlib.util
import os
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Any, NamedTuple, Self

from walker.errors import InputError
from walker.runs.folder import RunFolder
from walker.support.files import cut_back

LINE = "{time:YYYY-MM-DD HH:mm:ss.SSS} | {level} | {message}"
SEPARATOR = " | "  # after a line's time
SECONDS_BETWEEN_LOOKS = 0.25
EVERY_LOG = ("*.log", "runs/*/*.log")  # a run's own, and those of a sweep's or a batch's members


def _to_its_file(line: Any) -> None:
    file = line.record["extra"]["file"]
    file.write(line)
    file.flush()


@cache
def _private_logger() -> Any:
    """Return a second loguru logger, which is independent of how the caller has set up loguru.

    It comes from a fresh copy of the module. The documented way is a deep copy, but that fails once the caller's logger
    has a sink.
    """
    import loguru

    spec: Any = loguru.__spec__
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    logger = module.logger
    logger.remove()
    logger.add(_to_its_file, level="INFO", format=LINE, colorize=False, serialize=False, enqueue=False, catch=False)
    return logger


class Log:
    """A log file, opened for appending. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        cut_back(path)
        self._file = path.open("a", encoding="utf-8")
        self._logger = _private_logger().bind(file=self._file)

    def info(self, message: str) -> None:
        self._write("INFO", message)

    def warning(self, message: str) -> None:
        self._write("WARNING", message)

    def _write(self, severity: str, message: str) -> None:
        for line in message.splitlines():
            self._logger.log(severity, "{}", line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._file.close()


class Line(NamedTuple):
    """One line of a log. `source` is its file, less its suffix: rank_0, tester, NAME/rank_0."""

    time: str
    source: str
    text: str

    def __str__(self) -> str:
        return SEPARATOR.join(self)


class LogReader:
    """Reads the files of a folder that match these patterns, each line once."""

    def __init__(self, folder: Path, patterns: tuple[str, ...]) -> None:
        self._folder = folder
        self._patterns = patterns
        self._read: dict[Path, int] = {}

    def files(self) -> list[Path]:
        return sorted(path for pattern in self._patterns for path in self._folder.glob(pattern))

    def _new_in(self, path: Path) -> list[Line]:
        """Return the file's new whole lines. The rest of the last one is still on its way."""
        try:
            with path.open("rb") as file:
                # A resumed run cuts its logs back to its checkpoint.
                start = file.seek(min(self._read.get(path, 0), file.seek(0, os.SEEK_END)))
                data = file.read()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        data = data[: data.rfind(b"\n") + 1]
        self._read[path] = start + len(data)
        source = path.relative_to(self._folder).with_suffix("").as_posix().removeprefix("runs/")
        parts = (line.partition(SEPARATOR) for line in data.decode("utf-8-sig", "replace").splitlines())
        return [Line(when, source, text) for when, _, text in parts]

    def new_lines(self) -> list[Line]:
        """Return the lines since the last call, merged by time. A file keeps its order, even if the clock went back."""
        return list(heapq.merge(*map(self._new_in, self.files()), key=lambda line: line.time))


def _choose(run: RunFolder, rank: int | None, candidate: int | None) -> tuple[tuple[str, ...], str]:
    """Return the patterns of the files to read, and what to say if there are none."""
    if candidate is not None:
        if run.kind != "evolve":
            raise InputError(f"--candidate is for an evolution, and {run.name} was made by {run.kind}")
        return (f"candidates/{candidate}.log",), f"log of candidate {candidate}"
    if rank is not None:
        return (f"rank_{rank}.log", f"runs/*/rank_{rank}.log"), f"log of rank {rank}"
    return EVERY_LOG, "log"


def read_logs(run: RunFolder, rank: int | None, candidate: int | None, follow: bool) -> Iterator[list[Line]]:
    """Yield all the lines so far; then, with `follow`, each batch of new ones until no process holds the run."""
    patterns, wanted = _choose(run, rank, candidate)
    reader = LogReader(run.logs, patterns)
    while True:
        going = follow and run.state() == "running"  # asked first, so that the last lines are not missed
        yield reader.new_lines()
        if not going:
            break
        time.sleep(SECONDS_BETWEEN_LOOKS)
    if not reader.files():
        present = ", ".join(path.name for path in LogReader(run.logs, EVERY_LOG[:1]).files()[:8])
        raise InputError(f"the run {run.name} has no {wanted}" + (f"; it has {present}" if present else ""))


def merged_logs(run: RunFolder) -> str:
    """Return the lines of all the run's logs, in order of time."""
    lines = [line for path in sorted(run.logs.glob("*.log")) for line in path.read_text("utf-8").splitlines(True)]
    return "".join(sorted(lines, key=lambda line: line.partition(SEPARATOR)[0]))
