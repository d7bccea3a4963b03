"""What a page reads: a run's tables, and runs in groups that differ only in their seeds."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from walker.errors import InputError
from walker.reporting.gene_words import gene_label
from walker.reporting.wording import failed_to_walk, has_no_winner, setting_text, shown
from walker.runs.folder import RunFolder, is_run, list_runs, open_run, read_json
from walker.runs.identity import GROUP_KINDS, MEMBERS
from walker.runs.migrations import with_later_options
from walker.runs.models import load_model
from walker.runs.tables import FORMULA_STARTS, read_rows

Row = Mapping[str, str]
Item = TypeVar("Item")

# Settings that do not bear on what is learnt.
INCIDENTAL = {"log_dir", "model_dir", "logger", "gpu_ids", "scheduler", "stall_seconds", "test_episodes"}
# What tells the seeds of one experiment apart in their names: a seed, a date or a number.
NAME_ENDING = re.compile(r"([-_ ]?seed[-_ ]?\d+|-\d{8}-\d{6}(-\d+)?|[-_ ]s?\d+)$")


def rows_of(run: RunFolder, name: str) -> list[dict[str, str]]:
    """Return the rows so far of the CSV file `name` in the run's log folder: none, if there is no such file."""
    return read_rows(run.logs / name)


def result_of(run: RunFolder) -> dict[str, Any]:
    """Return a finished run's result. That of an unfinished run is empty."""
    return run.result() or {}


def number(cell: str | None) -> float:
    """Return the number in a cell, or NaN if it holds none."""
    try:
        return float(cell or "nan")
    except ValueError:
        return math.nan


def column(rows: Sequence[Row], name: str) -> np.ndarray:
    """Return a column as numbers, with NaN for each cell that holds none."""
    return np.array([number(row.get(name)) for row in rows])


def steps_so_far(run: RunFolder) -> int:
    """Return the steps that a run has trained for, whether or not it has finished."""
    result = run.result() or {}
    if "steps" in result:
        return int(result["steps"])
    if run.kind in GROUP_KINDS:
        return sum(steps_so_far(entry.run) for entry in entries_of([run]))
    if run.kind == "evolve" and not run.settings().get("shared_policy"):
        return int(np.nansum(column(rows_of(run, "candidates.csv"), "steps")))
    islands = [RunFolder(logs, run.models / "islands" / logs.name, "train") for logs in run.logs.glob("islands/*")]
    return sum(map(_steps_of_training, islands or [run]))


def _steps_of_training(run: RunFolder) -> int:
    steps = [0, *column(rows_of(run, "metrics.csv"), "steps")]
    with suppress(InputError):  # a stop saves a checkpoint, but writes no row
        steps.append(load_model(run.checkpoint).steps)
    return int(np.nanmax(steps))


def evenly_spaced(items: Sequence[Item], most: int) -> list[Item]:
    """Return at most `most` of the items, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)
    return [items[place] for place in places]


class Entry(NamedTuple):
    """One training or evolution on a page of several. `label` names its group, if its sweep or comparison does."""

    name: str
    label: str
    run: RunFolder
    state: str
    settings: dict[str, Any]
    result: dict[str, Any]

    @property
    def failed_to_walk(self) -> bool:
        return failed_to_walk(self.result)

    def chosen_settings(self) -> set[str]:
        """Return the names of the settings that its plan gave. Others are defaults, which may follow from these."""
        path = self.run.logs / "options.json"
        options = read_json(path).get("options") if path.exists() else None
        return set(options or self.settings) - INCIDENTAL - {"seed"}


Groups = Mapping[str, Sequence[Entry]]


def planned(group: RunFolder) -> dict[str, dict[str, str]]:
    """Return the rows of a group's summary.csv by name, without the quote that guards text from spreadsheets."""
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)
    rows = {}
    for row in rows_of(group, "summary.csv"):
        cells = {name: cell[1:] if cell.startswith(guarded) else cell for name, cell in row.items()}
        rows[cells.get("name", "")] = cells
    return rows


def unstarted(runs: Sequence[RunFolder]) -> list[dict[str, str]]:
    """Return the summary's rows for the members of these groups that have no folder yet."""
    return [row for run in runs for name, row in planned(run).items() if not is_run(run.logs / MEMBERS / name)]


def _entry(name: str, run: RunFolder) -> Entry:
    settings = with_later_options(run.settings())
    for option, digest in run.code_digests().items():  # a user's code is known by its content, not by its folder
        settings[option] = f"{Path(str(settings.get(option))).name} ({digest[:6]})"
    result = result_of(run)
    return Entry(name, "", run, "out of time" if has_no_winner(result) else run.state(), settings, result)


def _member_state(own_state: str, summary_state: str | None, group_state: str) -> str:
    """Return a member's state. One that nothing holds may have failed, or be waiting for its turn in a live group."""
    if own_state != "stopped":
        return own_state
    if summary_state == "failed":
        return "failed"
    return "waiting" if group_state == "running" else "stopped"


def _members(group: RunFolder, prefix: str) -> list[Entry]:
    rows = planned(group)
    folders = {folder.name for folder in list_runs(group.logs / MEMBERS)}
    group_state = group.state()
    entries = []
    for name in rows or sorted(folders):  # a plan that has been narrowed leaves its other runs on disk
        if name not in folders:
            continue
        member = open_run(name, group.logs / MEMBERS)
        if (group.models / MEMBERS / name).is_dir():  # as after --model_dir
            member = RunFolder(member.logs, group.models / MEMBERS / name, member.kind)
        entry = _entry(prefix + name, member)
        row = rows.get(name, {})
        label = f"scale_legs {shown(entry.settings['scale_legs'])}" if group.kind == "sweep" else row.get("group")
        state = _member_state(entry.state, row.get("state"), group_state)
        entries.append(entry._replace(label=prefix + label if label else "", state=state))
    return entries


