"""All that the program prints: results on stdout; notes, progress and errors on stderr."""

import sys
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, TextIO

from walker.support.observer import Observer, Progress

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_REDRAWS = 5.0, 0.1


def _printable(text: str) -> str:
    """Return the text with escapes for whatever could move the cursor, or could not be encoded."""
    plain = "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)


def _time_left(progress: Progress) -> str:
    return "" if progress.seconds_left is None else f"{timedelta(seconds=round(progress.seconds_left))} left"


class Terminal(Observer):
    """Prints results, notes and progress. Progress is a bar on a terminal, and else a line every few seconds."""

    def __init__(self, results: TextIO) -> None:
        self._results = results
        self._bar: Any = None
        self._task = ""
        self._shown_at = 0.0

    def say(self, text: str = "") -> None:
        """Print a result."""
        self.end_progress()
        self._results.write(_printable(text) + "\n")
        self._results.flush()

    def warn(self, text: str) -> None:
        """Print anything that is not a result."""
        self.end_progress()
        sys.stderr.write(_printable(text) + "\n")
        sys.stderr.flush()

    def note(self, text: str) -> None:
        self.warn(text)

    def clear(self) -> None:
        """Start a new screen; or, off a terminal, a new paragraph."""
        self._results.write("\x1b[H\x1b[2J" if self._results.isatty() else "\n")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        from rich import box
        from rich.console import Console
        from rich.table import Table

        table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*("" if cell is None else _printable(str(cell)) for cell in row))
        self.end_progress()
        # So wide that no cell is ever cut.
        Console(file=self._results, markup=False, emoji=False, highlight=False, width=10_000).print(table)

    def progress(self, progress: Progress) -> None:
        on_terminal = sys.stderr.isatty()
        now = time.monotonic()
        pause = SECONDS_BETWEEN_REDRAWS if on_terminal else SECONDS_BETWEEN_LINES
        if progress.task == self._task and now - self._shown_at < pause:
            return
        if on_terminal:
            self._draw(progress)
        else:
            parts = f"{progress.task} {progress.done:.0%}", progress.detail, _time_left(progress)
            self.warn(", ".join(filter(None, parts)))
        self._task = progress.task
        self._shown_at = now

    def _draw(self, progress: Progress) -> None:
        from rich import progress as bars
        from rich.console import Console

        if self._bar is None:
            task, detail = (bars.TextColumn(f"{{task.fields[{name}]}}", markup=False) for name in ("task", "detail"))
            columns = task, bars.BarColumn(bar_width=None), bars.TaskProgressColumn(), detail
            self._bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
            self._bar.add_task("", total=1, task="", detail="")
            self._bar.start()
        text = _printable(", ".join(filter(None, (progress.detail, _time_left(progress)))))
        self._bar.update(0, completed=progress.done, task=_printable(progress.task), detail=text, refresh=True)

    def end_progress(self) -> None:
        if self._bar is not None:
            bar, self._bar = self._bar, None
            bar.stop()
