"""A job trains one walker and tests it. Plain values go in and come out, so workers need no shared disk."""

import math
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from walker.config.evolution import EvolveConfig
from walker.config.genes import body_options
from walker.config.training import TrainConfig
from walker.errors import InputError, RunError
from walker.evaluation.fitness import fitness_function
from walker.evolution.outcome import Outcome, measured
from walker.evolution.space import BODY_OPTIONS, Genome, Space
from walker.execution.executors import JobExecutor
from walker.execution.supervisor import JobContext, ObservedContext
from walker.learning.episodes import bodies_played, play_on_course
from walker.learning.network import network_of
from walker.runs.folder import RunFolder
from walker.runs.logs import merged_logs
from walker.runs.migrations import deciding_a_job
from walker.runs.models import Model, pack_model, unpack_model
from walker.support.digests import content_digest
from walker.support.observer import Observer
from walker.support.seeds import Purpose, derived_seed, draw_seeds
from walker.support.user_code import settings_key
from walker.training.callbacks import Callbacks
from walker.training.preflight import gpu_in_turn
from walker.training.train import checkpoint_of, train_in

CHECKS = 4  # how often the tester checks a candidate during its training
# A test's episodes, as multiples of tester_episodes.
GENERATION_MULTIPLE = 2
FINAL_MULTIPLE = 8
# After a long training, tests play more episodes. Good walkers differ mostly in rare falls, which take many episodes to
# see, and those cost little next to such a training.
LONG_TRAINING = 4_000_000
LONG_TRAINING_MULTIPLE = 4
# These do not decide a job's outcome. The default of step_test follows the workers, and `preset` is only a name.
NOT_DECIDING = {"workers", "step_test", "gpu_ids", "log_dir", "model_dir", "preset"}
Options = Mapping[str, Any]


class Trial(Callbacks):
    """The callbacks of a candidate's training, which stop it early if it is weak or out of time.

    It is stopped if its best fitness is under `prune_threshold` at a check after `prune_steps`. It is also stopped at
    `deadline`, which is in seconds since the epoch.

    `terrain_seed` picks the terrains of the test that follows the training. It does not affect the training's own
    checks, so that `train` can repeat the training from its settings alone.
    """

    resumable = False  # a candidate is short, and a checkpoint of thousands of walkers would hold up a whole GPU
    deadline = math.inf

    def __init__(self, terrain_seed: int, prune_threshold: float = float("-inf"), prune_steps: int = 0) -> None:
        self.terrain_seed = terrain_seed
        self.prune_threshold = prune_threshold
        self.prune_steps = prune_steps
        self.checks: list[tuple[int, float]] = []

    def after_check(self, steps: int, fitness: float) -> None:
        self.checks.append((steps, fitness))

    @property
    def is_late(self) -> bool:
        return time.time() > self.deadline

    def should_stop(self) -> bool:
        if self.is_late:
            self.why_stopped = "max_seconds has run out"
        elif self.checks and self.checks[-1][0] >= self.prune_steps:
            best = max(fitness for _, fitness in self.checks)
            if best < self.prune_threshold:
                self.why_stopped = f"pruned, as its best fitness of {best:.4g} is under {self.prune_threshold:.4g}"
        return bool(self.why_stopped)

    @property
    def halfway_fitness(self) -> float | None:
        """The best fitness of the checks up to `prune_steps`."""
        return max((fitness for steps, fitness in self.checks if steps <= self.prune_steps), default=None)


