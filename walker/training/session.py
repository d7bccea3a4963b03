"""The training loop as rank 0 runs it: learn, test, report and save, until a budget is spent."""

import time
from contextlib import ExitStack, closing

import numpy as np
import torch

from walker.agent.batched import network_of
from walker.agent.network import ActorCritic, fold_context, with_context
from walker.config.training import TrainConfig
from walker.envs.constants import edited_constants
from walker.runs.archive import with_arrays
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.models import Model, pack_model
from walker.support.files import cut_back, grown_size, write_atomically
from walker.support.interrupts import stop_if_interrupted
from walker.support.observer import Observer
from walker.training.callbacks import Callbacks, Status
from walker.training.dashboards import open_dashboard
from walker.training.metrics import MetricsWriter
from walker.training.migration import current_progress
from walker.training.rank_log import RankLog
from walker.training.shared import SharedState
from walker.training.tester import Tester, Verdict
from walker.training.worker import Worker
from walker.training.worker_group import WorkerGroup

SECONDS_BETWEEN_SAVES, SECONDS_BETWEEN_LOOKS = 10.0, 0.05
GROWING_FILES = ("*.log", "rank_*.csv", "metrics.csv", "levels.csv")


def _first_network(config: TrainConfig, start: Model | None, context_size: int) -> ActorCritic:
    """A loaded model that has no context starts by ignoring it."""
    network = ActorCritic(config.shape._replace(context_size=context_size), config.seed)
    if start and start.progress and context_size:
        network.load_state_dict(start.progress["weights_with_context"])
    elif start:
        loaded = network_of(start._replace(settings=start.settings | {"network": config.network}))
        network.load_state_dict(with_context(loaded.state_dict(), network.shape))
    return network


