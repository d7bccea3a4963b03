"""CSV files that grow a row at a time, and can be read while they do."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@")


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it
    return value


def format_rows(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], header: bool = True) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def append_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(format_rows(columns, rows, header=file.tell() == 0))


def read_rows(path: Path) -> list[dict[str, str]]:
    """The whole rows so far: none if there is no file yet."""
    data = path.read_bytes() if path.exists() else b""
    return list(csv.DictReader(io.StringIO(data[: data.rfind(b"\n") + 1].decode("utf-8-sig"))))