class Job(NamedTuple):
    """A training and then a test."""

    training: TrainConfig | None  # None only to test `model`
    model: bytes | None  # the weights to start from
    trial: Trial
    test: TrainConfig  # the candidate's body, under the same rules for all, whatever their genes say
    episodes: int
    folder: Path | None = None  # where its training keeps a checkpoint that outlasts the job
    genes: Options | None = None  # for its log

    def digest(self) -> str:
        """Return a hash of all that decides the job's outcome. The user's code counts by its content."""
        training, test = (
            settings_key({name: value for name, value in settings.items() if name not in NOT_DECIDING})
            for settings in (deciding_a_job(each.plain()) if each else {} for each in (self.training, self.test))
        )
        trial = (self.trial.terrain_seed, self.trial.prune_threshold, self.trial.prune_steps)
        return content_digest(repr((training, content_digest(self.model or b""), trial, test, self.episodes)).encode())


RunJobs = Callable[[Mapping[str, Job]], Iterator[tuple[str, Outcome]]]  # jobs in, outcomes out as they finish


def run_job(context: JobContext, job: Job) -> Outcome:
    """Do a job in this process, and return its figures, its log and any model that it trained."""
    outcome = _train(context, job, job.training) if job.training and not job.trial.is_late else Outcome()
    if job.trial.is_late:
        return Outcome(is_cut_off=True, log=outcome.log)
    model = outcome.model or job.model
    if outcome.troubles or model is None:
        return outcome
    test = job.test
    network = network_of(unpack_model(model, test.network))
    seeds = draw_seeds(job.episodes, job.trial.terrain_seed, Purpose.CANDIDATE_FITNESS)
    reports = play_on_course(network, test, seeds)
    played = bodies_played(test, seeds, test.walker_body)
    return measured(outcome, reports, test.walker_body, fitness_function(test.fitness), played)


def _checkpoint(run: RunFolder, training: TrainConfig) -> Model | None:
    """Return the checkpoint that an earlier attempt left in the job's folder. One that is damaged is cleared away."""
    try:
        return checkpoint_of(run, training)
    except InputError:
        shutil.rmtree(run.logs)
        return None
    finally:
        run.logs.mkdir(parents=True, exist_ok=True)


def _train(context: JobContext, job: Job, training: TrainConfig) -> Outcome:
    folder = job.folder or context.folder
    run = RunFolder(folder, folder, "train")
    job.trial.resumable = job.folder is not None
    try:
        start = _checkpoint(run, training) or (unpack_model(job.model, training.network) if job.model else None)
        result = train_in(run, training, start, context, job.trial)
    except RunError as error:  # its log shows what led up to this
        return Outcome(troubles=(str(error),), log=merged_logs(run))
    return Outcome(
        steps=result["steps"],
        halfway=job.trial.halfway_fitness,
        stopped=result["stopped_early"] and result["steps"] < training.total_steps,
        log=merged_logs(run),
        model=run.best_model.read_bytes(),
    )


