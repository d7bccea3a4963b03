from walker.cli.options import Parser
from walker.cli.summary import close_run_group, interval, rounded
from walker.cli.terminal import Terminal
from walker.config.experiments import CompareConfig

EPILOG = """\
A training option that you give holds for every side; the defaults above do not. All get the largest of their budgets.
Run again, also with more seeds, it skips the trainings that are finished and resumes the rest."""


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("compare", "A B ...", EPILOG)
    parser.add_argument("sides", metavar="A B", nargs="*", help="config files, trainings, evolutions or models")
    parser.add_argument("--resume", metavar="RUN", help="continue a comparison; seeds and workers may be given anew")
    parser.add_settings(CompareConfig, leave_out=["load", "max_seconds", "stop_when_solved"])
    parsed, given = parser.read(arguments)

    from walker.experiments.compare import compare

    result = compare(parsed.sides, given, terminal, parsed.resume)
    rows = [
        [
            row["name"],
            "  ".join(f"{score:.1f}" for score in row["scores"]),
            rounded(row["mean"]),
            interval(row),
            rounded(row["median"]),
            f"{row['falls']} of {row['episodes']} ({row['fall_rate']:.1%})" if row["episodes"] else None,
        ]
        for row in result["groups"]
    ]
    terminal.table(["side", "score of each seed", "mean", "95% interval", "median", "falls"], rows)
    terminal.say(f"Each training had a budget of {result['total_steps']:,} steps.\n{result['verdict']}")
    close_run_group(terminal, result)
