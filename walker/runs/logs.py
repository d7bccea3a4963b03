"""Log files through loguru, each with one writer."""

from pathlib import Path
from types import TracebackType
from typing import Self

from loguru import logger

from walker.support.files import cut_back

LINE = "{time:YYYY-MM-DD HH:mm:ss.SSS} | {extra[severity]} | {message}"


class Log:
    """It writes at TRACE, which loguru's own console handler leaves out, so a caller's stay as set."""

    def __init__(self, path: Path) -> None:
        cut_back(path)
        self._file, owner = path.open("a", encoding="utf-8"), object()
        self._logger = logger.bind(owner=owner)
        self._sink = logger.add(
            self._file,
            level="TRACE",
            format=LINE,
            filter=lambda record: record["extra"].get("owner") is owner,
            colorize=False,
            catch=False,
        )

    def info(self, message: str) -> None:
        self._write("INFO", message)

    def warning(self, message: str) -> None:
        self._write("WARNING", message)

    def _write(self, severity: str, message: str) -> None:
        for line in message.splitlines():
            self._logger.bind(severity=severity).trace("{}", line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        logger.remove(self._sink)
        self._file.close()
