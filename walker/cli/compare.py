"""The command `compare`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.batch import SEED_COLUMNS, close_run_group, say_worlds, seed_cells
from walker.cli.options import Parser
from walker.cli.summary import rounded
from walker.cli.terminal import Terminal
from walker.config.experiments import CompareConfig

EPILOG = """\
A training option that you give holds for every side; the defaults above do not. All get the largest of their budgets.
Run again, also with more seeds, it skips the trainings that are finished and resumes the rest."""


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
    terminal.table(["side", *SEED_COLUMNS, "median", "falls"], rows)
    say_worlds(terminal, result)


def _cross_cell(cell: Mapping[str, Any]) -> str:
    if cell["verdict"] == "no score":
        return "no score"
    if cell["verdict"] == "did not walk":
        return f"{sum(cell['not_walking'])} of {cell['trainings']} did not walk"
    margin = "" if cell["high"] is None else f" ± {cell['high'] - cell['mean']:.1f}"
    return f"{cell['mean']:.1f}{margin}"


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


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("compare", "A B ... | BATCH --cross", EPILOG)
    parser.add_argument("sides", metavar="A B", nargs="*", help="config files, trainings, evolutions or models")
    parser.add_argument("--resume", metavar="RUN", help="continue a comparison; seeds and workers may be given anew")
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
