"""`report`: write the page of a run, or one that compares several."""

from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.reporting import ReportConfig
from walker.errors import InputError

EPILOG = "Without --out, one run's page is report.html in its log folder, and a comparison gets a new file beside that."


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("report", "RUN [RUN ...]", EPILOG)
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run's name or its log folder; it need not be over")
    parser.add_settings(ReportConfig)
    parsed, given = parser.read(arguments)
    config = ReportConfig.build(given)
    if config.suite and len(parsed.runs) > 1:
        raise InputError("--suite scores one run's model: give one run")

    from walker.runs.folder import open_run
    from walker.runs.outputs import checked_output

    runs = [open_run(name, config.log_dir, given.get("model_dir")) for name in parsed.runs]
    out = None if config.out is None else checked_output("--out", config.out)
    if config.network is not None:
        config.network.load()

    from walker.evaluation.evaluate import evaluate
    from walker.reporting.report import write_report

    options = {"episodes": config.episodes} | {name: given[name] for name in ("suite", "network") if name in given}
    suite = evaluate(runs[0].best_model, options, terminal) if config.suite else None
    terminal.say(f"Report: {write_report(runs, out, [config.network], suite)}")
