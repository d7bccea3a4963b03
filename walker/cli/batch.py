"""The command `batch`, and the closing lines that it shares with `sweep` and `compare`."""

from collections.abc import Mapping
from typing import Any

from walker.cli.options import Parser
from walker.cli.summary import rounded, say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.experiments import BatchConfig
from walker.errors import RunError

EPILOG = "Run again, it skips the runs that are finished and resumes the rest. See examples/batch-plan.toml."
SEED_COLUMNS = ("score of each seed", "did not walk", "mean", "95% interval")


def seed_cells(row: Mapping[str, Any]) -> list[str | None]:
    """Return the cells under SEED_COLUMNS, for a side of a comparison or a scale of a sweep."""
    return [
        "  ".join(f"{score:.1f}" for score in row["scores"]),
        None if row["walks"] is None else f"{sum(row['not_walking'])} of {len(row['scores'])}",
        rounded(row["mean"]),
        None if row["low"] is None else f"{row['low']:.1f} to {row['high']:.1f}",
    ]


def say_worlds(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Say on what ground and physics the members were scored."""
    sides: dict[str, dict[str, None]] = {}
    for row in result["runs"]:
        sides.setdefault(row["world"], {})[row.get("group", "")] = None
    for world, labels in sides.items():
        whose = f" of {', '.join(labels)}" if len(sides) > 1 else ""
        terminal.say(f"The scores{whose} are on {world}.")


def _say_best(terminal: Terminal, result: Mapping[str, Any]) -> None:
    if result["best_run"] is not None:
        terminal.say(f"Best run: {result['best_run']}\nIt was chosen by its fitness. {score_line(result)}")
        if others := result["best_runs"][1:]:
            terminal.say(f"Runs with another kind of fitness are ranked apart. Best: {', '.join(others)}")
    elif result["best_runs"]:
        terminal.say(
            f"Runs in different worlds are ranked apart. The fittest of each: {', '.join(result['best_runs'])}"
        )
        terminal.say(f"The model below is that of {result['model_run']}.")
    else:
        terminal.say(f"No run walked. The model below is that of {result['model_run']}. {score_line(result)}")


def close_run_group(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Print a group's last lines, and raise RunError if any of its runs has failed."""
    for note in result["notes"]:
        terminal.say(note)
    if result["model_run"] is not None:
        _say_best(terminal, result)
        say_where(terminal, result)
    if failed := result["failed"]:
        raise RunError(
            f"{len(failed)} of {len(result['runs'])} runs failed; the causes are in {result['logs']}/summary.csv. "
            "The same command tries them again."
        )


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("batch", "PLAN.toml", EPILOG)
    parser.add_argument("plan", metavar="PLAN.toml", nargs="?", help="a [[run]] table for each run or grid of runs")
    parser.add_argument("--resume", metavar="RUN", help="continue a batch, by the plan that it saved")
    parser.add_settings(BatchConfig)
    parsed, given = parser.read(arguments)

    from walker.experiments.batch import batch

    result = batch(parsed.plan, given, terminal, parsed.resume)
    walks = {True: "yes", False: "no", None: None}
    rows = [
        [
            *(row[name] for name in ("name", "kind", "state")),
            rounded(row["score"]),
            walks[row["walks"]],
            row["steps"],
            rounded(row["seconds"]),
            row["world"],
        ]
        for row in result["runs"]
    ]
    terminal.table(["run", "kind", "state", "score", "walks", "steps", "seconds", "world"], rows)
    close_run_group(terminal, result)