class Session:
    """`start` gives the first weights, if any. If it holds progress, the session goes on from there."""

    def __init__(
        self, config: TrainConfig, run: RunFolder, start: Model | None, callbacks: Callbacks, stack: ExitStack
    ) -> None:
        self._config, self._run, self._callbacks = config, run, callbacks
        self._population = callbacks if callbacks.tested_body() else None
        saved = current_progress(start.progress) if start and start.progress else None
        network = _first_network(config, start, callbacks.context_size)
        for name in self._growing_files():  # what was written after the checkpoint is about to be done again
            cut_back(run.logs / name, saved["sizes"].get(name, 0) if saved else 0)
        # A rank that no longer runs keeps its counts: added to another's, they would move that one's iteration.
        self._shared = SharedState(network, max(config.workers, len(saved["shared"]["counters"]) if saved else 0))
        if saved:
            self._shared.restore(with_arrays(saved["shared"]))
        self._log = stack.enter_context(RankLog(run.logs, 0))
        self._worker = Worker(config, self._shared, 0, self._log)
        tester_log = stack.enter_context(Log(run.logs / "tester.log"))
        self._tester = Tester(
            config, self._worker.network, tester_log, callbacks.test_seed or config.seed, self._population
        )
        self.reporter = MetricsWriter(config, run, self._shared)
        self._dashboard = stack.enter_context(closing(open_dashboard(config, run, self._shared.steps)))
        saved_worker = with_arrays(saved["worker"]) if saved else None
        self._workers = WorkerGroup(config, self._shared, run.logs, saved_worker)
        stack.callback(self._workers.stop)
        # Loaded weights are tested before they are touched, so best.pt is never worse than they were.
        self._reviewed = -1 if start else 0
        if saved and saved_worker:
            self._worker.restore(saved_worker)
            self._tester.restore(saved["tester"])
            self.reporter.restore(saved["metrics"])
            self._reviewed = saved["reviewed"]
            if self._population:
                self._population.restore(with_arrays(saved["population"]))
        self._pool = np.empty(0)
        self._share_bodies()

    @property
    def stopped_early(self) -> bool:
        return self._callbacks.should_stop()

    def _growing_files(self) -> list[str]:
        patterns = *GROWING_FILES, *(self._population.growing_files if self._population else ())
        return sorted({path.name for pattern in patterns for path in self._run.logs.glob(pattern)})

    def _share_bodies(self) -> None:
        if self._population and not np.array_equal(bodies := self._population.training_bodies(), self._pool):
            self._pool, rows = bodies.copy(), np.hstack([bodies, self._population.contexts(bodies)])
            if not np.array_equal(pool := np.resize(rows, self._shared.pool.shape), self._shared.pool):
                self._shared.pool[:] = pool
                self._shared.pool_version += 1

    @property
    def steps(self) -> int:
        return self._shared.steps

    def train(self, observer: Observer) -> Verdict:
        """On KeyboardInterrupt, it has saved all that it soundly could."""
        if warning := edited_constants():
            observer.note(f"Warning: {warning}")
            self._log.warning(warning)
        self.reporter.start_clock()
        self._save(with_best=True)
        if not self._is_over():
            self._workers.start()
        between_iterations, look_at = True, 0.0
        try:
            while True:
                self._review()
                stop_if_interrupted()
                if self._is_over():
                    break
                between_iterations = False
                self._worker.iterate()
                between_iterations = True
                if self._config.logger != "console":
                    self._dashboard.gather(self._worker.samples)
                if time.monotonic() >= look_at:  # an iteration can take as little as a millisecond
                    look_at = time.monotonic() + SECONDS_BETWEEN_LOOKS
                    self._look_around(observer)
        except KeyboardInterrupt:
            self._workers.stop()
            if between_iterations:
                self._save()
            raise
        return self._finish()

    def _look_around(self, observer: Observer) -> None:
        for news in self._workers.supervise():
            self._log.warning(news)
            observer.note(news)
        observer.progress(self.reporter.progress())

    def _is_over(self) -> bool:
        config = self._config
        out_of_time = config.max_seconds is not None and self.reporter.seconds_this_call >= config.max_seconds
        return self._tester.solved or self.stopped_early or out_of_time or self.steps >= config.total_steps

    def _review(self) -> None:
        """Whatever is due after an iteration. An interrupt in the tester leaves all of it still due."""
        worker, improved = self._worker, False
        if self._population:
            self._population.after_iteration(Status(self.steps, 0), self._tester.play)
            self._share_bodies()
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
        self._callbacks.after_check(self.steps, self._tester.fitness)
        if self._tester.sees_collapse:
            self._go_back_to(self._tester.best)
        return improved

    def _go_back_to(self, best: Verdict) -> None:
        """After one bad update every walker falls, and what they then see teaches nothing of walking."""
        self._worker.network.load_state_dict(best.weights)
        self._shared.weights.copy_(self._worker.weights)
        self._log.warning(f"The policy has collapsed, so it goes back to its weights of step {best.steps}")

    def _report(self, checked: bool) -> None:
        fitness, tasks = self._tester.fitness if checked else None, self._worker.tasks
        self._dashboard.scalars(self.reporter.write_row(self._worker.iteration, fitness, tasks.metrics()))
        if checked:
            self.reporter.write_levels(tasks.levels())
        if checked and self._config.logger != "console":
            self._dashboard.pictures(self._model(self._worker.network.state_dict(), self.steps))

    def _finish(self) -> Verdict:
        self._workers.stop()
        self._save()
        # A run that is given more steps later drops these closing rows, and goes on as if unbroken.
        self._worker.write_log()
        iteration = self._worker.iteration
        if iteration % self._config.step_test or not self._tester.history:
            self._tester.check(iteration, self.steps)
            self._callbacks.after_check(self.steps, self._tester.fitness)
            has_its_row = self._reviewed == iteration > 0 and self._worker.report_is_due
            if not has_its_row:
                self._report(checked=True)
        verdict = self._tester.choose(self.steps)
        self._save_best(verdict)
        return verdict

    def _model(self, weights: dict[str, torch.Tensor], steps: int) -> Model:
        """A shared policy is saved for the population's centre, as an ordinary model."""
        settings = self._config.plain()
        if self._population:
            body = self._population.tested_body()
            weights = fold_context(weights, self._shared.shape, self._population.contexts(np.array([body])))
            settings |= {"scale_legs": 1.0, "legs": list(body.legs), **body.physics._asdict()}
        return Model(weights, settings, steps)

    def _save_best(self, verdict: Verdict) -> None:
        write_atomically(self._run.best_model, pack_model(self._model(verdict.weights, verdict.steps)))

    def _save(self, with_best: bool = False) -> None:
        """last.pt holds the best weights too, and goes first, so the two files cannot disagree."""
        self._worker.refresh()
        if self._callbacks.resumable:
            self._save_checkpoint()
        if with_best and self._tester.best is not None:
            self._save_best(self._tester.best)
        self._saved_at = time.monotonic()

    def _save_checkpoint(self) -> None:
        progress = {
            "shared": self._shared.snapshot(),
            "worker": self._worker.snapshot(),
            "tester": self._tester.snapshot(),
            "metrics": self.reporter.snapshot(),
            "reviewed": self._reviewed,
            "sizes": {name: grown_size(self._run.logs / name) for name in self._growing_files()},
        }
        weights = self._worker.network.state_dict()
        if self._population:
            progress |= {"population": self._population.snapshot(), "weights_with_context": weights}
        model = self._model(weights, self.steps)
        write_atomically(self._run.checkpoint, pack_model(model._replace(progress=progress)))