def evaluator(executor: JobExecutor, tick: Callable[[], None]) -> RunJobs:
    """Return a function that runs jobs on the executor's workers, and calls `tick` while it waits."""

    def run_jobs(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        if any(job.test.on_gpu for job in jobs.values()):
            results = executor.run_on_gpus(run_job, jobs, lambda job: job.test.gpu_ids[0], tick)
        else:
            results = executor.finished({key: executor.submit(run_job, job) for key, job in jobs.items()}, tick)
        for key, result in results:
            outcome: Outcome = result.value or Outcome()
            yield key, outcome._replace(seconds=result.seconds, troubles=result.troubles + outcome.troubles)

    return run_jobs


def evaluator_in_this_process(observer: Observer) -> RunJobs:
    """Return a function that runs jobs here, one by one. It is for a training that has workers of its own."""

    def run_jobs(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        for key, job in jobs.items():
            with TemporaryDirectory() as folder:
                outcome = run_job(ObservedContext(Path(folder), observer), job)
            yield key, outcome

    return run_jobs


class JobFactory:
    """Makes an evolution's jobs, with seeds that follow from the run's own.

    In each method, `options` are those that the genes set, and `turn` picks the job's GPU.
    """

    def __init__(self, config: EvolveConfig, loaded: Model | None) -> None:
        """Set up the space of genes. `loaded` is the model that the search starts from, if it has one."""
        self.config = config
        self.space = Space(config, loaded.settings if loaded else None)
        self.loaded = pack_model(loaded) if loaded else None

    def steps_in(self, generation: int) -> int:
        """Return the steps of each training in a generation."""
        if generation == 0 and self.config.first_steps:
            return self.config.first_steps
        return self.config.steps_per_candidate

    def candidate(self, id: int, generation: int, genome: Genome, parent: bytes | None, prune_threshold: float) -> Job:
        """Return the job that trains a child, from its parent's model if it inherits one."""
        steps = self.steps_in(generation)
        options = self.space.options(genome)
        training = self._training(options, steps, self._seed(Purpose.CANDIDATE_TRAINING, id), id)
        step_test = self.config.step_test or max(steps // (CHECKS * training.rollout_steps), 1)
        training = training.renewed({"step_test": step_test})
        check_steps = step_test * training.rollout_steps
        halfway = max(steps // (2 * check_steps), 1) * check_steps
        trial = Trial(self._seed(Purpose.GENERATION_TERRAINS, generation), prune_threshold, halfway)
        return self._job(training, parent or self.loaded, options, trial, id, GENERATION_MULTIPLE)

    def retest(self, turn: int, generation: int, options: Options, model: bytes) -> Job:
        """Return the job that tests an elite on a later generation's terrains."""
        trial = Trial(self._seed(Purpose.GENERATION_TERRAINS, generation))
        return self._job(None, model, options, trial, turn, GENERATION_MULTIPLE)

    def final_test(self, turn: int, options: Options, model: bytes) -> Job:
        """Return the job that tests a model on terrains that the search has not seen."""
        return self._job(None, model, options, self._final_trial(), turn, FINAL_MULTIPLE)

    def final_training(self, turn: int, options: Options, model: bytes, steps: int, round: int = 0) -> Job:
        """Return the job that trains a finalist on. `round` counts the rounds of halving that are left."""
        training = self._training(options, steps, self._seed(Purpose.FINAL_TRAINING, round), turn)
        return self._job(training, model, options, self._final_trial(), turn, FINAL_MULTIPLE)

    def fresh_training(self, turn: int, options: Options, steps: int, repeat: int = 0) -> Job:
        """Return a job that trains the baseline, or one of the confirmation's. Jobs with one `repeat` share a seed."""
        seed = self._seed(Purpose.CONFIRMATION_TRAINING, repeat) if repeat else self.config.seed
        training = self._training({**options, "full_length": steps != self.config.confirm_steps}, steps, seed, turn)
        return self._job(training, self.loaded, options, self._final_trial(), turn, GENERATION_MULTIPLE)

    def _seed(self, purpose: Purpose, index: int) -> int:
        return derived_seed(self.config.seed, purpose, index)

    def _final_trial(self) -> Trial:
        return Trial(self._seed(Purpose.FINAL_TERRAINS, 0))

    def _training(self, options: Options, steps: int, seed: int, turn: int) -> TrainConfig:
        options = {"gpu_ids": gpu_in_turn(self.config.gpu_ids, turn), **options, "total_steps": steps, "seed": seed}
        return self.config.training(**options)

    def _job(
        self, training: TrainConfig | None, model: bytes | None, options: Options, trial: Trial, turn: int, size: int
    ) -> Job:
        """Return a job that trains, if there is a `training`, and tests. `size` multiplies tester_episodes."""
        body = {name: options[name] for name in BODY_OPTIONS}
        test = self.config.training(**body, gpu_ids=gpu_in_turn(self.config.gpu_ids, turn))
        if self.config.steps_per_candidate >= LONG_TRAINING:
            size *= LONG_TRAINING_MULTIPLE
        genes = {name: value for name, value in options.items() if name in body_options(self.config.genes)}
        return Job(training, model, trial, test, size * test.tester_episodes, genes=genes)
