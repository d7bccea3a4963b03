"""CSV files that grow a row at a time. They can be read while they do, and after a spreadsheet has saved them."""

import csv
import io
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from walker.errors import InputError
from walker.runs.migrations import table_at_size
from walker.support.files import (
    append_bytes,
    cut_back,
    grown_bytes,
    grown_size,
    pending_file,
    sync_to_disk,
    write_atomically,
)

FORMULA_STARTS = ("=", "+", "-", "@")
TEXT_COLUMNS = ("name", "group", "error")  # in which 1,5 is not a number
OWN_HEADER = re.compile(rb'\w[^\r;\t"]*\n')
NUMBERS = re.compile(r"[-+\d.,eE ]+")  # one, or a list joined by spaces
FIRST_CELL = re.compile(rb"^[^,\n]*", re.MULTILINE)

# How far a file had grown at a checkpoint. A log's is its size. A table's is its count of lines and a checksum of its
# first column, which a spreadsheet leaves as they are.
Mark = int | Sequence[int]


def with_settings(row: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the row with the settings added.

    If the row already has a column with a setting's name, such as `fitness`, the setting's name gets `_setting` added.
    """
    return dict(row) | {f"{name}_setting" if name in row else name: value for name, value in settings.items()}


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return " ".join(str(_cell(item)) for item in value)
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it
    return value


def _as_csv(lines: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(lines)
    return text.getvalue()


def format_rows(columns: Sequence[str], rows: Iterable[Mapping[str, Any]], header: bool = True) -> str:
    lines = [[_cell(row.get(column)) for column in columns] for row in rows]
    return _as_csv([columns, *lines] if header else lines)


def _split(data: bytes, path: Path) -> list[list[str]]:
    """Return the cells of each line that is not blank."""
    try:
        text = re.sub(r"\Asep=.\r?\n", "", data.decode("utf-8-sig"))
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        lines = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        return [line for line in lines if any(line)]
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not CSV in UTF-8") from None


def _use_decimal_points(lines: list[list[str]], path: Path) -> None:
    """Turn decimal commas into points, unless they could be separators of thousands."""
    columns = [column for column, name in enumerate(lines[0]) if name not in TEXT_COLUMNS]
    with_commas = [(line, column) for line in lines[1:] for column in columns if "," in line[column]]
    with_commas = [(line, column) for line, column in with_commas if NUMBERS.fullmatch(line[column])]
    if not with_commas:
        return
    has_points = any(re.fullmatch(r"-?\d+\.[\d.,]+", line[column]) for line in lines[1:] for column in columns)
    for line, column in with_commas:
        if has_points or re.search(r",\d+[,.]", line[column]):
            raise InputError(f"{path} has {line[column]} under {lines[0][column]}: save it with no thousands separator")
        line[column] = line[column].replace(",", ".")


def _read_lines(path: Path) -> list[list[str]]:
    """Return the header and the whole rows so far, all equally long."""
    data, waiting = (part.read_bytes() if part.exists() else b"" for part in (path, pending_file(path)))
    whole, newline, last = data.rpartition(b"\n")
    header = whole.partition(b"\n")[0] + newline
    if OWN_HEADER.fullmatch(header) and last.count(b",") < header.count(b","):  # its last row is still being written
        data = whole
    lines = _split(data, path) + _split(waiting[: waiting.rfind(b"\n") + 1], path)
    if not lines:
        return []
    width = (*lines[0], "").index("")
    if any(any(line[width:]) for line in lines) or "\0" in lines[0][0]:
        raise InputError(f"{path} has a column with no name: its first line must name them all, in UTF-8")
    lines = [line[:width] + [""] * (width - len(line)) for line in lines]
    _use_decimal_points(lines, path)
    return lines


def read_rows(path: Path) -> list[dict[str, str]]:
    """Return the whole rows so far: none if there is no file yet. Raise InputError if it cannot be read in full."""
    try:
        lines = _read_lines(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]


def _number_or_text(cell: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(cell) if cell else None
    return cell


def typed_rows(path: Path) -> list[dict[str, Any]]:
    """Return the rows with numbers for numbers, tuples for the columns of lists, and None for an empty cell."""
    return [
        {
            name: tuple(map(_number_or_text, cell.split())) if name in ("parents", "legs") else _number_or_text(cell)
            for name, cell in row.items()
        }
        for row in read_rows(path)
    ]


def _own_header(path: Path) -> list[str] | None:
    """Return the table's columns if it is laid out as walker writes it, so that rows can simply be added."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        header = file.readline()
        if OWN_HEADER.fullmatch(header):
            file.seek(-1, io.SEEK_END)
            return _split(header, path)[0] if file.read() == b"\n" and not header.endswith(b",\n") else None
    return None


def _as_written(path: Path) -> bytes:
    """Return a table's content, as it was before any spreadsheet saved it."""
    return _as_csv(_read_lines(path)).encode()


def _replace_content(path: Path, content: bytes) -> None:
    if grown_bytes(path).startswith(content):
        cut_back(path, len(content))
    else:
        write_atomically(path, content)
        pending_file(path).unlink(missing_ok=True)


def append_rows(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Add rows. A file that has a header keeps to it, whatever columns it was started with."""
    header = _own_header(path)
    if header is None and (lines := _read_lines(path)):
        header = lines[0]
        with suppress(PermissionError):  # the spreadsheet still has it open, so the new rows will wait
            _replace_content(path, _as_csv(lines).encode())
    append_bytes(path, format_rows(header or columns, rows, header=header is None).encode())


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Path:
    """Write a whole table, and return where it went: beside the file, while another program has that locked."""
    text = format_rows(columns, rows)
    spare = path.with_suffix(".new.csv")
    try:
        write_atomically(path, text)
    except PermissionError:
        write_atomically(spare, text)
        return spare
    spare.unlink(missing_ok=True)
    return path


def _mark(table: bytes) -> list[int]:
    return [table.count(b"\n"), zlib.crc32(b" ".join(FIRST_CELL.findall(table)))]


def mark_of(path: Path) -> Mark:
    """Return how far a log or a table has grown, for a checkpoint."""
    return _mark(_as_written(path)) if path.suffix == ".csv" else grown_size(path)


def synced_marks(folder: Path, names: Iterable[str]) -> dict[str, Mark]:
    """Return each file's mark, for a checkpoint. The files are on the disk up to there, so it can rely on them."""
    marks = {name: mark_of(folder / name) for name in names}
    sync_to_disk(*(folder / name for name in marks), *(pending_file(folder / name) for name in marks), folder)
    return marks


def content_at(path: Path, mark: Mark) -> bytes:
    """Return what a table held at this mark. Raise InputError if it no longer holds that."""
    content = _as_written(path)
    if isinstance(mark, int):
        return table_at_size(path, content, mark)
    held, needed = content.count(b"\n"), mark[0]
    if held < needed:
        cause = f"is cut short, to {held:,} of {needed:,} lines" if path.exists() else "is missing"
        raise InputError(f"{path} {cause}")
    kept = b"".join(line + b"\n" for line in content.split(b"\n")[:needed])
    if _mark(kept) != list(mark):
        raise InputError(f"{path} has been edited since the checkpoint")
    return kept


def go_back_to(path: Path, mark: Mark) -> None:
    """Cut the file back to this mark. What was added after it is about to be written again."""
    if path.suffix == ".csv" and mark:
        _replace_content(path, content_at(path, mark))
    else:
        assert isinstance(mark, int)
        cut_back(path, mark)
