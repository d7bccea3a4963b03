"""What rank 0 does besides learning: it starts the other ranks, tests, reports and saves."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import torch

from walker.config.training import TrainConfig
from walker.envs.constants import edited_constants
from walker.errors import InputError
from walker.evaluation.walking import with_advice
from walker.learning.network import ActorCritic, fold_context, network_of, with_context
from walker.runs.archive import with_arrays
from walker.runs.folder import RunFolder
from walker.runs.logs import Log
from walker.runs.migrations import current_progress
from walker.runs.models import Model, course_for, load_model, pack_model
from walker.runs.tables import go_back_to, synced_marks
from walker.support.files import write_atomically
from walker.support.observer import Observer
from walker.support.user_code import UserCode
from walker.training.callbacks import Callbacks, Status
from walker.training.dashboards import open_dashboard
from walker.training.metrics import MetricsWriter, RankLog, closing_line
from walker.training.pace import Pace, schedules_start
from walker.training.shared import SharedState
from walker.training.tester import TestedWeights, Tester, gets_far
from walker.training.worker import Worker
from walker.training.worker_group import WorkerGroup

SECONDS_BETWEEN_SAVES = 10.0
SECONDS_BETWEEN_POLLS = 0.05  # between polls of the other ranks, since an iteration can take as little as a millisecond
GROWING_FILES = ("*.log", "rank_*.csv", "metrics.csv", "levels.csv", "tasks.csv")


def _first_network(config: TrainConfig, start: Model | None, context_size: int) -> ActorCritic:
    """Return a new network, or one with the weights of `start`.

    A shared policy has extra inputs, its context. If `start` has no weights for those, they begin at zero.
    """
    network = ActorCritic(config.shape._replace(context_size=context_size), config.seed)
    if start and start.progress and context_size:
        network.load_state_dict(start.progress["weights_with_context"])
    elif start:
        loaded = network_of(start._replace(settings=start.settings | {"network": config.network}))
        network.load_state_dict(with_context(loaded.state_dict(), network.shape))
    return network


class Session:
    """Sets up, tests and saves a training in the folders of `run`. `loop.train_rank_0` drives it.

    `start` gives the first weights, if any; if it holds progress, the session goes on from there. `stack` closes
    the logs and ends the other ranks.
    """

    def __init__(
        self,
        config: TrainConfig,
        run: RunFolder,
        start: Model | None,
        callbacks: Callbacks,
        observer: Observer,
        stack: ExitStack,
    ) -> None:
        self._config = config
        self._run = run
        self._callbacks = callbacks
        self._observer = observer
        saved = current_progress(start.progress, start.settings) if start and start.progress else None
        network = _first_network(config, start, callbacks.context_size)
        for name in self._growing_files():  # what was written after the checkpoint is about to be done again
            go_back_to(run.logs / name, saved["sizes"].get(name, 0) if saved else 0)

        # A resume with fewer workers keeps the counters of the old ranks. Adding them to another rank's would change
        # that rank's iteration number.
        self._shared = SharedState(network, max(config.workers, len(saved["shared"]["counters"]) if saved else 0))
        self._pace = Pace(config, self._shared)
        if saved:
            self._shared.restore(with_arrays(saved["shared"]))
            self._pace.restore(with_arrays(saved["pace"]))
        elif start and gets_far(network, config, callbacks):
            self._pace.start_fine_tuning()
        else:
            self._pace.start_afresh(course_for(start, {}).walker_body if start else None)
        self._log = stack.enter_context(RankLog(run.logs, 0, callbacks.name if config.workers == 1 else None))
        self.worker = Worker(config, self._shared, 0, self._log)
        tester_log = stack.enter_context(Log(run.logs / "tester.log"))
        self._tester = Tester(config, self.worker.network, tester_log, callbacks)
        self._metrics = MetricsWriter(config, run, self._shared)
        self._dashboard = stack.enter_context(open_dashboard(config, run, self.steps))
        saved_worker = with_arrays(saved["worker"]) if saved else None
        self._workers = WorkerGroup(config, self._shared, run.logs, saved_worker)
        stack.callback(self._end_logs)
        stack.callback(self._workers.stop)

        # The last iteration whose tests and reports are done. Loaded weights are tested before they are touched.
        self._reviewed = -1 if start else 0
        if saved and saved_worker:
            self.worker.restore(saved_worker)
            self._tester.restore(saved["tester"])
            self._metrics.restore(saved["metrics"])
            self._reviewed = saved["reviewed"]
            if "population" in saved:
                callbacks.restore(with_arrays(saved["population"]))
        self._is_resumed = saved is not None and self.steps > 0
        self._schedules_run = self._is_resumed and self.steps >= schedules_start(config, self._shared.pace)
        self._bodies = np.empty(0)
        self._share_bodies()
        self._next_poll = 0.0
        self._has_unsaved_best = True

    @property
    def steps(self) -> int:
        return self._shared.steps

    def begin(self, other_ranks: Callable[[Worker], None]) -> None:
        """Start the clock, save a first checkpoint, and run `other_ranks` in a new process for each other rank."""
        for warning in filter(None, (edited_constants(), *self._lost_states())):
            self._observer.note(f"Warning: {warning}")
            self._log.warning(warning)
        self._metrics.start_clock()
        self.save()
        if not self.is_over():
            self._workers.start(other_ranks)

    def _lost_states(self) -> list[str]:
        """Return a warning for each of the user's classes whose state this resume could not restore."""
        codes = (self._config.algo, self._config.curriculum) if self._is_resumed else ()
        return [
            f"{code.name} has no snapshot() and restore(), so any state that it kept starts afresh at this resume."
            for code in codes
            if isinstance(code, UserCode) and not hasattr(code.load(), "snapshot")
        ]

    def ended_by(self) -> str | None:
        """Return what has ended the training, or None if it is to go on."""
        config = self._config
        if self._tester.solved:
            return "stop_when_solved"
        if self._callbacks.should_stop():
            return "stopped_early"
        if self.steps >= config.total_steps:
            return "total_steps"
        is_late = config.max_seconds is not None and self._metrics.seconds_this_call >= config.max_seconds
        return "max_seconds" if is_late else None

    def is_over(self) -> bool:
        return self.ended_by() is not None

    def supervise(self) -> None:
        """Restart ranks that were killed, and report progress."""
        if self._config.logger != "console":
            self._dashboard.gather(self.worker.samples())
        if time.monotonic() < self._next_poll:
            return
        self._next_poll = time.monotonic() + SECONDS_BETWEEN_POLLS
        for news in self._workers.supervise():
            self._log.warning(news)
            self._observer.note(news)
        self._observer.progress(self._metrics.progress())

    def stop_workers(self) -> None:
        self._workers.stop()

    def _end_logs(self) -> None:
        """End each rank's log with its counts. The other ranks are gone by now, so each file still has one writer."""
        if self._callbacks.why_stopped:
            self._log.info(f"{self._log.name} is stopped at step {self.steps}: {self._callbacks.why_stopped}")
        self._log.info(closing_line(self._log.name, self._shared.of_rank(0)))
        for rank in range(1, self._config.workers):
            if (path := self._run.logs / f"rank_{rank}.log").exists():
                with Log(path) as log:
                    log.info(closing_line(f"Rank {rank}", self._shared.of_rank(rank)))

    # Testing and reporting

    def test_if_due(self) -> bool:
        """Run the callbacks, the tester and the report, as each is due. Return whether there is a new best.

        An interrupt in the tester leaves all of it still due.
        """
        self._pace.update()
        self._log_start_of_schedules()
        status = Status(self.steps, self._shared.pace.walking_since, self.worker.tasks.picked_levels)
        self._callbacks.after_iteration(status, self._tester.play)
        self._share_bodies()
        iteration = self.worker.iteration
        check_is_due = iteration % self._config.step_test == 0
        if not check_is_due and self.is_over():
            return False  # `finish` writes this row instead, with a fitness
        improved = False
        if self._reviewed < iteration and self.worker.report_is_due:
            if check_is_due:
                improved = self._check()
                if self._tester.sees_collapse:
                    self._go_back_to_best()
            self._report(check_is_due)
        self._reviewed = iteration
        return improved

    def _log_start_of_schedules(self) -> None:
        pace = self._shared.pace
        if self._schedules_run or self.steps < schedules_start(self._config, pace):
            return
        self._schedules_run = True
        cause = (
            "at their deadline, though the walkers do not walk yet"
            if pace.walking_since is None
            else "because the walkers now walk"
        )
        cause = "three quarters of the way through, to fine-tune the loaded model" if pace.is_fine_tuning else cause
        self._log.info(f"The schedules start at step {self.steps}, {cause}")

    def _share_bodies(self) -> None:
        """Copy the callbacks' bodies, if they have changed, into the shared pool that every rank draws from."""
        bodies = self._callbacks.training_bodies()
        if bodies is None or np.array_equal(bodies, self._bodies):
            return
        self._bodies = bodies.copy()
        pool = np.resize(np.hstack([bodies, self._callbacks.contexts(bodies)]), self._shared.pool.shape)
        if not np.array_equal(pool, self._shared.pool):
            self._shared.pool[:] = pool
            self._shared.pool_version += 1

    def _check(self) -> bool:
        improved = self._tester.check(self.worker.iteration, self.steps)
        self._callbacks.after_check(self.steps, self._tester.figures["fitness"])
        return improved

    def _go_back_to_best(self) -> None:
        """Restore the best weights after the policy has collapsed.

        One bad update can make every walker fall, and such episodes give the policy nothing to learn from.
        """
        best = self._tester.best
        assert best is not None
        self.worker.network.load_state_dict(best.weights)
        self._shared.weights.copy_(self.worker.weights)
        self._log.warning(f"The policy has collapsed, so it goes back to its weights of step {best.steps}")

    def _report(self, checked: bool) -> None:
        worker = self.worker
        tested = self._tester.figures if checked else {}
        row = self._metrics.write_row(worker.iteration, worker.schedule(), tested, worker.curriculum_metrics())
        self._dashboard.scalars(row)
        if checked:
            self._metrics.write_levels(worker.tasks.levels())
        if checked and self._config.logger != "console":
            self._dashboard.pictures(self._model(worker.network.state_dict(), self.steps))

    def finish(self) -> dict[str, Any]:
        """Stop the other ranks, test a last time, save the best weights, and return the training's result."""
        self._workers.stop()
        self.save()
        # A run that is given more steps later drops these closing rows, and goes on as if unbroken.
        self.worker.write_log()
        iteration = self.worker.iteration
        if iteration % self._config.step_test or not self._tester.history:
            self._check()
            has_its_row = self._reviewed == iteration > 0 and self.worker.report_is_due
            if not has_its_row:
                self._report(checked=True)
        earlier = self._earlier_best()
        chosen, why_not = self._tester.choose(self.steps, earlier)
        self._save_best(chosen)
        return {
            "fitness": chosen.fitness,
            "steps": self.steps,
            "seconds": round(self._metrics.seconds, 3),
            "preset": self._config.preset,
            "total_steps": self._config.total_steps,
            "ended_by": self.ended_by(),
            "best_is_earlier_model": earlier is not None and chosen.steps == earlier.steps,
            "stopped_early": self._callbacks.should_stop(),
            "best_is_loaded_model": chosen.steps == 0 and self._config.load is not None,
            "walks": why_not is None,
            "why_not": with_advice(why_not, self._config),
        }

    def _earlier_best(self) -> Model | None:
        """Return the old best.pt if this resumes a training that had finished, and otherwise None.

        An evolution gets None, because it compares its old and new winners itself.
        """
        if self._run.kind == "train" and (self._run.logs / "result.json").exists():
            with suppress(InputError):  # one that is lost or damaged is about to be written again
                return load_model(self._run.models / "best.pt")
        return None

    # Saving

    def save_if_due(self, improved: bool) -> None:
        """Save every few seconds, and on a CPU also after a new best.

        A GPU's checkpoint holds thousands of walkers. Saving it after each new best would take a quarter of the time.
        """
        self._has_unsaved_best |= improved
        is_late = time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES
        if is_late or (improved and not self._config.on_gpu):
            self.save()

    def save(self) -> None:
        """Write last.pt, and best.pt if it is new. last.pt holds the best weights too, so the two cannot disagree."""
        self.worker.fetch_weights()
        if self._callbacks.resumable:
            self._save_checkpoint()
        if self._has_unsaved_best and self._tester.best is not None:
            self._save_best(self._tester.best)
        self._has_unsaved_best = False
        self._saved_at = time.monotonic()

    def _save_best(self, chosen: TestedWeights) -> None:
        write_atomically(self._run.best_model, pack_model(self._model(chosen.weights, chosen.steps)))

    def _save_checkpoint(self) -> None:
        progress = {
            "shared": self._shared.snapshot(),
            "worker": self.worker.snapshot(),
            "tester": self._tester.snapshot(),
            "metrics": self._metrics.snapshot(),
            "pace": self._pace.snapshot(),
            "reviewed": self._reviewed,
            "sizes": synced_marks(self._run.logs, self._growing_files()),
        }
        weights = self.worker.network.state_dict()
        callbacks_state = self._callbacks.snapshot()
        if callbacks_state is not None:
            progress |= {"population": callbacks_state, "weights_with_context": weights}
        model = self._model(weights, self.steps)
        write_atomically(self._run.checkpoint, pack_model(model._replace(progress=progress)))

    def _model(self, weights: dict[str, torch.Tensor], steps: int) -> Model:
        """Return these weights as a model to save. A shared policy becomes an ordinary one, for the tested body."""
        settings = self._config.plain()
        body = self._callbacks.tested_body()
        if body is not None:
            weights = fold_context(weights, self._shared.shape, self._callbacks.contexts(np.array([body])))
            settings |= {"scale_legs": 1.0, "legs": list(body.legs), **body.physics._asdict()}
        return Model(weights, settings, steps)

    def _growing_files(self) -> list[str]:
        patterns = *GROWING_FILES, *self._callbacks.growing_files
        return sorted({path.name for pattern in patterns for path in self._run.logs.glob(pattern)})
