"""report.html: one page that needs no other file, from whatever a run has written so far."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.reporting.comparison_report import comparison_sections
from walker.reporting.evolution_report import evolution_sections
from walker.reporting.page import Section, render
from walker.reporting.training_report import training_sections
from walker.runs.folder import RunFolder
from walker.runs.outputs import write_output
from walker.support.observer import Observer

KINDS = {"train": "A training", "evolve": "An evolution", "sweep": "A sweep", "batch": "A batch"}
STATES = {"finished": "finished", "running": "still running", "stopped": "stopped before its end"}


def _unfolded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A table of tables, such as the genes, takes a line for each."""
    lines: dict[str, Any] = {}
    for name, value in settings.items():
        lines |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    return lines


def _page_of(run: RunFolder) -> str:
    describe = {"train": training_sections, "evolve": evolution_sections}.get(run.kind)
    sections = describe(run) if describe else comparison_sections([run])
    subtitle = f"{KINDS.get(run.kind, run.kind)}, {STATES[run.state()]}."
    return render(run.name, subtitle, [*sections, Section("Settings", settings=_unfolded(run.settings()))])


def write_report(runs: list[RunFolder]) -> Path:
    """Into the first run's log folder. Several runs are compared."""
    if len(runs) == 1:
        page = _page_of(runs[0])
    else:
        page = render(f"{len(runs)} runs compared", ", ".join(run.name for run in runs), comparison_sections(runs))
    path = runs[0].logs / "report.html"
    write_output(path, page.encode(errors="backslashreplace"))
    return path


def closing_report(run: RunFolder, observer: Observer) -> None:
    """The run's work is done and saved by now, so no fault in drawing it may turn that into a failure."""
    try:
        write_report([run])
    except Exception as error:
        observer.note(f"Warning: the report was not written: {error}")


def report_training(result: Mapping[str, Any], observer: Observer) -> None:
    closing_report(RunFolder(Path(result["logs"]), Path(result["model"]).parent, "train"), observer)
