"""Turns the workers' running sums into metrics, and writes them: each rank's log, metrics.csv and levels.csv."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from walker.config.training import TrainConfig
from walker.evaluation import frontier
from walker.learning.schedule import Schedule
from walker.physics import state
from walker.physics.constants import STEPS_PER_SECOND
from walker.physics.levels import ANY_LEVEL
from walker.physics.rules import ENDINGS
from walker.physics.terrain import START_X
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.tables import append_rows
from walker.support.observer import Progress, seconds_left
from walker.training.shared import PER_EPISODE, SharedState

LOSSES = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction", "explained_variance")
METRICS = (*PER_EPISODE, "forward_speed", *LOSSES, "dropped_updates")
SCHEDULED = ("lr", "effort_weight", "fall_penalty", "std_floor")  # the values in force
COLUMNS = ("iteration", "steps", "seconds", "steps_per_second", "fitness", *METRICS, *SCHEDULED)
LEVEL_COLUMNS = ("legs_level", "stump_level", "stairs_level", "pit_level")  # empty unless a curriculum fills them
FRONTIER_COLUMNS = tuple(f"frontier_{kind}" for kind in frontier.SIZES)  # on levels only
OWN_COLUMNS = (*COLUMNS, *FRONTIER_COLUMNS, "mastered", "rank_steps")
IN_A_LOG_LINE = ("episode_return", "episode_length", "fell", "stagnated", "policy_loss", "value_loss", "entropy", "kl")
MOST_MARKS = 50


def beside_own_columns(figures: Mapping[str, float], own: Sequence[str]) -> dict[str, float]:
    """Return a curriculum's metrics, renamed to `curriculum_NAME` where a name clashes with a column in `own`."""
    return {f"curriculum_{name}" if name in own else name: value for name, value in figures.items()}


def count_episodes(ended: np.ndarray) -> list[float]:
    """Return what these ended episodes add to the COUNTERS, from `episodes` on. `ended` has their last reports."""
    sums = ended.sum(axis=0, dtype=np.float64).tolist()
    totals = [sums[column] for column in (state.EPISODE_RETURN, state.EPISODE_STEPS, state.EPISODE_EFFORT)]
    statuses = ended[:, state.STATUS].tolist()
    endings = [statuses.count(ending) for ending in ENDINGS]
    distance = sums[state.POSITION] - len(ended) * float(START_X)
    return [len(ended), *totals, *endings, distance]


class Window:
    """Turns running sums into rows of metrics, by remembering the sums at the end of each row.

    Walkers start together and finish in waves, so the few episodes that end between two waves are all falls. To avoid
    that bias, the episode means include earlier rows until they cover `episodes` episodes. The other means include the
    previous row if this row is much shorter than that one.
    """

    def __init__(self, start: Mapping[str, float], episodes: int) -> None:
        self._marks = [dict(start)]
        self._episodes = episodes

    def has_news(self, now: Mapping[str, float]) -> bool:
        """Return whether there has been an iteration since the last row."""
        return now["iterations"] > self._marks[-1].get("iterations", 0)

    def close_row(self, now: Mapping[str, float]) -> dict[str, float]:
        """End the row at the running sums `now`, and return its METRICS.

        The episode metrics are left out if no episode has ended. If `now` has `seconds`, the steps per second are
        added.
        """
        spans = [{name: value - mark.get(name, 0.0) for name, value in now.items()} for mark in reversed(self._marks)]
        self._marks = [*self._marks, dict(now)][-MOST_MARKS:]
        is_short = len(spans) > 1 and spans[0]["steps"] < spans[1]["steps"] / 4
        recent = spans[1] if is_short else spans[0]
        metrics = {name: recent[name] / recent["iterations"] for name in LOSSES if recent["iterations"]}
        metrics["dropped_updates"] = spans[0]["dropped_updates"]
        if "seconds" in now:
            metrics["steps_per_second"] = round(recent["steps"] / max(recent["seconds"], 1e-9))
        if spans[0]["episodes"]:
            sums = next((span for span in spans if span["episodes"] >= self._episodes), spans[-1])
            metrics |= {name: sums[name] / sums["episodes"] for name in PER_EPISODE}
            metrics["forward_speed"] = STEPS_PER_SECOND * sums["distance"] / sums["episode_length"]
        return metrics

    def snapshot(self) -> list[dict[str, float]]:
        return self._marks

    def restore(self, marks: Any) -> None:
        self._marks = list(marks)


