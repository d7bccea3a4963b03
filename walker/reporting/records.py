"""A run's CSV files, read for drawing."""

import csv
import math
from collections.abc import Mapping, Sequence

import numpy as np

from walker.errors import InputError
from walker.runs.folder import RunFolder
from walker.runs.tables import read_rows

Row = Mapping[str, str]


def rows_of(run: RunFolder, name: str) -> list[dict[str, str]]:
    path = run.logs / name
    try:
        return read_rows(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not CSV in UTF-8") from None


def number(cell: str | None) -> float:
    """NaN for a cell that is empty or holds no number."""
    try:
        return float(cell or "nan")
    except ValueError:
        return math.nan


def column(rows: Sequence[Row], name: str) -> np.ndarray:
    return np.array([number(row.get(name)) for row in rows])
