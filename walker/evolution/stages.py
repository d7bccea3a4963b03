"""What the stages of an evolution share, and what the search hands on to the final evaluation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.evolution.jobs import JobFactory, evaluator
from walker.evolution.store import FINAL, Store
from walker.execution.executors import JobExecutor
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.support.observer import Observer, Progress

WINNER = "best.pt"
BASELINE = "baseline.pt"


class StageProgress:
    """Shows the progress of jobs outside the generations. Call it as they run."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.begin("the winner and the baseline")

    def begin(self, stage: str, seconds: float | None = None) -> None:
        """Start a stage, which is expected to take `seconds` if that is known."""
        self._stage = stage
        self._seconds = seconds
        self._began = time.monotonic()
        self._share = 0.0
        self._counted = ""

    def count(self, finished: int, trainings: int) -> None:
        """Show how many of the stage's trainings have finished."""
        if trainings > 1:
            self._share = finished / trainings
            self._counted = f", {finished} of {trainings} trainings"
            self()

    def __call__(self) -> None:
        elapsed = time.monotonic() - self._began
        done = min(elapsed / self._seconds, 1.0) if self._seconds else self._share
        left = max(self._seconds - elapsed, 0.0) if self._seconds else None
        self._observer.progress(Progress("evolving", done, left, self._stage + self._counted))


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
            yield Store(self.run, evaluator(self.executor, self.progress), log, FINAL), tester_log

    def unchanged_finding(self, result: dict[str, Any]) -> "Finding":
        """Return the finding behind the run's result, and say why the search did not go on."""
        self.observer.note(
            f"The winner stays as it is: with these budgets the search still ends by {result['ended_by']}."
        )
        return earlier_finding(self.run, result)


class Winner(NamedTuple):
    """The best walker of a search, or a finalist that may become so."""

    id: int
    genes: dict[str, Any]
    model: bytes
    fitness: float
    lineage: list[int]  # the candidates whose training went into its weights, oldest first
    lineage_steps: int
    merit: float = 0.0  # what a further training of it has to beat


class Finding(NamedTuple):
    """What a search has found."""

    winner: Winner
    facts: dict[str, Any]  # keys for result.json
    final_steps: int = 0  # that the winner has still to train
    baseline: bytes | None = None  # if it is trained already


def earlier_finding(run: RunFolder, result: dict[str, Any]) -> Finding:
    """Return the finding behind a run's result, so that testing it further trains nothing again."""
    winner = Winner(
        result["best_candidate"], result["best_genes"], run.best_model.read_bytes(), result["fitness"],
        result["lineage"], result["lineage_steps"],
    )  # fmt: skip
    baseline = run.models / BASELINE
    is_its_own = baseline.exists() and result.get("baseline_steps") != 0  # or an earlier winner left it
    about_the_run = ("kind", "name", "logs", "model", "format_version")
    facts = {name: value for name, value in result.items() if name not in about_the_run}
    return Finding(winner, facts, 0, baseline.read_bytes() if is_its_own else None)