class RankLog(Log):
    """One worker's rank_N.log, and the same figures as rows of rank_N.csv.

    The only rank of a training may go by that training's `name`, such as "Candidate 5".
    """

    def __init__(self, logs: Path, rank: int, name: str | None = None) -> None:
        super().__init__(logs / f"rank_{rank}.log")
        self._table = logs / f"rank_{rank}.csv"
        self._tasks = logs / "tasks.csv"
        self.name = name or f"Rank {rank}"
        self.info(f"{self.name} starts as process {os.getpid()}, with {torch.get_num_threads()} thread")
        if name is None:
            self.info("In these lines, steps are this rank's own; metrics.csv counts those of all ranks")

    def figures(self, counts: Mapping[str, int], metrics: Mapping[str, float], curriculum: Mapping[str, float]) -> None:
        """Write a line and a row. `counts` has the iteration, this rank's steps, and those of all ranks."""
        shown = {name: metrics[name] for name in IN_A_LOG_LINE if name in metrics} | dict(curriculum)
        figures = ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in shown.items())
        steps = f"steps {counts['rank_steps']}, steps of all ranks {counts['steps']}"
        self.info(f"Iteration {counts['iteration']}, {steps}, {figures}")
        append_rows(self._table, (*counts, *METRICS, *curriculum), [{**curriculum, **metrics, **counts}])

    def tasks(self, steps: int, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add these episodes' tasks and outcomes to tasks.csv. `steps` are those of all ranks."""
        if rows:
            append_rows(self._tasks, ("steps", *rows[0]), [{"steps": steps, **row} for row in rows])


def closing_line(name: str, sums: Mapping[str, float]) -> str:
    """Return the last line of a rank's log, which counts how its episodes ended. `sums` are its COUNTERS."""
    endings = ", ".join(f"{sums[ending]:.0f} {ending.replace('_', ' ')}" for ending in ENDINGS.values())
    return f"{name} ends after {sums['steps']:.0f} steps and {sums['episodes']:.0f} episodes: {endings}"


class MetricsWriter:
    """Writes the whole training's metrics.csv and levels.csv, and keeps its clock."""

    def __init__(self, config: TrainConfig, run: RunFolder, shared: SharedState) -> None:
        self._config = config
        self._logs = run.logs
        self._shared = shared
        self._window = Window({}, config.workers * config.num_envs)
        self._over_tasks = ("mastered",) if config.tests_several_tasks else ()
        self._latest: dict[str, Any] = {}
        self._earlier_seconds = 0.0
        self.start_clock()

    def start_clock(self) -> None:
        self._started = time.monotonic()
        self._first_steps = self._shared.steps

    @property
    def seconds_this_call(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds(self) -> float:
        """The time trained, with that before a resume."""
        return self._earlier_seconds + self.seconds_this_call

    def write_row(
        self, iteration: int, schedule: Schedule, tested: Mapping[str, float], curriculum: Mapping[str, float]
    ) -> dict[str, float]:
        """Append a row to metrics.csv, and return it. `tested` holds what the tester has just measured."""
        now = self._shared.totals() | {"seconds": self.seconds}
        row = dict(curriculum) | self._window.close_row(now) | dict(tested)
        row |= {"iteration": iteration, "steps": int(now["steps"]), "seconds": round(now["seconds"], 3)}
        row |= {name: getattr(schedule, name) for name in SCHEDULED}
        on_levels = FRONTIER_COLUMNS if self._config.terrain == ANY_LEVEL else ()
        columns = dict.fromkeys((*COLUMNS, *LEVEL_COLUMNS, *curriculum, *on_levels, *self._over_tasks))
        append_rows(self._logs / "metrics.csv", list(columns), [row])
        self._latest |= row
        return row

    def write_levels(self, levels: Sequence[Mapping[str, float]]) -> None:
        """Append the levels that a curriculum holds just now to levels.csv."""
        if levels:
            rows = [{"steps": self._shared.steps, **beside_own_columns(level, ["steps"])} for level in levels]
            append_rows(self._logs / "levels.csv", list(rows[0]), rows)

    def progress(self) -> Progress:
        """Return the share done and the time left, by the steps or by `max_seconds`, whichever ends first."""
        config = self._config
        steps = self._shared.steps
        elapsed = self.seconds_this_call
        done = steps / config.total_steps
        left = seconds_left(elapsed, done - self._first_steps / config.total_steps, done)
        if config.max_seconds is not None and left is not None:
            done = max(done, elapsed / config.max_seconds)
            left = min(left, max(config.max_seconds - elapsed, 0))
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
