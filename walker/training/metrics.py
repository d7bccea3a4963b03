"""Writes a training's metrics.csv, and passes each row to the chosen dashboard."""

import time
from typing import Any

from walker.algorithms.schedule import schedule_at
from walker.config.training import TrainConfig
from walker.runs.folder import RunFolder
from walker.runs.tables import append_rows
from walker.support.observer import Progress, seconds_left
from walker.training import counters
from walker.training.shared import LEVELS, SharedState

COLUMNS = (
    "iteration", "steps", "seconds", "steps_per_second", "fitness", *counters.METRICS, "lr",
    *(f"{name}_level" for name in LEVELS),
)  # fmt: skip


class MetricsWriter:
    def __init__(self, config: TrainConfig, run: RunFolder, shared: SharedState) -> None:
        self._config, self._path, self._shared = config, run.logs / "metrics.csv", shared
        self._reported: dict[str, float] = {}
        self._latest: dict[str, Any] = {}
        self._earlier_seconds = 0.0
        self.start_clock()

    def start_clock(self) -> None:
        self._started, self._first_steps = time.monotonic(), self._shared.steps

    @property
    def seconds_this_call(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + self.seconds_this_call

    def take_recent(self) -> dict[str, float]:
        """What all workers have tallied since the last call, and how long that took."""
        now = self._shared.totals() | {"seconds": self.seconds}
        recent, self._reported = counters.growth(now, self._reported), now
        return recent

    def report(self, recent: dict[str, float], extra: dict[str, float]) -> dict[str, float]:
        steps = int(self._reported["steps"])
        row = counters.means(recent) | extra
        row |= {
            "steps": steps,
            "seconds": round(self._reported["seconds"], 3),
            "lr": schedule_at(self._config, steps).lr,
        }
        row["steps_per_second"] = round(recent["steps"] / max(recent["seconds"], 1e-9))
        append_rows(self._path, COLUMNS, [row])
        self._latest |= row
        return row

    def progress(self) -> Progress:
        config, steps, elapsed = self._config, self._shared.steps, self.seconds_this_call
        done = steps / config.total_steps
        left = seconds_left(elapsed, done - self._first_steps / config.total_steps, done)
        if config.max_seconds is not None and left is not None:
            done, left = max(done, elapsed / config.max_seconds), min(left, max(config.max_seconds - elapsed, 0))
        details = [f"{steps:,} steps", f"{(steps - self._first_steps) / elapsed:,.0f} steps/s"]
        for name, label in (("episode_return", "return"), ("fitness", "fitness")):
            if name in self._latest:
                details.append(f"{label} {self._latest[name]:.1f}")
        return Progress("training", min(done, 1.0), left, ", ".join(details))

    def snapshot(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "reported": self._reported}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._earlier_seconds, self._reported = snapshot["seconds"], snapshot["reported"]
