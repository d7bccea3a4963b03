"""Reads logs, also while they are being written."""

import heapq
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from walker.errors import InputError
from walker.runs.folder import RunFolder, list_runs, open_run

SEPARATOR = " | "  # after a line's time: see logs.LINE
SECONDS_BETWEEN_LOOKS = 0.25
EVERY_LOG = ("*.log", "runs/*/*.log")  # a run's own, and those of a sweep's or a batch's members


class Line(NamedTuple):
    """`source` is the file, less its suffix: rank_0, tester, NAME/rank_0."""

    time: str
    source: str
    text: str

    def __str__(self) -> str:
        return SEPARATOR.join(self)


class LogReader:
    def __init__(self, folder: Path, patterns: tuple[str, ...]) -> None:
        self._folder, self._patterns = folder, patterns
        self._read: dict[Path, int] = {}

    def files(self) -> list[Path]:
        return sorted(path for pattern in self._patterns for path in self._folder.glob(pattern))

    def _new_in(self, path: Path) -> list[Line]:
        """Only whole lines: the rest of the last one is still on its way."""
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
        """Those since the last call, merged by time. Each file's own order stands, even if the clock was set back."""
        return list(heapq.merge(*map(self._new_in, self.files()), key=lambda line: line.time))


def _choose(run: RunFolder, rank: int | None, candidate: int | None) -> tuple[tuple[str, ...], str]:
    """The patterns of the files to read, and what to say if there are none."""
    if candidate is not None:
        if run.kind != "evolve":
            raise InputError(f"--candidate is for an evolution, and {run.name} was made by {run.kind}")
        return (f"candidates/{candidate}.log",), f"log of candidate {candidate}"
    if rank is not None:
        return (f"rank_{rank}.log", f"runs/*/rank_{rank}.log"), f"log of rank {rank}"
    return EVERY_LOG, "log"


def read_logs(run: RunFolder, rank: int | None, candidate: int | None, follow: bool) -> Iterator[list[Line]]:
    """All the lines so far; then, to follow, each batch of new ones until no process holds the run."""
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


class Listing(NamedTuple):
    run: str
    started: str
    kind: str | None = None
    state: str = "damaged"
    score: float | None = None
    steps: int | None = None


def listings(log_dir: str) -> Iterator[Listing]:
    """Oldest first. One damaged run does not hide the others."""
    for folder in list_runs(log_dir):
        started = f"{datetime.fromtimestamp((folder / 'run.json').stat().st_mtime):%Y-%m-%d %H:%M}"
        try:
            run = open_run(folder.name, folder.parent)
            result = run.result() or {}
        except InputError:
            yield Listing(folder.name, started)
        else:
            yield Listing(folder.name, started, run.kind, run.state(), result.get("score"), result.get("steps"))
