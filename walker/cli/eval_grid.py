"""The table and the two files of `eval --grid`."""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.agent.opening import networks_for
from walker.cli.eval_tables import NOT_WALKING_NOTE, say_conditions, say_grid, starred
from walker.cli.terminal import Terminal
from walker.config.settings import roots_in
from walker.evaluation.grid import Grid
from walker.evaluation.wording import condition_words, mastery_words
from walker.reporting.plots import write_heat_map
from walker.runs.outputs import checked_output, write_output
from walker.runs.tables import format_rows
from walker.support.files import expanded
from walker.tasks.sets import task_label

PICTURES = (".png", ".svg", ".pdf")


def _files(out: str, models: Sequence[str]) -> list[Path]:
    """Return the paths of the CSV file and the picture.

    A file that `out` does not name in full, with its suffix, gets a name that is not yet in use.
    """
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
    return [checked_output("--out", str(file), models) for file in files]


def _say_one(terminal: Terminal, result: Mapping[str, Any]) -> None:
    rows, axes = result["grid"], result["axes"]
    if len(axes) == 2:
        say_grid(terminal, axes, rows, [starred(row, "return") for row in rows])
    else:
        [name] = axes
        lines = [
            [f"{row[name]:g}", starred(row, "return"), f"{row['mastered']:.0%}", f"{row['fall_rate']:.0%}"]
            for row in rows
        ]
        terminal.table([name, "return", "mastered", "falls"], lines)
    terminal.say(mastery_words(result))


def _say_several(terminal: Terminal, results: Sequence[Mapping[str, Any]]) -> None:
    axes = results[0]["axes"]
    lines = [
        [*(f"{cells[0][name]:g}" for name in axes), *(starred(cell, "return") for cell in cells)]
        for cells in zip(*(result["grid"] for result in results), strict=True)
    ]
    mastered = ["mastered", *[""] * (len(axes) - 1), *(f"{result['mastered']:.0%}" for result in results)]
    terminal.table([*axes, *(result["label"] for result in results)], [*lines, mastered])
    say_conditions(terminal, results)


def _write_files(results: Sequence[Mapping[str, Any]], title: str, table: Path, picture: Path) -> None:
    """Write the CSV file and the heat map. With several models, each is a column, and each task is a row."""
    axes = results[0]["axes"]
    if len(results) == 1:
        rows = results[0]["grid"]
        x, *others = axes
        write_heat_map(rows, x, others[0] if others else None, "return", title, picture)
    else:
        rows = [{"model": result["label"]} | row for result in results for row in result["grid"]]
        labelled = [row | {"task": task_label({name: row[name] for name in axes})} for row in rows]
        write_heat_map(labelled, "model", "task", "return", title, picture)
    write_output(table, format_rows(list(rows[0]), rows).encode())


def run_grid(names: Sequence[str], given: Mapping[str, Any], as_json: bool, terminal: Terminal) -> None:
    """Play each model on the grid, write the two files, and print the result."""
    networks = networks_for(names, given.get("network"), roots_in(given))
    grids = [Grid(name, {**given, "network": network}) for name, network in zip(names, networks, strict=True)]
    table, picture = _files(grids[0].config.out or "grid", [grid.path for grid in grids])
    files = {"csv": str(table), "heat_map": str(picture)}
    results = [grid.run(terminal) for grid in grids]
    title = f"Mean return on the fast simulator, over {results[0]['episodes']} episodes a cell"
    if len(results) == 1:
        title += condition_words(results[0])
    else:
        results = [result | {"label": name} for name, result in zip(names, results, strict=True)]
    _write_files(results, title, table, picture)
    if as_json:
        terminal.say(json.dumps((results[0] if len(results) == 1 else {"models": results}) | files))
        return
    terminal.say(f"{title}:")
    if not all(row["walks"] for result in results for row in result["grid"]):
        terminal.say(NOT_WALKING_NOTE)
    if len(results) == 1:
        _say_one(terminal, results[0])
    else:
        _say_several(terminal, results)
    terminal.say(f"Table:    {table}\nHeat map: {picture}")
