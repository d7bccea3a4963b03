"""How long a group's trainings will take."""

import time
from collections.abc import Callable, Sequence, Sized

from walker.config.training import TrainConfig
from walker.execution.executors import JobExecutor
from walker.experiments import member_jobs
from walker.support.observer import Observer, Progress
from walker.training.placement import SECONDS_PER_SCORED_EPISODE


def estimate_seconds(configs: Sequence[TrainConfig], executor: JobExecutor) -> float | None:
    """Each step is taken to cost what it does in the first training."""
    probe = {0: executor.submit(member_jobs.probe_seconds, configs[0].plain())}
    ((_, result),) = executor.finished(probe, lambda: None)
    if result.value is None:
        return None
    each = [
        result.value * config.total_steps / configs[0].total_steps + config.test_episodes * SECONDS_PER_SCORED_EPISODE
        for config in configs
    ]
    return float(max(*each, sum(each) / executor.size))


def progress_reporter(
    task: str, done: Sized, count: int, workers: int, estimate: float | None, observer: Observer
) -> Callable[[], None]:
    """To be called often, while `done` grows to `count`."""
    began, ends_at, seen = time.monotonic(), estimate, 0

    def report() -> None:
        nonlocal ends_at, seen
        elapsed = time.monotonic() - began
        if len(done) > seen and len(done) % workers == 0:  # a whole round tells the true pace
            ends_at, seen = elapsed * count / len(done), len(done)
        left = None if ends_at is None else max(ends_at - elapsed, 0.0)
        observer.progress(Progress(task, len(done) / count, left, f"{len(done)} of {count} runs"))

    return report
