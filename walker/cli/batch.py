from walker.cli.options import Parser
from walker.cli.summary import close_run_group, rounded
from walker.cli.terminal import Terminal
from walker.config.experiments import BatchConfig

EPILOG = "Run again, it skips the runs that are finished and resumes the rest. See examples/batch-plan.toml."


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("batch", "PLAN.toml", EPILOG)
    parser.add_argument("plan", metavar="PLAN.toml", nargs="?", help="a [[run]] table for each run or grid of runs")
    parser.add_argument("--resume", metavar="RUN", help="continue a batch, by the plan that it saved")
    parser.add_settings(BatchConfig)
    parsed, given = parser.read(arguments)

    from walker.experiments.batch import batch

    result = batch(parsed.plan, given, terminal, parsed.resume)
    rows = [
        [row["name"], row["kind"], row["state"], rounded(row["score"]), row["steps"], rounded(row["seconds"])]
        for row in result["runs"]
    ]
    terminal.table(["run", "kind", "state", "score", "steps", "seconds"], rows)
    close_run_group(terminal, result)
