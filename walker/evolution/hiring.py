"""Picks the executor that the settings ask for, before any folder is made."""

from collections.abc import Iterable

from walker.config.training import TrainConfig
from walker.config.workforce import WorkforceSettings
from walker.evolution.cluster import ClusterWorkforce
from walker.evolution.executors import LocalWorkforce, Workforce
from walker.observer import Observer
from walker.training.train import check_machine, compile_simulator

SECONDS_PER_SCORED_EPISODE = 0.5  # for estimates made before any episode has been played


def hire(settings: WorkforceSettings, trainings: Iterable[TrainConfig], observer: Observer) -> Workforce:
    if not settings.is_local:
        return ClusterWorkforce(settings.scheduler, settings.stall_seconds)
    for training in trainings:
        check_machine(training)
        compile_simulator(training, observer)
    return LocalWorkforce(settings.workers, settings.stall_seconds)


def gpu_in_turn(gpu_ids: tuple[int, ...], turn: int) -> list[int]:
    return [gpu_ids[turn % len(gpu_ids)]]
