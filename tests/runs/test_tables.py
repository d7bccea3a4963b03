"""Tables that a spreadsheet has saved."""

import re

import pytest

from walker.errors import InputError
from walker.runs.tables import append_rows, content_at, go_back_to, mark_of, read_rows

COLUMNS = ("steps", "fitness", "legs", "level")
ROWS = [
    {"steps": 1000, "fitness": -12.34567891, "legs": (1.5, 0.75)},
    {"steps": 2000, "fitness": 0.25, "legs": (1.0, 2.0)},
    {"steps": 3000, "fitness": 1e-05, "legs": (1.0, 2.0)},
]
SAME_ROWS = {
    "no last newline": lambda text: text[:-1],
    "Excel": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "quoted, with decimal commas": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text).replace(".", ","),
    "empty rows and columns": lambda text: text.replace("\n", ",,\n") + ",,,,,\n\n",
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "short rows": lambda text: text.replace(",\n", "\n").replace("\n", "\r\n")[:-2],
}
REFUSED = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "a title": lambda text: b"My run,,,\n" + text.encode(),
    "thousands": lambda text: text.replace("1000", '"1,000"').encode(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "metrics.csv"


@pytest.mark.parametrize("resave", SAME_ROWS.values(), ids=SAME_ROWS)
def test_the_same_rows_are_read_resumed_and_added_to(path, resave):
    append_rows(path, COLUMNS, ROWS[:2])
    early, marks = path.read_text(), [mark_of(path), path.stat().st_size]  # as formats 3 and 2 save it
    append_rows(path, COLUMNS, ROWS[2:])
    whole, rows = path.read_text(), read_rows(path)
    for mark in marks:
        path.write_bytes(resave(whole).encode())
        assert read_rows(path) == rows
        go_back_to(path, mark)
        assert path.read_bytes() == early.encode()
    path.write_bytes(resave(early).encode())
    append_rows(path, COLUMNS, ROWS[2:])
    assert read_rows(path) == rows


@pytest.mark.parametrize("resave", REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_read_in_full_is_refused_by_name(path, resave):
    append_rows(path, COLUMNS, ROWS)
    path.write_bytes(resave(path.read_text()))
    with pytest.raises(InputError, match=r"metrics\.csv"):
        read_rows(path)


def test_rounding_blocks_no_resume_but_sorting_or_deleting_does(path):
    append_rows(path, COLUMNS, ROWS)
    mark, (header, *lines) = mark_of(path), path.read_text().splitlines(keepends=True)
    path.write_text(path.read_text().replace("-12.34567891", "-12.35"))
    assert content_at(path, mark) == path.read_bytes()
    for rows, cause in ((lines[::-1], "edited"), (lines[1:], "cut short, to 3 of 4 lines")):
        path.write_text("".join([header, *rows]))
        with pytest.raises(InputError, match=cause):
            content_at(path, mark)


def test_a_name_with_a_comma_stays_text(path):
    append_rows(path, ("name", "score"), [{"name": "1,5", "score": 2.5}])
    assert read_rows(path) == [{"name": "1,5", "score": "2.5"}]
