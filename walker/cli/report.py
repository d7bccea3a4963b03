from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.roots import Roots


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("report", "RUN [RUN ...]", "It writes report.html into the first run's log folder.")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run's name or its log folder; it need not be over")
    parser.add_settings(Roots)
    parsed, given = parser.read(arguments)

    from walker.runs.folder import open_run

    runs = [open_run(name, Roots.build(given).log_dir, given.get("model_dir")) for name in parsed.runs]

    from walker.reporting.report import write_report

    terminal.say(f"Report: {write_report(runs)}")
