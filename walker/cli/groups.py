"""The commands that make a group of runs: `batch`, `sweep` and `compare`, and their closing lines."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from walker.cli.options import Parser
from walker.cli.summary import rounded, say_where, score_line
from walker.cli.terminal import Terminal
from walker.config.experiments import BatchConfig, CompareConfig, SweepConfig
from walker.errors import RunError

BATCH_EPILOG = """\
If you give the same command again, it skips the runs that are finished and resumes the rest.
examples/batch-plan.toml shows how to write a plan."""
SEED_COLUMNS = ("score of each seed", "did not walk", "mean", "95% interval")


def seed_cells(row: Mapping[str, Any]) -> list[str | None]:
    """Return the cells under SEED_COLUMNS, for a side of a comparison or a scale of a sweep."""
    return [
        "  ".join(f"{score:.1f}" for score in row["scores"]),
        None if row["walks"] is None else f"{sum(row['not_walking'])} of {len(row['scores'])}",
        rounded(row["mean"]),
        None if row["low"] is None else f"{row['low']:.1f} to {row['high']:.1f}",
    ]


def _shares_mastered(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[str | None]]:
    """Return the column `mastered` of a table by its title, or nothing if no row has that figure."""
    shares = [None if row.get("mastered") is None else f"{row['mastered']:.0%}" for row in rows]
    return {"mastered": shares} if any(shares) else {}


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


def _say_members(terminal: Terminal, runs: Sequence[Mapping[str, Any]]) -> None:
    """Print a row for each run of a batch. If there are evolutions, their baselines stand beside their scores."""
    columns = {name: [row[name] for row in runs] for name in ("kind", "state")}
    columns["fitness"] = [None if row["fitness"] is None else f"{row['fitness']:.4g}" for row in runs]
    columns["score"] = [rounded(row["score"]) for row in runs]
    columns |= _shares_mastered(runs)
    if any(row["kind"] == "evolve" for row in runs):
        columns["baseline"] = [rounded(row["baseline_score"]) for row in runs]
    columns["walks"] = [{True: "yes", False: "no", None: None}[row["walks"]] for row in runs]
    columns["steps"] = [row["steps"] for row in runs]
    columns["seconds"] = [rounded(row["seconds"]) for row in runs]
    columns["world"] = [row["world"] for row in runs]
    terminal.table(["run", *columns], zip((row["name"] for row in runs), *columns.values(), strict=True))


def _say_searches(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """Print each evolution's verdict, and what those that differ only in their seed say together."""
    from walker.reporting.gene_findings import pooled_table

    verdicts = [row for row in result["runs"] if row["verdict"]]
    for row in verdicts:
        terminal.say(f"\nVerdict on {row['name']}: {row['verdict']}")
        if row["answer"]:
            terminal.say(row["answer"])
    for pooled in result["pooled"]:
        terminal.say(f"\nThese differ only in their seed, so they are pooled: {', '.join(pooled['runs'])}.")
        header, rows = pooled_table(pooled)
        if rows:
            terminal.table(header, rows)
        terminal.say(pooled["verdict"])
    if verdicts:
        terminal.say()


