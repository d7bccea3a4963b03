"""What a page reads: a run's tables, and runs in groups that differ only in their seeds."""

import csv
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from walker.config.training import TrainConfig
from walker.errors import InputError
from walker.reporting.wording import shown
from walker.runs.folder import RunFolder, list_runs, open_run
from walker.runs.tables import FORMULA_STARTS, read_rows

Row = Mapping[str, str]
GROUP_KINDS = ("sweep", "batch", "compare")
# None of these bears on what is learnt.
INCIDENTAL = {"log_dir", "model_dir", "logger", "gpu_ids", "scheduler", "stall_seconds", "test_episodes"}
NAME_ENDING = re.compile(r"([-_ ]?seed[-_ ]?\d+|-\d{8}-\d{6}(-\d+)?|[-_ ]s?\d+)$")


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


class Entry(NamedTuple):
    """A training or an evolution. `label` is its group's, if its sweep or its comparison gives it one."""

    name: str
    label: str
    run: RunFolder
    state: str
    settings: dict[str, Any]
    result: dict[str, Any]


Groups = Mapping[str, Sequence[Entry]]


def planned(run: RunFolder) -> dict[str, dict[str, str]]:
    """The rows of a group's summary, by name, less the quote that guards text from spreadsheets."""
    quoted = tuple(f"'{start}" for start in FORMULA_STARTS)
    rows = [
        {name: cell[cell.startswith(quoted) :] for name, cell in row.items() if isinstance(cell, str)}
        for row in rows_of(run, "summary.csv")
    ]
    return {row.get("name", ""): row for row in rows}


def _entry(name: str, label: str, run: RunFolder, state: str) -> Entry:
    """A run of an earlier release does not name later settings, which it had at their defaults."""
    defaults = {key: field.default for key, field in TrainConfig.model_fields.items() if field.default is not None}
    settings = {key: list(value) if isinstance(value, tuple) else value for key, value in defaults.items()}
    return Entry(name, label, run, state, settings | run.settings(), run.result() or {})


def _members(run: RunFolder, prefix: str) -> list[Entry]:
    rows, folders, entries = planned(run), {folder.name for folder in list_runs(run.logs / "runs")}, []
    # A plan that has been narrowed leaves its other runs on disk.
    for name in (name for name in rows or sorted(folders) if name in folders):
        member, row = open_run(name, run.logs / "runs"), rows.get(name, {})
        if (run.models / "runs" / name).is_dir():  # as after --model_dir
            member = RunFolder(member.logs, run.models / "runs" / name, member.kind)
        if (state := member.state()) == "stopped":
            state = row.get("state") or state  # failed, or waiting for its turn
        entry = _entry(prefix + name, "", member, state)
        label = f"scale_legs {shown(entry.settings['scale_legs'])}" if run.kind == "sweep" else row.get("group")
        entries.append(entry._replace(label=prefix + label if label else ""))
    return entries


def entries_of(runs: Sequence[RunFolder]) -> list[Entry]:
    """A sweep, a batch or a comparison stands for its members. A run that is named twice counts once."""
    runs, entries = list({run.logs.resolve(): run for run in runs}.values()), []
    for run in runs:
        # Runs of one name, from different folders, are told apart by their paths.
        name = run.name if [other.name for other in runs].count(run.name) == 1 else str(run.logs)
        if run.kind in GROUP_KINDS:
            entries += _members(run, f"{name}: " if len(runs) > 1 else "")
        else:
            entries.append(_entry(name, "", run, run.state()))
    return list({entry.run.logs.resolve(): entry for entry in entries}.values())


def differing_settings(entries: Sequence[Entry]) -> list[str]:
    """A setting that only some kinds of run have is compared among those."""
    found = []
    for name in dict.fromkeys(name for entry in entries for name in entry.settings if name not in INCIDENTAL):
        kinds = {entry.run.kind for entry in entries if name in entry.settings}
        held = [entry.settings.get(name) for entry in entries if entry.run.kind in kinds]
        if any(value != held[0] for value in held):
            found.append(name)
    return found


def _by_name(group: Sequence[Entry]) -> str:
    if group[0].label or len(group) == 1:
        return group[0].label or group[0].name
    stems = {NAME_ENDING.sub("", entry.name) for entry in group}
    return stems.pop() if len(stems) == 1 else ""


def _by_settings(firsts: Sequence[Entry]) -> list[str]:
    """As few settings as tell the groups apart, taken in their usual order."""
    labels = [""] * len(firsts)
    for name in (name for name in differing_settings(firsts) if name != "seed"):
        more = [
            f"{label}, {name} {shown(first.settings.get(name))}" for label, first in zip(labels, firsts, strict=True)
        ]
        labels = more if len(set(more)) > len(set(labels)) else labels
    return [label[2:] for label in labels]


def grouped(entries: Sequence[Entry]) -> Groups:
    """A seed that comes again, as in a copy, starts another group: it is no new sample."""
    varied = [name for name in differing_settings(entries) if name != "seed"]
    seen: Counter[tuple[str, object]] = Counter()
    found: dict[tuple[str, int], list[Entry]] = {}
    for entry in entries:
        key = repr([entry.run.kind, entry.label, *map(entry.settings.get, varied)])
        seen[key, entry.settings["seed"]] += 1
        found.setdefault((key, seen[key, entry.settings["seed"]]), []).append(entry)
    groups = list(found.values())
    names, settings = list(map(_by_name, groups)), _by_settings([group[0] for group in groups])
    labels = [name if name and names.count(name) == 1 else other for name, other in zip(names, settings, strict=True)]
    return {
        label if label and labels.count(label) == 1 else group[0].name + " and others" * (len(group) > 1): group
        for label, group in zip(labels, groups, strict=True)
    }
