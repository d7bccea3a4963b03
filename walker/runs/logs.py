"""Log files through loguru, each with one writer."""

from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from loguru._logger import Core, Logger

from walker.support.files import cut_back

LINE = "{time:YYYY-MM-DD HH:mm:ss.SSS} | {level} | {message}"


def _to_its_file(line: Any) -> None:
    file = line.record["extra"]["file"]
    file.write(line)
    file.flush()


@cache
def _private_logger() -> Any:
    """It neither sees nor changes how the caller has set up loguru.

    The public way to a second logger is a deep copy, which fails once the caller's has a sink.
    """
    logger: Any = Logger(Core(), None, 0, False, False, False, False, True, [], {})  # type: ignore[no-untyped-call]
    logger.add(_to_its_file, level="INFO", format=LINE, colorize=False, serialize=False, enqueue=False, catch=False)
    return logger


class Log:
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
