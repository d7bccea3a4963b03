"""Picks the executor that the settings ask for, before any folder is made."""

from collections.abc import Iterable

from walker.config.execution import ExecutorSettings
from walker.config.training import TrainConfig
from walker.execution.cluster import DaskExecutor
from walker.execution.executors import JobExecutor, LocalExecutor
from walker.support.observer import Observer
from walker.training.machine import check_requirements, compile_kernels
from walker.training.preflight import check_user_code

SECONDS_PER_SCORED_EPISODE = 0.5  # for estimates made before any episode has been played


def make_executor(settings: ExecutorSettings, trainings: Iterable[TrainConfig], observer: Observer) -> JobExecutor:
    if not settings.is_local:
        for training in trainings:
            check_user_code(training)
        return DaskExecutor(settings.scheduler, settings.stall_seconds)
    for training in trainings:
        check_requirements(training)
        compile_kernels(training, observer)
    return LocalExecutor(settings.workers, settings.stall_seconds)


def gpu_in_turn(gpu_ids: tuple[int, ...], turn: int) -> list[int]:
    return [gpu_ids[turn % len(gpu_ids)]]
