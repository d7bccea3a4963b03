"""Log files through loguru, each with one writer."""

import importlib.util
from functools import cache
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import loguru

from walker.support.files import cut_back

LINE = "{time:YYYY-MM-DD HH:mm:ss.SSS} | {level} | {message}"


def _to_its_file(line: Any) -> None:
    file = line.record["extra"]["file"]
    file.write(line)
    file.flush()


@cache
def _private_logger() -> Any:
    """Return a second logger, which neither sees nor changes how the caller has set up loguru.

    It comes from a fresh copy of the module. The documented way, a deep copy, fails once the caller's has a sink.
    """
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
