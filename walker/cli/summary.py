"""The closing lines that several commands share."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.options import PROGRAM
from walker.cli.terminal import Terminal
from walker.config.toml import read_toml
from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.errors import RunError
from walker.runs.identity import MEMBERS
from walker.runs.lifecycle import as_argument


def score_line(result: Mapping[str, Any]) -> str:
    if result["score"] is None:
        return "No score: the test on Box2D was skipped."
    if result["solved"]:
        verdict = "solved"
    elif result["score"] >= SOLVED_SCORE:
        verdict = f"too few episodes to call it solved ({SOLVED_SCORE:g} over {SOLVED_EPISODES})"
    else:
        verdict = f"not solved ({SOLVED_SCORE:g} over {SOLVED_EPISODES} episodes)"
    physics = ", ".join(f"{name} {value:g}" for name, value in (result.get("physics") or {}).items())
    episodes = f"{result['episodes']} Box2D episodes" + (f" under changed physics ({physics})" if physics else "")
    return f"Score {result['score']:.1f} ± {result['score_std']:.1f} over {episodes}: {verdict}."


def network_in(result: Mapping[str, Any]) -> str | None:
    """The user's own, if the run has one. Its model opens only where that is named again."""
    logs = Path(result["logs"])
    path = (logs / MEMBERS / result["best_run"] if result.get("best_run") else logs) / "config.toml"
    return read_toml(path).get("network") if path.is_file() else None


def say_where(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """The files of a finished run, and what to type next."""
    logs, model = result["logs"], as_argument(result["model"])
    if network := network_in(result):
        model += f" --network {shlex.quote(network)}"
    terminal.say(f"Model:  {result['model']}\nLogs:   {logs}")
    if (report := Path(logs) / "report.html").exists():
        terminal.say(f"Report: {report}")
    terminal.say("Next:")
    for command in (f"play {model} --video walk.gif", f"eval {model}", f"logs {as_argument(logs)}"):
        terminal.say(f"  {PROGRAM} {command}")


def rounded(number: float | None) -> str | None:
    return None if number is None else f"{number:.1f}"


def interval(row: Mapping[str, Any]) -> str | None:
    return None if row["low"] is None else f"{row['low']:.1f} to {row['high']:.1f}"


def close_run_group(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """The last lines of a batch, a sweep or a comparison. It has failed if any of its runs has."""
    if result["best_run"] is not None:
        terminal.say(f"Best run: {result['best_run']}\nIt was chosen by its fitness. {score_line(result)}")
        if others := result["best_runs"][1:]:
            terminal.say(f"Runs on other courses, physics or fitness are ranked apart. Best: {', '.join(others)}")
        say_where(terminal, result)
    if failed := result["failed"]:
        raise RunError(
            f"{len(failed)} of {len(result['runs'])} runs failed; the causes are in {result['logs']}/summary.csv. "
            "The same command tries them again."
        )
