"""The table and the two files of `eval --grid`."""

import itertools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.terminal import Terminal
from walker.evaluation.grid import Grid
from walker.evaluation.wording import condition_words
from walker.reporting.plots import write_heat_map
from walker.runs.outputs import checked_output, write_output
from walker.runs.tables import format_rows
from walker.support.files import expanded

PICTURES = (".png", ".svg", ".pdf")


def _files(out: str, model: str) -> list[Path]:
    """Return the paths of the CSV and the picture. One that `out` does not name in full takes an unused name."""
    named = expanded(out)
    named = named / "grid" if os.path.isdir(named) or out.endswith(os.sep) else named
    suffix = named.suffix.lower()
    suffixes = ".csv", suffix if suffix in PICTURES else ".png"
    stem = named.with_suffix("") if suffix in suffixes else named
    for number in itertools.count(1):
        free = stem if number == 1 else f"{stem}-{number}"
        files = [named if each == suffix else Path(f"{free}{each}") for each in suffixes]
        if not any(os.path.lexists(file) for file in files if file != named):
            break
    return [checked_output("--out", str(file), [model]) for file in files]


def _return_of(row: Mapping[str, Any]) -> str:
    return f"{row['return']:.1f}" + ("" if row["walks"] else "*")


def _say_table(terminal: Terminal, result: Mapping[str, Any]) -> None:
    if not all(row["walks"] for row in result["grid"]):
        terminal.say("A * marks a cell where it does not walk: it dives, falls at once or stands still.")
    (down, down_values), *across = result["axes"].items()
    if across:
        [(name, values)] = across
        header = [f"{down} \\ {name}", *(f"{value:g}" for value in values)]
        returns = map(_return_of, result["grid"])
        terminal.table(header, [[f"{at:g}", *itertools.islice(returns, len(values))] for at in down_values])
    else:
        rows = [[f"{row[down]:g}", _return_of(row), f"{row['fall_rate']:.0%}"] for row in result["grid"]]
        terminal.table([down, "return", "falls"], rows)


def run_grid(name: str, given: Mapping[str, Any], as_json: bool, terminal: Terminal) -> None:
    grid = Grid(name, given)
    table, picture = _files(grid.config.out or "grid", grid.path)
    result: dict[str, Any] = grid.run(terminal) | {"csv": str(table), "heat_map": str(picture)}
    rows = result["grid"]
    x, y, *_ = *grid.axes, None
    title = f"Mean return on the fast simulator, over {result['episodes']} episodes a cell{condition_words(result)}"
    write_output(table, format_rows(list(rows[0]), rows).encode())
    write_heat_map(rows, str(x), y, "return", title, picture)
    if as_json:
        terminal.say(json.dumps(result))
        return
    terminal.say(f"{title}:")
    _say_table(terminal, result)
    terminal.say(f"Table:    {table}\nHeat map: {picture}")
