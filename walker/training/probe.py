"""Estimates how long a training will take, from its first moments on a worker."""

import time
from pathlib import Path

from walker.config.training import TrainConfig
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext
from walker.runs.folder import RunFolder
from walker.support.observer import Progress
from walker.training.train import train_in

PROBE_SECONDS = 2.0


class _Estimated(Exception):
    """Ends a probe, with the seconds that its whole training would take."""


class _Probe(JobContext):
    """Times a training from its first report of progress, which is past the cost of warming up."""

    def __init__(self, folder: Path, seconds: float) -> None:
        super().__init__(folder)
        self._seconds = seconds
        self._first: tuple[float, float] | None = None

    def progress(self, progress: Progress) -> None:
        super().progress(progress)
        now = time.monotonic()
        self._first = self._first or (now, progress.done)
        began, done_then = self._first
        if progress.done > done_then and (now - began > self._seconds or progress.done >= 1):
            raise _Estimated((now - began) / (progress.done - done_then))


def _probe(context: JobContext, config: TrainConfig, seconds: float) -> float:
    run = RunFolder(context.folder, context.folder, "train")
    try:
        result = train_in(run, config, None, _Probe(context.folder, seconds))
    except _Estimated as estimate:
        return float(estimate.args[0])
    return float(result["seconds"])


def seconds_per_step(config: TrainConfig, executor: JobExecutor, seconds: float = PROBE_SECONDS) -> float | None:
    """Time this training on one of the workers for `seconds`, and return its seconds per step, or None on failure."""
    job = executor.submit(_probe, config.renewed({"test_episodes": 0, "logger": "console"}), seconds)
    [(_, result)] = executor.finished({0: job}, lambda: None)
    return None if result.value is None else float(result.value / config.total_steps)
