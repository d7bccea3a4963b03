"""Writes a training's metrics.csv and levels.csv, and reports its progress."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from walker.algorithms.schedule import schedule_at
from walker.config.training import TrainConfig
from walker.runs.folder import RunFolder
from walker.runs.tables import append_rows
from walker.support.observer import Progress, seconds_left
from walker.training import counters
from walker.training.shared import SharedState

COLUMNS = (
    "iteration", "steps", "seconds", "steps_per_second", "fitness", *counters.METRICS, "lr",
    "legs_level", "stump_level", "stairs_level", "pit_level",
)  # fmt: skip


class MetricsWriter:
    def __init__(self, config: TrainConfig, run: RunFolder, shared: SharedState) -> None:
        self._config, self._logs, self._shared = config, run.logs, shared
        self._window = counters.Window({}, config.workers * config.num_envs)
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

    def write_row(self, iteration: int, fitness: float | None, curriculum: Mapping[str, float]) -> dict[str, float]:
        now = self._shared.totals() | {"seconds": self.seconds}
        steps = int(now["steps"])
        row = dict(curriculum) | self._window.close_row(now) | ({} if fitness is None else {"fitness": fitness})
        row |= {"iteration": iteration, "steps": steps, "seconds": round(now["seconds"], 3)}
        row["lr"] = schedule_at(self._config, steps).lr
        append_rows(self._logs / "metrics.csv", list(dict.fromkeys((*COLUMNS, *curriculum))), [row])
        self._latest |= row
        return row

    def write_levels(self, levels: Sequence[Mapping[str, float]]) -> None:
        if levels:
            rows = [{"steps": self._shared.steps, **level} for level in levels]
            append_rows(self._logs / "levels.csv", list(rows[0]), rows)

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
        return {"seconds": self.seconds, "marks": self._window.snapshot()}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._earlier_seconds = snapshot["seconds"]
        self._window.restore(snapshot["marks"])
