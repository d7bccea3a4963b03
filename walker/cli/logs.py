from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.viewing import LogsConfig
from walker.errors import InputError
from walker.runs.folder import open_run
from walker.runs.reading import Listing, listings, read_logs


def _list_runs(log_dir: str, terminal: Terminal) -> None:
    rows = [
        (*about, None if score is None else f"{score:.1f}", None if steps is None else f"{steps:,}")
        for *about, score, steps in listings(log_dir)
    ]
    if rows:
        terminal.table(Listing._fields, rows)
    else:
        terminal.say(f"There are no runs in {log_dir}.")


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("logs", "[RUN]", "With no RUN, it lists the runs with their state and score.")
    parser.add_argument("run", metavar="RUN", nargs="?", help="a run's name or its log folder; it need not be over")
    # Not a setting, whose optional value would swallow the RUN of `logs --follow RUN`.
    parser.add_argument("--follow", action="store_true", help="go on printing new lines until the run ends")
    parser.add_settings(LogsConfig)
    parsed, given = parser.read(arguments)
    config = LogsConfig.build(given)

    if parsed.run is None:
        if for_one_run := [*sorted(given.keys() - {"log_dir"}), *["follow"] * parsed.follow]:
            raise InputError(f"--{for_one_run[0]} needs a RUN")
        _list_runs(config.log_dir, terminal)
        return
    for lines in read_logs(open_run(parsed.run, config.log_dir), config.rank, config.candidate, parsed.follow):
        if lines:
            terminal.say("\n".join(map(str, lines)))
