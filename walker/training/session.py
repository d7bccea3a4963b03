"""The training loop as rank 0 runs it: learn, test, report and save, until a budget is spent."""

import time
from contextlib import ExitStack, closing
from typing import NamedTuple

import torch

from walker.agent.policy import network_of
from walker.config.training import TrainConfig
from walker.runs.archive import with_arrays
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.models import Model, pack_model
from walker.support.files import cut_back, write_atomically
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer
from walker.training.dashboards import open_dashboard
from walker.training.metrics import MetricsWriter
from walker.training.shared import SharedState
from walker.training.tester import Tester, Verdict
from walker.training.worker import Worker, new_network
from walker.training.worker_group import WorkerGroup, rank_log

SECONDS_BETWEEN_SAVES = 10.0


class Trial(NamedTuple):
    """The terms on which a training competes with others.

    They share the terrains of `test_seed`. One whose best fitness is under `bar` at a check after
    `bar_steps` is stopped. One that is not `resumable` writes no last.pt.
    """

    test_seed: int
    bar: float = float("-inf")
    bar_steps: int = 0
    resumable: bool = True


def _growing_files(run: RunFolder) -> list[str]:
    return [path.name for pattern in ("*.log", "metrics.csv") for path in run.logs.glob(pattern)]


class Session:
    """`start` gives the first weights, if any. If it holds progress, the session goes on from there."""

    def __init__(
        self, config: TrainConfig, run: RunFolder, start: Model | None, trial: Trial, stack: ExitStack
    ) -> None:
        self._config, self._run, self._trial = config, run, trial
        saved = start.progress if start else None
        for name in _growing_files(run):  # what was written after the checkpoint is about to be done again
            cut_back(run.logs / name, saved["sizes"].get(name, 0) if saved else 0)
        # A rank that no longer runs keeps its counts: added to another's, they would move that one's iteration.
        ranks = max(config.workers, len(saved["shared"]["tallies"]) if saved else 0)
        self._shared = SharedState(network_of(start) if start else new_network(config), ranks)
        if saved:
            self._shared.restore(with_arrays(saved["shared"]))
        self._log = stack.enter_context(rank_log(run.logs, 0))
        self._worker = Worker(config, self._shared, 0, self._log)
        tester_log = stack.enter_context(Log(run.logs / "tester.log"))
        self._tester = Tester(config, self._worker.network, tester_log, trial.test_seed)
        self.reporter = MetricsWriter(config, run, self._shared)
        self._dashboard = stack.enter_context(closing(open_dashboard(config, run, self._shared.steps)))
        self._workers = WorkerGroup(config, self._shared, run.logs)
        stack.callback(self._workers.stop)
        # Loaded weights are tested before they are touched, so best.pt is never worse than they were.
        self._reviewed = -1 if start else 0
        if saved:
            self._worker.restore(with_arrays(saved["worker"]))
            self._tester.restore(saved["tester"])
            self.reporter.restore(saved["reporter"])
            self._reviewed = saved["reviewed"]
        self.stopped_early = False

    @property
    def steps(self) -> int:
        return self._shared.steps

    def train(self, observer: Observer) -> Verdict:
        """On KeyboardInterrupt, it has saved all that it soundly could."""
        self.reporter.start_clock()
        self._save(with_best=True)
        if not self._is_over():
            self._workers.start()
        between_iterations = True
        try:
            while True:
                self._review()
                stop_if_interrupted()
                if self._is_over():
                    break
                for news in self._workers.supervise():
                    self._log.warning(news)
                    observer.note(news)
                between_iterations = False
                self._worker.iterate()
                between_iterations = True
                self._dashboard.gather(self._worker.samples)
                observer.progress(self.reporter.progress())
        except KeyboardInterrupt:
            self._workers.stop()
            if between_iterations:
                self._save()
            raise
        return self._finish()

    def _is_over(self) -> bool:
        config = self._config
        out_of_time = config.max_seconds is not None and self.reporter.seconds_this_call >= config.max_seconds
        return self._tester.solved or self.stopped_early or out_of_time or self.steps >= config.total_steps

    def _review(self) -> None:
        """Whatever is due after an iteration. An interrupt in the tester leaves all of it still due."""
        worker, improved = self._worker, False
        checks = worker.iteration % self._config.step_test == 0
        if not checks and self._is_over():
            return  # the closing row, which has a fitness, takes this one's place
        if self._reviewed < worker.iteration and worker.report_is_due:
            if checks:
                improved = self._check()
            self._report(checks)
        self._reviewed = worker.iteration
        if improved or time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES:
            self._save(with_best=improved)

    def _check(self) -> bool:
        improved = self._tester.check(self._worker.iteration, self.steps)
        assert self._tester.best is not None
        self.stopped_early = self.steps >= self._trial.bar_steps and self._tester.best.fitness < self._trial.bar
        if self._tester.sees_collapse:
            self._go_back_to(self._tester.best)
        return improved

    def _go_back_to(self, best: Verdict) -> None:
        """After one bad update every walker falls, and what they then see teaches nothing of walking."""
        self._worker.network.load_state_dict(best.weights)
        self._shared.weights.copy_(self._worker.learner.weights)
        self._log.warning(f"The policy has collapsed, so it goes back to its weights of step {best.steps}")

    def _report(self, checked: bool) -> None:
        recent, curriculum = self.reporter.take_recent(), self._worker.curriculum
        if recent["steps"]:
            curriculum.advance(recent, self.steps)
        extra = {"iteration": self._worker.iteration, **curriculum.named_levels()}
        if checked:
            extra["fitness"] = self._tester.history[-1]
        self._dashboard.scalars(self.reporter.report(recent, extra))
        if checked:
            self._dashboard.pictures(self._model(self._worker.network.state_dict(), self.steps))

    def _finish(self) -> Verdict:
        self._workers.stop()
        self._save()
        # A run that is given more steps later drops these closing rows, and goes on as if unbroken.
        self._worker.write_log()
        iteration = self._worker.iteration
        if iteration % self._config.step_test or not self._tester.history:
            self._tester.check(iteration, self.steps)
            has_its_row = self._reviewed == iteration > 0 and self._worker.report_is_due
            if not has_its_row:
                self._report(checked=True)
        verdict = self._tester.choose(self.steps)
        self._save_best(verdict)
        return verdict

    def _model(self, weights: dict[str, torch.Tensor], steps: int) -> Model:
        return Model(weights, self._config.plain(), steps)

    def _save_best(self, verdict: Verdict) -> None:
        write_atomically(self._run.best_model, pack_model(self._model(verdict.weights, verdict.steps)))

    def _save(self, with_best: bool = False) -> None:
        """last.pt holds the best weights too, and goes first, so the two files cannot disagree."""
        self._worker.learner.refresh()
        if self._trial.resumable:
            self._save_checkpoint()
        if with_best and self._tester.best is not None:
            self._save_best(self._tester.best)
        self._saved_at = time.monotonic()

    def _save_checkpoint(self) -> None:
        progress = {
            "shared": self._shared.snapshot(),
            "worker": self._worker.snapshot(),
            "tester": self._tester.snapshot(),
            "reporter": self.reporter.snapshot(),
            "reviewed": self._reviewed,
            "sizes": {name: (self._run.logs / name).stat().st_size for name in _growing_files(self._run)},
        }
        model = self._model(self._worker.network.state_dict(), self.steps)
        write_atomically(self._run.checkpoint, pack_model(model._replace(progress=progress)))
