"""The command `sweep`."""

from pathlib import Path

from walker.cli.batch import SEED_COLUMNS, close_run_group, say_worlds, seed_cells
from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.experiments import SweepConfig

EPILOG = "Run again, also with more scales or seeds, it skips the trainings that are finished and resumes the rest."


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("sweep", epilog=EPILOG)
    parser.add_argument("--resume", metavar="RUN", help="continue a sweep; scales, seeds and workers may be given anew")
    parser.add_settings(SweepConfig)
    parsed, given = parser.read(arguments)

    from walker.experiments.sweep import shown_verdict, sweep

    result = sweep(given, terminal, parsed.resume)
    rows = [[f"{row['scale_legs']:g}", *seed_cells(row), shown_verdict(row)] for row in result["scales"]]
    terminal.table(["scale_legs", *SEED_COLUMNS, "verdict"], rows)
    say_worlds(terminal, result)
    terminal.say(f"{result['verdict']}\nPlot:   {Path(result['logs']) / 'sweep.png'}")
    close_run_group(terminal, result)
