"""What the stages of one call of `evolve` work with."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from walker.config.evolution import EvolveConfig
from walker.evolution.budget import StageProgress
from walker.evolution.job_factory import JobFactory
from walker.evolution.jobs import evaluator
from walker.evolution.store import FINAL, Store
from walker.execution.executors import JobExecutor
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.support.observer import Observer


@dataclass(frozen=True)
class Evolution:
    """`started` is when this call began, on the monotonic clock."""

    run: RunFolder
    config: EvolveConfig
    factory: JobFactory
    executor: JobExecutor
    observer: Observer
    progress: StageProgress
    started: float

    @contextmanager
    def final_store(self) -> Iterator[tuple[Store, Log]]:
        """For the jobs that follow the search, with the tester's log."""
        with Log(self.run.logs / "rank_0.log") as log, Log(self.run.logs / "tester.log") as tester_log:
            yield Store(self.run, evaluator(self.executor, self.progress), log, FINAL), tester_log
