"""Decides what a resume does: nothing, only more tests, more search, or the whole search again."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from walker.config.evolution import EvolveConfig
from walker.config.fields import Role
from walker.errors import InputError
from walker.evolution.stages import NOT_WALKING, result_with_winner
from walker.evolution.store import FINAL, SEARCH, read_journal
from walker.evolution.tables import CANDIDATES, GENERATIONS
from walker.runs.earlier import move_to_earlier
from walker.runs.folder import CODE_FILE, RunFolder
from walker.runs.identity import MODELS_FILE, RUN_FILE
from walker.runs.tables import read_rows

START = "start.pt"  # the run's own copy of a loaded model, because the original may change before it is resumed
# Marks in the log folder, which last until the run has finished.
ONLY_SCORES = ".only_scores"  # the last call was only adding tests
FAILED = ".failed"  # a call ended in an error
# What stays in place when a search starts again.
OF_THE_RUN = {
    RUN_FILE, MODELS_FILE, CODE_FILE, START, FAILED, "config.toml", "options.json", "earlier", ".lock", ".scratch",
}  # fmt: skip


BUDGETS, TESTS = EvolveConfig.names_of(Role.BUDGET), EvolveConfig.names_of(Role.TEST)


def asks_only_for_scores(run: RunFolder, given: Collection[str], changed: set[str]) -> bool:
    """Return whether a resume with these options is to keep the run's winner, and only test it further."""
    result = result_with_winner(run)
    if result is None or changed & BUDGETS:
        return False
    if not run.is_finished:
        return (run.logs / ONLY_SCORES).exists()
    return not TESTS.isdisjoint(given) or not result["out_of_time"]


def check_budgets(run: RunFolder, config: EvolveConfig, changed: set[str]) -> None:
    """Raise InputError for a new budget that the run would not use."""
    for name in changed & BUDGETS & config.unread().keys():
        raise InputError(f"{run.name} cannot use {name}, which needs {config.unread()[name]}")
    generations = read_rows(run.logs / GENERATIONS)
    if "generations" in changed and config.generations < len(generations):
        raise InputError(f"{run.name} has already had {len(generations)} generations: give more --generations")
    spent = read_rows(run.logs / "metrics.csv") if config.shared_policy else generations
    steps = int(spent[-1].get("steps", 0)) if spent else 0
    if "total_steps" in changed and (config.total_steps or 0) <= steps:
        raise InputError(f"{run.name} has already had {steps:,} steps: give a larger --total_steps")
    result = result_with_winner(run) if run.is_finished else None
    if result is None or result["out_of_time"]:
        return
    if "final_steps" in changed and config.final_steps < run.settings()["final_steps"]:
        raise InputError(
            f"the winner of {run.name} has already had more final steps than that: give a larger --final_steps"
        )
    ended_by = result["ended_by"]
    # A shared policy's generations lie within its steps, and `check_islands` says whether it can take more.
    if (
        changed & ({"total_steps"} if config.shared_policy else {"generations", "total_steps"})
        and ended_by not in changed
    ):
        if ended_by != NOT_WALKING:
            raise InputError(f"the search of {run.name} would still end by {ended_by}: give a new --{ended_by} too")
        if not config.shared_policy:
            raise InputError(f"nothing in {run.name} walked, so its search cannot go on: start a new run")


def has_failed_tests(result: Mapping[str, Any]) -> bool:
    """Return whether the baseline's training failed, or one of the confirmation's. A resume tries those again."""
    confirmation = result.get("confirmation")
    if confirmation and (confirmation["winner"]["failed"] or confirmation["baseline"]["failed"]):
        return True
    return result.get("baseline_steps") == 0 and result["ended_by"] != NOT_WALKING


def edited_options(run: RunFolder, config: EvolveConfig) -> list[str]:
    """Return the options whose code has been edited since the run used it.

    The strategy is left out, because it does not affect any fitness that was measured.
    """
    return [option for option in run.edited_code(config.plain()) if option != "strategy"]


def anything_failed(run: RunFolder) -> bool:
    """Return whether a candidate, a later job or the run itself has failed."""
    tables = (run.logs / CANDIDATES, *run.logs.glob(f"islands/*/{CANDIDATES}"))
    if (run.logs / FAILED).exists() or any(row.get("status") == "failed" for path in tables for row in read_rows(path)):
        return True
    journals = (read_journal(run.models / place.journal) for place in (SEARCH, FINAL))
    return any(entry.outcome.fitness is None for journal in journals for entry in journal.values())


def reason_to_start_again(run: RunFolder, config: EvolveConfig, keeps_winner: bool) -> str | None:
    """Return why the search must start from its beginning, or None if it can go on.

    Fitnesses from before and after an edit of the user's code cannot be ranked together. If something had failed, the
    edit is taken to be the fix, and the search starts again. Otherwise the edit may be an accident, so this raises
    InputError.
    """
    edited = " and ".join(edited_options(run, config))
    rows = read_rows(run.logs / CANDIDATES)
    if not edited:
        is_over = len(rows) >= config.generations * config.population
        all_failed = is_over and all(row.get("status") == "failed" for row in rows)
        return "Every candidate had failed" if all_failed else None
    has_failed = anything_failed(run)
    if not (has_failed or rows or run.checkpoint.exists() or (run.models / "islands").exists()):
        return None  # nothing has been measured yet
    if has_failed and not keeps_winner:
        return f"The code of {edited} has been edited"
    otherwise = "resume without adding tests, which searches again" if has_failed else "start a new run"
    raise InputError(
        f"cannot resume {run.name}: the code of {edited} has been edited, and results from before and after "
        f"cannot be mixed. Nothing was changed. Put the code back, or {otherwise}"
    )


def set_aside(run: RunFolder) -> Path:
    """Move all of the run's work to a new folder under earlier/, and return that."""
    (run.logs / FAILED).touch()  # so that a resume finishes the move if this process is killed
    return move_to_earlier(run, staying=OF_THE_RUN)