def entries_of(runs: Sequence[RunFolder]) -> list[Entry]:
    """Return the trainings and evolutions, each once. A sweep, a batch or a comparison stands for its members."""
    runs = list({run.logs.resolve(): run for run in runs}.values())
    names = Counter(run.name for run in runs)
    entries = []
    for run in runs:
        name = run.name if names[run.name] == 1 else str(run.logs)  # namesakes are told apart by their paths
        if run.kind in GROUP_KINDS:
            entries += _members(run, f"{name}: " if len(runs) > 1 else "")
        else:
            entries.append(_entry(name, run))
    return list({entry.run.logs.resolve(): entry for entry in entries}.values())


def differing_settings(entries: Sequence[Entry]) -> list[str]:
    """Return the names of the settings, but for the seed, that differ among the kinds of run that have them."""
    names = dict.fromkeys(name for entry in entries for name in entry.settings)
    found = []
    for name in (name for name in names if name not in INCIDENTAL and name != "seed"):
        kinds = {entry.run.kind for entry in entries if name in entry.settings}
        values = [entry.settings.get(name) for entry in entries if entry.run.kind in kinds]
        if any(value != values[0] for value in values):
            found.append(name)
    return found


def settings_in_force(run: RunFolder) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the settings that hold for the whole of a run, and their origins.

    For a sweep, the members' own settings take priority, because some of their defaults depend on their leg scale.
    """
    settings = run.settings()
    origins = run.origins()
    folders = [entry.run for entry in entries_of([run])] if run.kind == "sweep" else []
    members = [folder.settings() for folder in folders]
    members_origins = folders[0].origins() if folders else {}
    have_all_started = not unstarted([run])
    names = dict.fromkeys(name for member in members for name in member)
    for name in (name for name in names if name not in {*INCIDENTAL, "scale_legs", "seed", "workers"}):
        value = members[0].get(name)
        if any(member.get(name) != value for member in members):
            settings.pop(name, None)
        elif have_all_started and value != settings.get(name):
            settings[name] = value
            origins[name] = members_origins[name]
    return settings, origins


def with_genes_spelt_out(entry: Entry) -> Entry:
    """Return the entry with each gene's bounds in place of the setting that the search overrides."""
    settings: dict[str, Any] = {name: value for name, value in entry.settings.items() if name != "genes"}
    for name, gene in entry.settings.get("genes", {}).items():
        span = (
            f"among {shown(gene['choices'])}" if "choices" in gene else f"{shown(gene['low'])} to {shown(gene['high'])}"
        )
        if name in settings:
            settings[name] = f"evolved, {span}"
        else:  # one segment of the legs
            settings[gene_label(name, entry.settings["genes"])] = f"evolved, {span}"
            settings["legs"] = "evolved"
    return entry._replace(settings=settings)


def _label_from_names(group: Sequence[Entry]) -> str:
    """Return the name that a group's runs share, or nothing."""
    if group[0].label or len(group) == 1:
        return group[0].label or group[0].name
    stems = {NAME_ENDING.sub("", entry.name) for entry in group}
    return stems.pop() if len(stems) == 1 else ""


def _labels_from_settings(firsts: Sequence[Entry]) -> list[str]:
    """Return a label for each entry, of as few settings as tell them apart. Those that a plan gave come first."""
    chosen = {name for first in firsts for name in first.chosen_settings()}
    labels: list[tuple[str, ...]] = [()] * len(firsts)
    for name in sorted(differing_settings(firsts), key=lambda name: name not in chosen):
        parts = [f"{name} {shown(setting_text(name, first.settings.get(name)))}" for first in firsts]
        longer = [(*label, part) for label, part in zip(labels, parts, strict=True)]
        if len(set(longer)) > len(set(labels)):
            labels = longer
    return [", ".join(label) for label in labels]


def grouped(entries: Sequence[Entry]) -> Groups:
    """Return the entries by their group's label. Those of one group differ only in their seeds.

    A seed that comes again, as in a copy, starts another group, because it is no new sample.
    """
    varied = differing_settings(entries)
    copies: Counter[tuple[str, object]] = Counter()
    found: dict[tuple[str, int], list[Entry]] = {}
    for entry in entries:
        key = repr([entry.run.kind, entry.label, *map(entry.settings.get, varied)])
        copies[key, entry.settings["seed"]] += 1
        found.setdefault((key, copies[key, entry.settings["seed"]]), []).append(entry)
    groups = list(found.values())
    labels = [_label_from_names(group) for group in groups]
    by_settings = _labels_from_settings([group[0] for group in groups])
    by_first_run = [group[0].name + (" and others" if len(group) > 1 else "") for group in groups]
    for spares in (by_settings, by_first_run):
        uses = Counter(labels)
        labels = [label if label and uses[label] == 1 else spare for label, spare in zip(labels, spares, strict=True)]
    return dict(zip(labels, groups, strict=True))


def taking_turns(groups: Groups) -> list[Entry]:
    """Return the first entry of each group, then the second of each, and so on."""
    return [entry for turn in itertools.zip_longest(*groups.values()) for entry in turn if entry]
