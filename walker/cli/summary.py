"""The closing lines that several commands share."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from walker.cli.options import PROGRAM
from walker.cli.terminal import Terminal
from walker.envs.courses import SOLVED_EPISODES, SOLVED_SCORE
from walker.errors import RunError


def score_line(result: Mapping[str, Any]) -> str:
    if result["score"] is None:
        return "No score: the test on Box2D was skipped."
    verdict = "solved" if result["solved"] else f"not solved ({SOLVED_SCORE:g} over {SOLVED_EPISODES} episodes)"
    return (
        f"Score {result['score']:.1f} ± {result['score_std']:.1f} over {result['episodes']} Box2D episodes: {verdict}."
    )


def say_where(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """The files of a finished run, and what to type next."""
    logs, model = result["logs"], shlex.quote(result["model"])
    terminal.say(f"Model:  {result['model']}\nLogs:   {logs}")
    if (report := Path(logs) / "report.html").exists():
        terminal.say(f"Report: {report}")
    terminal.say("Next:")
    for command in (f"play {model} --video walk.gif", f"eval {model}", f"logs {shlex.quote(logs)}"):
        terminal.say(f"  {PROGRAM} {command}")


def rounded(number: float | None) -> str | None:
    return None if number is None else f"{number:.1f}"


def close_run_group(terminal: Terminal, result: Mapping[str, Any]) -> None:
    """The last lines of a batch or a sweep. It has failed if any of its runs has."""
    if result["best_run"] is not None:
        terminal.say(f"Best run: {result['best_run']}")
        say_where(terminal, result)
    if failed := result["failed"]:
        raise RunError(
            f"{len(failed)} of {len(result['runs'])} runs failed; the causes are in {result['logs']}/summary.csv. "
            "The same command tries them again."
        )
