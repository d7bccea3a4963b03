"""The spawned workers, ranks 1 and up. Rank 0 works in the training's own process, and supervises them."""

import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import torch

from walker.config.training import TrainConfig
from walker.errors import InputError, RunError
from walker.runs.logs import Log
from walker.support.children import Child, cause_of_death, end_child, start_child
from walker.training.metrics import RankLog
from walker.training.shared import SharedState
from walker.training.worker import Worker

MOST_RESTARTS = 3  # of one rank
GRACE_SECONDS = 0.5


def _run_rank(
    work: Callable[[Worker], None],
    config: TrainConfig,
    shared: SharedState,
    rank: int,
    logs: Path,
    saved: dict[str, Any] | None,
    outcome: Connection,
) -> None:
    """Make a worker and call `work` with it. `outcome` is sent an error's text, or an empty one."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    torch.set_num_threads(1)
    try:
        with RankLog(logs, rank) as log:
            try:
                worker = Worker(config, shared, rank, log)
                if saved:
                    worker.restore_learning(saved)
                work(worker)
            except Exception:
                log.warning(traceback.format_exc())
                raise
        outcome.send("")
    except Exception as error:
        outcome.send(str(error) if isinstance(error, InputError | RunError | OSError) else repr(error))


class WorkerGroup:
    """The processes of ranks 1 and up. In a resumed run, `saved` is the snapshot of rank 0's worker."""

    def __init__(self, config: TrainConfig, shared: SharedState, logs: Path, saved: dict[str, Any] | None) -> None:
        self._saved = saved and {key: saved[key] for key in ("algorithm", "tasks")}
        self._config = config
        self._shared = shared
        self._logs = logs
        self._members: dict[int, tuple[Child, Connection]] = {}
        self._restarts = dict.fromkeys(range(1, config.workers), 0)

    def start(self, work: Callable[[Worker], None]) -> None:
        """Start a process for each rank, which calls `work` with its worker."""
        self._work = work
        for rank in self._restarts:
            (self._logs / f"rank_{rank}.log").touch()  # a short run may end before the rank is up
            self._start(rank)

    def _start(self, rank: int) -> None:
        listening, speaking = Pipe(duplex=False)
        with speaking:
            arguments = self._work, self._config, self._shared, rank, self._logs, self._saved, speaking
            self._members[rank] = start_child(_run_rank, *arguments), listening

    def supervise(self) -> list[str]:
        """Restart workers that were killed, and return that news. One that raised ends the run, with its cause."""
        news = []
        for rank, (process, listening) in list(self._members.items()):
            if not listening.poll():
                continue
            try:
                failure, death = listening.recv(), None
            except EOFError:
                failure, death = "", cause_of_death(process)
            self._end(rank)
            if failure:
                raise RunError(f"rank {rank} failed: {failure}")
            if death:
                self._restarts[rank] += 1
                if self._restarts[rank] > MOST_RESTARTS:
                    raise RunError(f"rank {rank} {death}, after {MOST_RESTARTS} restarts")
                self._start(rank)
                news.append(f"Rank {rank} {death}, and has been restarted")
        return news

    def _end(self, rank: int, grace: float = 0.0) -> None:
        process, listening = self._members.pop(rank)
        end_child(process, grace)
        listening.close()

    def stop(self) -> None:
        self._shared.stopping[0] = 1
        ranks = list(self._members)
        for rank in ranks:
            self._end(rank, GRACE_SECONDS / len(self._restarts))
        for rank in ranks:  # each is gone by now, so its file still has just one writer
            if (path := self._logs / f"rank_{rank}.log").stat().st_size == 0:
                with Log(path) as log:
                    log.info(f"Rank {rank} took no steps: the training ended while its process was still starting")