def run_batch(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("batch", "PLAN.toml", BATCH_EPILOG)
    parser.add_argument(
        "plan",
        metavar="PLAN.toml",
        nargs="?",
        help="the plan: a TOML file with a [[run]] table for each run or grid of runs",
    )
    parser.add_argument("--resume", metavar="RUN", help="continue this batch, with its saved copy of the plan")
    parser.add_settings(BatchConfig)
    parsed, given = parser.read(arguments)

    from walker.experiments.batch import batch

    result = batch(parsed.plan, given, terminal, parsed.resume)
    _say_members(terminal, result["runs"])
    _say_searches(terminal, result)
    close_run_group(terminal, result)


SWEEP_EPILOG = """\
If you give the same command again, it skips the trainings that are finished and resumes the rest.
You may add scales or seeds when you do."""


def run_sweep(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("sweep", epilog=SWEEP_EPILOG)
    parser.add_argument(
        "--resume", metavar="RUN", help="continue this sweep; you may change its scales, seeds and workers"
    )
    parser.add_settings(SweepConfig)
    parsed, given = parser.read(arguments)

    from walker.experiments.sweep import shown_verdict, sweep

    result = sweep(given, terminal, parsed.resume)
    rows = [[f"{row['scale_legs']:g}", *seed_cells(row), shown_verdict(row)] for row in result["scales"]]
    terminal.table(["scale_legs", *SEED_COLUMNS, "verdict"], rows)
    say_worlds(terminal, result)
    terminal.say(f"{result['verdict']}\nPlot:   {Path(result['logs']) / 'sweep.png'}")
    close_run_group(terminal, result)


COMPARE_EPILOG = """\
Each side of the comparison is trained from scratch with its own settings, not with the defaults shown above.
A training option that you give applies to every side. All sides train for as many steps as the longest of them.
If you give the same command again, it skips the trainings that are finished and resumes the rest. You may add seeds."""


def _say_sides(terminal: Terminal, result: Mapping[str, Any]) -> None:
    rows = [
        [
            row["name"],
            *seed_cells(row),
            rounded(row["median"]),
            f"{row['falls']} of {row['episodes']} ({row['fall_rate']:.1%})" if row["episodes"] else None,
        ]
        for row in result["groups"]
    ]
    mastered = _shares_mastered(result["groups"])
    lines = [[*row, *shares] for row, *shares in zip(rows, *mastered.values(), strict=True)]
    terminal.table(["side", *SEED_COLUMNS, "median", "falls", *mastered], lines)
    say_worlds(terminal, result)


def _cross_cell(cell: Mapping[str, Any]) -> str:
    if cell["verdict"] in ("no score", "failed"):
        return str(cell["verdict"])
    if cell["verdict"] == "did not walk":
        return f"{sum(cell['not_walking'])} of {cell['trainings']} did not walk"
    margin = "" if cell["high"] is None else f" ± {cell['high'] - cell['mean']:.1f}"
    mastered = "" if cell.get("mastered") is None else f", {cell['mastered']:.0%} mastered"
    return f"{cell['mean']:.1f}{margin}{mastered}"


def _say_cross(terminal: Terminal, result: Mapping[str, Any]) -> None:
    cross = result["cross"]
    rows = {body["name"]: [body["name"]] for body in cross["bodies"]}
    for cell in cross["cells"]:
        rows[cell["body"]].append(_cross_cell(cell))
    terminal.table(["body", *(f"in {world['name']}" for world in cross["worlds"])], rows.values())
    terminal.say("A cell has the mean score over the seeds, ± its 95% interval if there are several.")
    for world in cross["worlds"]:
        terminal.say(f"{world['name']} is {world['course']}.")
    terminal.say(f"Table:  {Path(result['logs']) / 'cross.csv'}\nPlot:   {Path(result['logs']) / 'cross.png'}")


def run_compare(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("compare", "A B ... | BATCH --cross", COMPARE_EPILOG)
    parser.add_argument(
        "sides",
        metavar="A B",
        nargs="*",
        help="the sides to compare: config files, names of trainings or evolutions, or models",
    )
    parser.add_argument(
        "--resume", metavar="RUN", help="continue this comparison; you may change its seeds and workers"
    )
    parser.add_settings(CompareConfig, leave_out=["load", "max_seconds", "stop_when_solved"])
    parsed, given = parser.read(arguments)

    from walker.experiments.compare import compare

    result = compare(parsed.sides, given, terminal, parsed.resume)
    if "cross" in result:
        _say_cross(terminal, result)
    else:
        _say_sides(terminal, result)
    terminal.say(f"Each training had a budget of {result['total_steps']:,} steps.\n{result['verdict']}")
    close_run_group(terminal, result)
