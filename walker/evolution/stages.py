"""What the stages of an evolution share, and what the search hands on to the final evaluation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.evolution.jobs import JobFactory, evaluator
from walker.evolution.outcome import Outcome
from walker.evolution.store import FINAL, Store
from walker.execution.executors import JobExecutor
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.support.observer import Observer, Progress, seconds_left

WINNER = "best.pt"
BASELINE = "baseline.pt"
NOT_WALKING = "not_walking"  # as a result's `ended_by`
STEPS_TO_WALK = 1_000_000  # a shorter training is not expected to walk, so no search waits for it or gives up on it
LAST_STAGE = "the winner and the baseline"


class StageProgress(Observer):
    """Shows an evolution's progress as one share from 0 to 1, of which each stage has a slice.

    Call it while a stage's jobs run. A stage that is one training reports to it as its observer.
    """

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._done = 0.0
        self.begin(LAST_STAGE, 1.0)

    def begin(self, stage: str, until: float | None = None, seconds: float | None = None) -> None:
        """Start a stage.

        Args:
            until: the share of the whole at which it ends. None for one that takes no time to speak of.
            seconds: how long it is expected to take, if that is known.
        """
        self._stage = stage
        self._from = self._done
        self._until = self._done if until is None else until
        self._seconds = seconds
        self._began = time.monotonic()
        self._counted = (0, 0)

    def count(self, finished: int, trainings: int) -> None:
        """Show how many of the stage's trainings have finished."""
        if trainings > 1:
            self._counted = (finished, trainings)
            self()

    def __call__(self) -> None:
        finished, trainings = self._counted
        detail = f", {finished} of {trainings} trainings" if trainings else ""
        if self._seconds:
            self._show_stage(min((time.monotonic() - self._began) / self._seconds, 1.0), detail)
        else:
            self._show_stage(finished / max(trainings, 1), detail)

    def note(self, text: str) -> None:
        self._observer.note(text)

    def progress(self, progress: Progress) -> None:
        if progress.task == "training":
            self._show_stage(progress.done, f", {progress.detail}")
        else:
            self._observer.progress(progress)

    def _show_stage(self, share: float, detail: str) -> None:
        gained = share * (self._until - self._from)
        done = self._from + gained
        self.show(done, seconds_left(time.monotonic() - self._began, gained, done), self._stage + detail)

    def show(self, done: float, left: float | None, detail: str) -> None:
        """Show the share of the whole evolution that is done, and the seconds left of it."""
        self._done = done
        self._observer.progress(Progress("evolving", done, left, detail))


@dataclass(frozen=True)
class Evolution:
    """All that one call of `evolve` works with."""

    run: RunFolder
    config: EvolveConfig
    factory: JobFactory
    executor: JobExecutor
    observer: Observer
    progress: StageProgress
    started: float  # when this call began, on the monotonic clock

    @contextmanager
    def final_store(self) -> Iterator[tuple[Store, Log]]:
        """Open the store of the jobs that follow the search, and the tester's log."""
        with Log(self.run.logs / "rank_0.log") as log, Log(self.run.logs / "tester.log") as tester_log:
            run_jobs = evaluator(self.executor, self.progress)
            yield Store(self.run, run_jobs, log, FINAL, self.executor.shares_disk), tester_log


class Winner(NamedTuple):
    """The best walker of a search, or a finalist that may become so."""

    id: int
    genes: dict[str, Any]
    model: bytes
    test: Outcome  # on terrains that the search has not seen
    lineage: list[int]  # the candidates whose training went into its weights, oldest first
    lineage_steps: int


class Finding(NamedTuple):
    """What a search has found."""

    winner: Winner
    facts: dict[str, Any]  # keys for result.json
    final_steps: int = 0  # that the winner has still to train
    baseline: bytes | None = None  # if it is trained already
    is_compared: bool = True  # whether this call has the time for a baseline and a confirmation


def result_with_winner(run: RunFolder) -> dict[str, Any] | None:
    """Return the run's latest result, unless it has none or its time ran out before it had a winner."""
    result = run.last_result()
    return result if result and result["best_candidate"] is not None else None


def earlier_finding(run: RunFolder, result: dict[str, Any]) -> Finding:
    """Return the finding behind a run's result, so that testing it further trains nothing again."""
    test = Outcome(result["fitness"], walks=result.get("walks"), why_not=result.get("why_not"))
    winner = Winner(
        result["best_candidate"], result["best_genes"], run.best_model.read_bytes(), test,
        result["lineage"], result["lineage_steps"],
    )  # fmt: skip
    baseline = run.models / BASELINE
    is_its_own = baseline.exists() and result.get("baseline_steps") != 0  # or an earlier winner left it
    about_the_run = ("kind", "name", "logs", "model", "format_version")
    facts = {name: value for name, value in result.items() if name not in about_the_run}
    return Finding(winner, facts, 0, baseline.read_bytes() if is_its_own else None)
