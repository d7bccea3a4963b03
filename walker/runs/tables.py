"""CSV files that grow a row at a time, and can be read while they do."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.support.files import append_bytes, grown_bytes, grown_size, write_atomically

FORMULA_STARTS = ("=", "+", "-", "@")


def with_settings(row: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A setting whose name is taken by a figure, as `fitness` is, ends in `_setting`."""
    return dict(row) | {f"{name}_setting" if name in row else name: value for name, value in settings.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return " ".join(str(_cell(item)) for item in value)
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
    """A file that has a header keeps to it, for the run may have been started by a release with other columns."""
    is_new = grown_size(path) == 0
    if not is_new:
        with path.open(encoding="utf-8-sig", newline="") as file:
            columns = next(csv.reader(file), columns)
    append_bytes(path, format_rows(columns, rows, header=is_new).encode())


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Path:
    """Returns where it went: beside the file, for as long as another program has that locked."""
    text, spare = format_rows(columns, rows), path.with_suffix(".new.csv")
    try:
        write_atomically(path, text)
    except PermissionError:
        write_atomically(spare, text)
        return spare
    spare.unlink(missing_ok=True)
    return path


def read_rows(path: Path) -> list[dict[str, str]]:
    """The whole rows so far: none if there is no file yet."""
    data = grown_bytes(path)
    return list(csv.DictReader(io.StringIO(data[: data.rfind(b"\n") + 1].decode("utf-8-sig"))))
