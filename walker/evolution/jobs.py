"""One evaluation, as a worker does it. Plain values go in and come out, so workers need no shared disk."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from walker.agent.policy import network_of
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.execution.executors import JobExecutor, LocalExecutor
from walker.execution.gpu_groups import groups, run_group
from walker.execution.supervisor import JobContext, JobResult
from walker.physics import state
from walker.runs.folder import RunFolder
from walker.runs.models import unpack_model
from walker.runs.tables import read_rows
from walker.training.session import Trial
from walker.training.simulators import device_of, draw_seeds
from walker.training.tester import play_episodes
from walker.training.train import train_in

FITNESS = 100  # a purpose of seeds, apart from all of training's


class Job(NamedTuple):
    """Train by `training` from `model`, either of which may be None, and then test by `test`.

    `test` holds the same rules for every candidate, whatever its genes say, with the candidate's body.
    """

    training: dict[str, Any] | None
    model: bytes | None
    trial: Trial
    test: dict[str, Any]
    episodes: int


class Outcome(NamedTuple):
    """With no fitness, it failed. `halfway` is its best check up to the point where losers are stopped."""

    fitness: float | None = None
    energy: float | None = None
    steps: int = 0
    halfway: float | None = None
    stopped: bool = False
    seconds: float = 0.0
    troubles: tuple[str, ...] = ()
    log: str = ""
    model: bytes | None = None


Evaluate = Callable[[Mapping[str, Job]], Iterator[tuple[str, Outcome]]]


def _merged_logs(run: RunFolder) -> str:
    lines = [line for path in sorted(run.logs.glob("*.log")) for line in path.read_text("utf-8").splitlines(True)]
    return "".join(sorted(lines, key=lambda line: line.partition(" | ")[0]))


def _train(context: JobContext, job: Job, training: TrainConfig) -> Outcome:
    run = RunFolder(context.folder, context.folder, "train")
    try:
        result = train_in(run, training, unpack_model(job.model) if job.model else None, context, job.trial)
    except RunError as error:  # its log shows what led up to this
        return Outcome(troubles=(str(error),), log=_merged_logs(run))
    rows = read_rows(run.logs / "metrics.csv")
    checks = [float(row["fitness"]) for row in rows if row["fitness"] and int(row["steps"]) <= job.trial.prune_steps]
    return Outcome(
        steps=result["steps"],
        halfway=max(checks, default=None),
        stopped=result["stopped_early"] and result["steps"] < training.total_steps,
        log=_merged_logs(run),
        model=run.best_model.read_bytes(),
    )


def run_job(context: JobContext, job: Job) -> Outcome:
    outcome = _train(context, job, TrainConfig.build(job.training)) if job.training else Outcome()
    model = outcome.model or job.model
    if outcome.troubles or model is None:
        return outcome
    test = TrainConfig.build(job.test)
    network = network_of(unpack_model(model)).to(device_of(test))
    ends = play_episodes(network, test, draw_seeds(job.episodes, job.trial.test_seed, FITNESS)).astype(float)
    fitness, energy = (float(ends[:, column].mean()) for column in (state.EPISODE_RETURN, state.EPISODE_EFFORT))
    return outcome._replace(fitness=fitness, energy=energy)


def settled(outcome: Outcome) -> Outcome:
    """A fitness that is not a number is a failure."""
    if outcome.fitness is None or math.isfinite(outcome.fitness + (outcome.energy or 0)):
        return outcome
    return outcome._replace(fitness=None, energy=None, troubles=(*outcome.troubles, "its fitness is not finite"))


def _outcome_of(answer: JobResult) -> Outcome:
    outcome: Outcome = answer.value or Outcome()
    return outcome._replace(seconds=answer.seconds, troubles=answer.troubles + outcome.troubles)


def _evaluate_on_gpus(
    executor: JobExecutor, tick: Callable[[], None], jobs: Mapping[str, Job]
) -> Iterator[tuple[str, Outcome]]:
    """The jobs of a GPU share a process, for only then does their work overlap."""
    by_gpu: dict[int, list[str]] = {}
    for key, job in jobs.items():
        by_gpu.setdefault(job.test["gpu_ids"][0], []).append(key)
    at_least = 1 if isinstance(executor, LocalExecutor) else -(-executor.size // len(by_gpu))
    # A job is never resumed, and a checkpoint of thousands of walkers would hold up its whole group.
    light = {key: job._replace(trial=job.trial._replace(resumable=False)) for key, job in jobs.items()}
    futures = {
        tuple(group): executor.submit(run_group, run_job, [light[key] for key in group])
        for keys in by_gpu.values()
        for group in groups(keys, at_least)
    }
    for group, whole in executor.finished(futures, tick):
        for key, own in zip(group, whole.value or [JobResult(None, whole.seconds)] * len(group), strict=True):
            yield key, _outcome_of(own._replace(troubles=whole.troubles + own.troubles))


def evaluator(executor: JobExecutor, tick: Callable[[], None]) -> Evaluate:
    """All evaluation goes through the function that this returns: jobs in, outcomes out as they finish."""

    def evaluate(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        if any(job.test["gpu_ids"][0] >= 0 for job in jobs.values()):
            return _evaluate_on_gpus(executor, tick, jobs)
        answers = executor.finished({key: executor.submit(run_job, job) for key, job in jobs.items()}, tick)
        return ((key, _outcome_of(answer)) for key, answer in answers)

    return evaluate
