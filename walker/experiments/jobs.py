"""The job that trains one member, an estimate of how long those take, and the group's progress through them."""

import time
from collections.abc import Sequence

from walker.config.training import TrainConfig
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext
from walker.runs.folder import RunFolder
from walker.runs.models import unpack_model
from walker.runs.status import MAIN_TASKS, Watched
from walker.support.observer import Observer, Progress
from walker.training.preflight import SECONDS_PER_SCORED_EPISODE
from walker.training.probe import seconds_per_step
from walker.training.train import checkpoint_of, train_in


def train_member(context: JobContext, run: RunFolder, config: TrainConfig, model: bytes | None) -> bool:
    """Train in the run's folders, from its checkpoint if it has one, so a retry loses only the last few seconds."""
    with run.held():
        start = checkpoint_of(run, config) or (unpack_model(model, config.network) if model else None)
        run.reopen(config)
        train_in(run, config, start, Watched(run, context))
    return True


def estimate_seconds(configs: Sequence[TrainConfig], executor: JobExecutor) -> float | None:
    """Return how long these trainings will take, if every step costs what it does in the first. None if that fails."""
    step_seconds = seconds_per_step(configs[0], executor)
    if step_seconds is None:
        return None
    each = [step_seconds * config.total_steps + config.test_episodes * SECONDS_PER_SCORED_EPISODE for config in configs]
    return float(max(*each, sum(each) / executor.size))


class GroupProgress(Observer):
    """Reports the share of a group's members that is done, which never falls, also from one resume to the next.

    It is the observer of a member that runs in this process, whose progress then counts as a part of one member.
    """

    def __init__(self, task: str, members: int, finished: int, observer: Observer) -> None:
        self._task = task
        self._members = members
        self._ended = finished
        self._observer = observer
        self._share = finished / members
        self.expect(0, 1, None)

    def expect(self, runs: int, at_once: int, seconds: float | None) -> None:
        """Start the clock on so many runs, which go `at_once` at a time and are estimated to take `seconds`."""
        self._runs = runs
        self._at_once = at_once
        self._seconds = seconds
        self._ended_before = self._ended
        self._began = time.monotonic()

    def member_ended(self) -> None:
        self._ended += 1
        ended = self._ended - self._ended_before
        if ended % self._at_once == 0:  # once a whole round has ended, the true speed is known
            self._seconds = (time.monotonic() - self._began) * self._runs / ended

    def report(self, part: float = 0.0, doing: str = "") -> None:
        """Tell the observer. `part` is the sum of the shares done of the members that are running."""
        self._share = max(self._share, min((self._ended + part) / self._members, 1.0))
        elapsed = time.monotonic() - self._began
        left = None if self._seconds is None else max(self._seconds - elapsed, 0.0)
        detail = ", ".join(filter(None, [f"{self._ended} of {self._members} runs", doing]))
        self._observer.progress(Progress(self._task, self._share, left, detail))

    def note(self, text: str) -> None:
        self._observer.note(text)

    def progress(self, progress: Progress) -> None:
        # Until a member has ended, the first one's own estimate is the only guide.
        if self._ended == self._ended_before and progress.seconds_left is not None:
            self._seconds = (time.monotonic() - self._began + progress.seconds_left) * self._runs
        part = progress.done if progress.task == MAIN_TASKS["evolve"] else 0.0  # other tasks have shares of their own
        self.report(part, ", ".join(filter(None, [progress.task, progress.detail])))
