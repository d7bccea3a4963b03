"""Log files through loguru, each with one writer."""

from pathlib import Path
from types import TracebackType
from typing import Any, Self

from loguru._logger import Core, Logger

from walker.support.files import cut_back

LINE = "{time:YYYY-MM-DD HH:mm:ss.SSS} | {level} | {message}"


class Log:
    """It has a logger of its own, so it neither sees nor changes how the caller has set up loguru."""

    def __init__(self, path: Path) -> None:
        cut_back(path)
        self._file = path.open("a", encoding="utf-8")
        # loguru's public way to another logger is a deep copy, which fails once the caller's has a sink.
        self._logger: Any = Logger(Core(), None, 0, False, False, False, False, True, [], {})  # type: ignore[no-untyped-call]
        self._logger.add(self._file, level="INFO", format=LINE, colorize=False, catch=False)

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
        self._logger.remove()
        self._file.close()
