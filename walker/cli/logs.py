"""The `logs` command: list the runs, read one's logs, or show how far each has come."""

import json
import time
from datetime import timedelta

from walker.cli.options import Parser
from walker.cli.terminal import Terminal
from walker.config.viewing import LogsConfig
from walker.errors import InputError
from walker.runs.folder import open_run
from walker.runs.identity import GROUP_KINDS
from walker.runs.logs import read_logs
from walker.runs.run_tables import Listing, listings
from walker.runs.status import RankStatus, Status, statuses

EPILOG = "With no RUN, it lists the runs with their state and score."
SECONDS_BETWEEN_STATUSES = 2.0


def _number(value: float | None, form: str) -> str | None:
    return None if value is None else format(value, form)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _list_runs(log_dir: str, terminal: Terminal) -> None:
    rows = [(*about, _number(score, ".1f"), _number(steps, ",")) for *about, score, steps in listings(log_dir)]
    if rows:
        terminal.table(Listing._fields, rows)
    else:
        terminal.say(f"There are no runs in {log_dir}.")


def _run_row(status: Status) -> tuple[str | None, ...]:
    phase = None if status.phase in ("done", status.state) else status.phase
    left = _duration(status.seconds_left) if status.seconds_left else None
    figures = _number(status.fitness, ".1f"), _number(status.score, ".1f")
    detail = None if status.phase == "training" and status.state != "failed" else status.detail[:80]
    return status.name, status.state, phase, f"{status.progress:.0%}", left, *figures, detail


def _rank_row(status: Status, rank: RankStatus) -> tuple[object, ...]:
    seen = f"{_duration(rank.seconds_since_seen)} ago" + (": SILENT" if rank.silent else "")
    name = rank.of if status.kind in GROUP_KINDS else f"{status.name} {rank.of or ''}"
    return name, rank.rank, _number(rank.steps_per_second, ","), seen


def _print_status(found: list[Status], terminal: Terminal) -> None:
    terminal.table(("run", "state", "phase", "done", "left", "fitness", "score", ""), map(_run_row, found))
    ranks = [_rank_row(status, rank) for status in found if status.state == "running" for rank in status.ranks]
    if ranks:
        terminal.say()
        terminal.table(("run", "rank", "steps/s", "last sign of life"), ranks)


def _show_status(name: str | None, log_dir: str, as_json: bool, follow: bool, terminal: Terminal) -> None:
    """Print the runs' status once, or with `follow` again and again until nothing is running."""
    while True:
        # Asked first, so that the last status shows the end. A group also runs between its members.
        is_held = follow and name is not None and open_run(name, log_dir).state() == "running"
        found = statuses(name, log_dir)
        if as_json:
            plain = [each._asdict() | {"ranks": [rank._asdict() for rank in each.ranks]} for each in found]
            terminal.say(json.dumps(plain))
        elif not found:
            terminal.say(f"There are no runs in {name or log_dir}.")
        else:
            if follow:
                terminal.clear()
            _print_status(found, terminal)
        if not follow or not (is_held or any(each.state == "running" for each in found)):
            return
        time.sleep(SECONDS_BETWEEN_STATUSES)


def run(arguments: list[str], terminal: Terminal) -> None:
    parser = Parser("logs", "[RUN]", EPILOG)
    parser.add_argument(
        "run",
        metavar="RUN",
        nargs="?",
        help="a run's name or its log folder. For one run of a batch, sweep or comparison, write GROUP/MEMBER",
    )
    parser.add_argument(
        "--status", action="store_true", help="show how far each run has come, and how fast each worker is going"
    )
    parser.add_argument("--json", action="store_true", help="with --status: print the status as JSON")
    parser.add_argument(
        "--follow", action="store_true", help="keep printing new log lines, or the latest status, until the run ends"
    )
    parser.add_settings(LogsConfig)
    parsed, given = parser.read(arguments)
    config = LogsConfig.build(given)

    for_one_log = sorted(given.keys() - {"log_dir"})
    if parsed.status:
        if for_one_log:
            raise InputError(f"give either --status or --{for_one_log[0]}, not both")
        _show_status(parsed.run, config.log_dir, parsed.json, parsed.follow, terminal)
    elif parsed.json:
        raise InputError("--json needs --status")
    elif parsed.run is not None:
        for lines in read_logs(open_run(parsed.run, config.log_dir), config.rank, config.candidate, parsed.follow):
            if lines:
                terminal.say("\n".join(map(str, lines)))
    elif for_one_log or parsed.follow:
        raise InputError(f"--{for_one_log[0] if for_one_log else 'follow'} needs a RUN")
    else:
        _list_runs(config.log_dir, terminal)
