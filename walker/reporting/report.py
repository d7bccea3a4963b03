"""report.html: one page that needs no other file, from whatever a run has written so far."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from walker.errors import InputError, RunError
from walker.reporting.drawings import Networks
from walker.reporting.evolution_page import evolution_story
from walker.reporting.group_page import comparison_story
from walker.reporting.page import Section, Story, render
from walker.reporting.records import GROUP_KINDS, entries_of, grouped
from walker.reporting.training_page import training_story, with_suite
from walker.reporting.wording import score_text
from walker.runs.folder import RunFolder
from walker.runs.outputs import write_output
from walker.support.observer import Observer

PAGE = "report.html"
MOST_MEMBER_PAGES = 64  # each takes about a megabyte and a third of a second
KINDS = {
    "train": "A training",
    "evolve": "An evolution",
    "sweep": "A sweep",
    "batch": "A batch",
    "compare": "A comparison",
}
STATES = {"finished": "finished", "running": "still running", "stopped": "stopped before its end"}


def _unfolded(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A table of tables, such as the genes, takes a line for each."""
    lines: dict[str, Any] = {}
    for name, value in settings.items():
        lines |= {f"{name}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {name: value}
    return lines


def _story_of(run: RunFolder, networks: Networks) -> Story:
    tell = {"train": training_story, "evolve": evolution_story}.get(run.kind)
    story = tell(run, networks) if tell else comparison_story([run], networks)
    settings = Section("Settings", settings=_unfolded(run.settings()), folded=True)
    earlier = None if run.is_finished else score_text(run.last_result() or {})
    resumed = f" The run has been resumed since it finished with a score of {earlier}." if earlier else ""
    return Story(story.conclusion + resumed, [*story.sections, settings])


def _is_current(run: RunFolder) -> bool:
    page, sources = run.logs / PAGE, [*run.logs.glob("*.csv"), *run.logs.glob("*.json")]
    return page.exists() and all(source.stat().st_mtime <= page.stat().st_mtime for source in sources)


def _write_member_pages(group: RunFolder, networks: Networks) -> None:
    """Those that are missing or out of date. Of very many, the best run comes first, and then a seed of each group."""
    best = (group.result() or {}).get("best_run")
    rounds = itertools.zip_longest(*grouped(entries_of([group])).values())
    members = sorted((entry.run for turn in rounds for entry in turn if entry), key=lambda run: run.name != best)
    for member in members[:MOST_MEMBER_PAGES]:
        with suppress(InputError, RunError, OSError):  # such as in someone else's folder; it then has no link
            if not _is_current(member):
                write_report([member], networks=networks)


def _new_page(folder: Path) -> Path:
    dated = f"comparison-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (folder / f"{dated}{f'-{number}' * (number > 1)}.html" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def write_report(
    runs: Sequence[RunFolder], out: Path | None = None, networks: Networks = (), suite: Mapping[str, Any] | None = None
) -> Path:
    """Unless `out` is given, one run's page goes into its log folder, and a comparison into a new file beside that.

    `suite` is the result of `eval --suite` for the run's model.
    """
    networks, first = [network for network in networks if network is not None], runs[0]
    if len(runs) == 1:
        title, subtitle = first.name, f"{KINDS.get(first.kind, first.kind)}, {STATES[first.state()]}."
        story, path = _story_of(first, networks), out or first.logs / PAGE
    else:
        title, subtitle = f"{len(runs)} runs compared", ", ".join(run.name for run in runs) + "."
        story = comparison_story(runs, networks)
        path = out or _new_page(first.logs.parent if first.logs.name == first.name else first.logs.resolve().parent)
    story = with_suite(story, suite) if suite else story
    for group in (run for run in runs if run.kind in GROUP_KINDS):
        _write_member_pages(group, networks)
    write_output(path, render(title, subtitle, story, path.parent).encode(errors="backslashreplace"))
    return path


def closing_report(run: RunFolder, observer: Observer, *networks: Any) -> None:
    """The run's work is done and saved by now, so no fault in drawing it may turn that into a failure.

    `networks` are the values of `--network` that the run itself used.
    """
    try:
        write_report([run], networks=networks)
    except Exception as error:
        observer.note(f"Warning: the report was not written: {error}")


def report_training(result: Mapping[str, Any], observer: Observer, *networks: Any) -> None:
    closing_report(RunFolder(Path(result["logs"]), Path(result["model"]).parent, "train"), observer, *networks)
