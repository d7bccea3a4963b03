"""Whole trainings through the real command line, with what each cost."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from walker.runs.tables import read_rows

MAIN = Path(__file__).parents[1] / "main.py"


class Training(NamedTuple):
    """`cpu_seconds` is that of the whole process, from its start, and `megabytes` the peak of any one process."""

    cpu_seconds: float
    wall_seconds: float
    megabytes: float
    result: dict[str, Any]
    metrics: list[dict[str, str]]
    score: float | None

    @property
    def steady_speed(self) -> float:
        """Steps a second over the second half, when every worker has started."""
        middle, last = self.metrics[len(self.metrics) // 2], self.metrics[-1]
        return (int(last["steps"]) - int(middle["steps"])) / (float(last["seconds"]) - float(middle["seconds"]))


def _peak_megabytes(pid: int) -> float:
    """Watches until the process ends. The system's own peak is no use, as a child inherits this process's."""
    process, peak = psutil.Process(pid), 0
    while process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.1)
    return peak / 1e6


def train(options: str, scored_afterwards: bool = False, episodes: int = 100) -> Training:
    with tempfile.TemporaryDirectory() as folder:
        command, started = [sys.executable, str(MAIN)], time.monotonic()
        quiet: dict[str, Any] = {"cwd": folder, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*command, "--name", "run", *options.split()], stdout=subprocess.DEVNULL, **quiet)
        megabytes = _peak_megabytes(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.monotonic() - started
        if status:
            raise SystemExit(f"python main.py {options} failed")
        logs = Path(folder, "logs", "run")
        result = scored = json.loads((logs / "result.json").read_text())
        if scored_afterwards:
            scoring = [*command, "eval", "run", "--episodes", str(episodes), "--json"]
            scored = json.loads(subprocess.check_output(scoring, **quiet))
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Training(cpu_seconds, wall_seconds, megabytes, result, read_rows(logs / "metrics.csv"), scored["score"])
