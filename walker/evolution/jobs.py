"""One evaluation, as a worker does it. Plain values go in and come out, so workers need no shared disk."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from walker.agent.batched import network_of
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.evaluation.fitness import fitness_function
from walker.evolution.outcome import Outcome, measured
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext, JobResult
from walker.runs.folder import RunFolder
from walker.runs.models import unpack_model
from walker.support.observer import Observer, Progress
from walker.support.seeds import draw_seeds
from walker.training.callbacks import Callbacks
from walker.training.simulators import device_of
from walker.training.tester import play_episodes
from walker.training.train import train_in

FITNESS = 100  # a purpose of seeds, apart from all of training's


class Trial(Callbacks):
    """Stops a training whose best fitness is under `prune_threshold` at a check after `prune_steps`."""

    resumable = False  # a checkpoint of thousands of walkers would hold up a whole GPU
    test_seed: int

    def __init__(self, test_seed: int, prune_threshold: float = float("-inf"), prune_steps: int = 0) -> None:
        self.test_seed = test_seed
        self.prune_threshold = prune_threshold
        self.prune_steps = prune_steps
        self.checks: list[tuple[int, float]] = []

    def after_check(self, steps: int, fitness: float) -> None:
        self.checks.append((steps, fitness))

    def should_stop(self) -> bool:
        if not self.checks or self.checks[-1][0] < self.prune_steps:
            return False
        return max(fitness for _, fitness in self.checks) < self.prune_threshold


class Job(NamedTuple):
    """Train by `training` from `model`, either of which may be None, and then test by `test`.

    `test` holds the same rules for every candidate, whatever its genes say, with the candidate's body.
    """

    training: dict[str, Any] | None
    model: bytes | None
    trial: Trial
    test: dict[str, Any]
    episodes: int


Evaluate = Callable[[Mapping[str, Job]], Iterator[tuple[str, Outcome]]]


def _merged_logs(run: RunFolder) -> str:
    lines = [line for path in sorted(run.logs.glob("*.log")) for line in path.read_text("utf-8").splitlines(True)]
    return "".join(sorted(lines, key=lambda line: line.partition(" | ")[0]))


def _train(context: JobContext, job: Job, training: TrainConfig) -> Outcome:
    run = RunFolder(context.folder, context.folder, "train")
    try:
        start = unpack_model(job.model, training.network) if job.model else None
        result = train_in(run, training, start, context, job.trial)
    except RunError as error:  # its log shows what led up to this
        return Outcome(troubles=(str(error),), log=_merged_logs(run))
    checks = [fitness for steps, fitness in job.trial.checks if steps <= job.trial.prune_steps]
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
    network = network_of(unpack_model(model, test.network)).to(device_of(test))
    ends = play_episodes(network, test, draw_seeds(job.episodes, job.trial.test_seed, FITNESS))
    return measured(outcome, ends, test.walker_body, fitness_function(test.fitness))


def _outcome_of(result: JobResult) -> Outcome:
    outcome: Outcome = result.value or Outcome()
    return outcome._replace(seconds=result.seconds, troubles=result.troubles + outcome.troubles)


def evaluator(executor: JobExecutor, tick: Callable[[], None]) -> Evaluate:
    """All evaluation goes through the function that this returns: jobs in, outcomes out as they finish."""

    def evaluate(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        if any(job.test["gpu_ids"][0] >= 0 for job in jobs.values()):
            results = executor.run_on_gpus(run_job, jobs, lambda job: job.test["gpu_ids"][0], tick)
        else:
            results = executor.finished({key: executor.submit(run_job, job) for key, job in jobs.items()}, tick)
        return ((key, _outcome_of(result)) for key, result in results)

    return evaluate


class _ObservedContext(JobContext):
    def __init__(self, folder: Path, observer: Observer) -> None:
        super().__init__(folder)
        self._observer = observer

    def progress(self, progress: Progress) -> None:
        self._observer.progress(progress._replace(task="training the baseline"))


def evaluator_in_this_process(observer: Observer) -> Evaluate:
    """For a training that has workers of its own."""

    def evaluate(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        for key, job in jobs.items():
            with TemporaryDirectory() as folder:
                outcome = run_job(_ObservedContext(Path(folder), observer), job)
            yield key, outcome

    return evaluate
