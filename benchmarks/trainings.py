"""Whole trainings through the real command line, with what each cost."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from walker.runs.tables import read_rows

MAIN = Path(__file__).parents[1] / "main.py"


class Training(NamedTuple):
    """`cpu_seconds` is that of the whole process, from its start, and `megabytes` its peak."""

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


def train(options: str, scored_afterwards: bool = False) -> Training:
    with tempfile.TemporaryDirectory() as folder:
        command, started = [sys.executable, str(MAIN)], time.monotonic()
        quiet: dict[str, Any] = {"cwd": folder, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*command, "--name", "run", *options.split()], stdout=subprocess.DEVNULL, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.monotonic() - started
        if status:
            raise SystemExit(f"python main.py {options} failed")
        logs = Path(folder, "logs", "run")
        result = scored = json.loads((logs / "result.json").read_text())
        if scored_afterwards:
            scored = json.loads(subprocess.check_output([*command, "eval", "run", "--json"], **quiet))
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Training(cpu_seconds, wall_seconds, megabytes, result, read_rows(logs / "metrics.csv"), scored["score"])
