"""One training from its options to its result, new or resumed. Each evaluation of an evolution is one of these."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch

from walker.config.course import course_of
from walker.config.training import NETWORK_SHAPE, RENEWABLE, TrainConfig
from walker.errors import InputError, RunError
from walker.evaluation.evaluate import agent_of
from walker.evaluation.judge import judge, judging_pool, summarise
from walker.runs.folder import RunFolder, check_name_is_free, create_run
from walker.runs.lifecycle import cannot_resume, check_sizes, reopen_run, resumable, running, under_way
from walker.runs.models import Model, load_model, with_network
from walker.runs.status import Watched
from walker.support.files import grown_size
from walker.support.machine import usable_cores
from walker.support.observer import Observer
from walker.support.torch_state import standard_torch_state
from walker.training.callbacks import Callbacks
from walker.training.imitation import MOST_STEPS, imitated_weights, student_settings, usual_steps
from walker.training.loading import loaded_model, with_loaded_options
from walker.training.loop import train_rank_0
from walker.training.preflight import check_not_spoiled_by_fork, compile_kernels, prepare_machine
from walker.training.session import Session

BUDGETS = {"total_steps", "max_seconds", "stop_when_solved"}


def train(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """Make a run, or `resume` the one named, train it, and return its result.

    `given` holds the options that the user chose, each already read by its kind.
    """
    if resume is not None:
        return _resume(resume, given, observer)
    config = TrainConfig.build(with_loaded_options(given))
    check_name_is_free("train", config.plain())
    check_not_spoiled_by_fork(config)
    prepare_machine(config, observer)
    start = loaded_model(config, observer)
    run = create_run("train", config.plain(), f"{config.model}-legs{config.scale_legs:g}")
    with running(run):
        return _announce_and_train(run, config, start, observer)


def train_in(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, callbacks: Callbacks | None = None
) -> dict[str, Any]:
    """Train, score, and write result.json, in a `run` that the caller holds. Return the result.

    `start` is a model to begin from, or a checkpoint to go on from. `callbacks` let an evolution steer.
    """
    return run.finish(_train_and_score(run, config, start, observer, callbacks or Callbacks()))


def _train_and_score(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, callbacks: Callbacks
) -> dict[str, Any]:
    """Run the training loop, then score its best model on Box2D."""
    compile_kernels(config, observer)
    drafting = replace(run, drafting=True)
    with standard_torch_state(), _within_gpu_memory(), ExitStack() as stack:
        result = train_rank_0(Session(config, drafting, start, callbacks, observer, stack))
    best = load_model(drafting.best_model, network=config.network)
    return result | _scored(best, config, observer)


def _announce_and_train(run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer) -> dict[str, Any]:
    observer.note(f"Training {run.name}: {config.algo} with {config.model}, workers {config.workers}. Logs: {run.logs}")
    for note in config.notes():
        observer.note(note)
    return train_in(run, config, start, Watched(run, observer))


@contextmanager
def _within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RunError(
            "the GPU has run out of memory: free it, or lower --num_envs, --num_steps or --minibatch_size"
        ) from None


def _scored(model: Model, config: TrainConfig, observer: Observer) -> dict[str, Any]:
    """Return the keys of a result that come from the final test on Box2D."""
    # On a GPU a worker stands for a card, and says nothing of how many cores may score.
    processes = usable_cores() if config.on_gpu else config.workers
    with standard_torch_state(), judging_pool(processes, config.test_episodes) as pool:
        episodes = judge(model, config, range(config.test_episodes), pool, observer)
    scored: dict[str, Any] = {"physics": {}, "ground": {}} | summarise(episodes, config)
    if not episodes:  # the tester's word then stands
        del scored["walks"], scored["why_not"]
    return scored


# Imitating


class _NoTraining(Callbacks):
    """Ends a training before its first step, so that it only tests and saves the model that it starts from."""

    def should_stop(self) -> bool:
        return True


def imitate(policy: Any, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    """Make a run whose model acts like `policy`, which is anything that `evaluate` takes. Return its result.

    The run is made only once the model exists, so a fault in the policy leaves nothing behind.
    """
    for name in given.keys() & {"load", "max_seconds", "stop_when_solved"}:
        raise InputError(f"an imitation takes no {name}: give it to a training that loads the result")
    is_name = isinstance(policy, str | os.PathLike)
    teacher, _ = agent_of(policy, {**given, "workers": 1} if is_name else {})
    options = course_of(teacher.settings, dict(given))
    student = student_settings(options)
    steps = given.get("total_steps", usual_steps(student))
    config = TrainConfig.build(TrainConfig.build(options).plain() | {"total_steps": steps})  # tuned for a resume
    if steps > MOST_STEPS:
        raise InputError(f"an imitation keeps all its steps in memory, so total_steps is at most {MOST_STEPS:,}")
    check_name_is_free("train", config.plain())
    check_not_spoiled_by_fork(config)
    prepare_machine(config, observer)
    began = time.monotonic()
    weights = imitated_weights(teacher, student, [student.walker_body], steps, config.seed, observer)
    seconds = round(time.monotonic() - began, 3)
    run = create_run("train", config.plain(), "imitation")
    with running(run):
        start = Model(weights, config.plain(), steps=0)
        result = _train_and_score(run, config, start, Watched(run, observer), _NoTraining())
        return run.finish(
            result | {"imitated": teacher.path, "steps": steps, "seconds": seconds, "stopped_early": False}
        )


# Resuming


def _resume(name: str, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    run, config, _ = reopen_run(TrainConfig, "train", name, given, RENEWABLE)
    with run.held():
        if model := _finished_model(run, config, given):
            return _test_again(run, config, model, observer)
        check_not_spoiled_by_fork(config)
        prepare_machine(config, observer)
        start = checkpoint_of(run, config)
        if start is None:
            with_loaded_options(config.plain())  # raises if the file no longer fits the run
            start = loaded_model(config, observer)
        for option in run.edited_code(config.plain()):
            observer.note(f"Warning: the code of --{option} has been edited since this run last used it.")
        with resumable(run), under_way():
            run.reopen(config.plain())
            return _announce_and_train(run, config, start, observer)


def checkpoint_of(run: RunFolder, config: TrainConfig) -> Model | None:
    """Return the run's last.pt, or None if it ended before its first save. Raise InputError if it cannot go on."""
    if not run.checkpoint.exists():
        if any(map(grown_size, (run.best_model, run.logs / "result.json", run.logs / "metrics.csv"))):
            raise cannot_resume(run, f"{run.checkpoint} is missing")
        return None
    try:
        checkpoint = load_model(run.checkpoint)
    except InputError as error:
        raise cannot_resume(run, str(error)) from None
    if checkpoint.progress is None:
        raise cannot_resume(run, f"{run.checkpoint} holds a model, but nothing to resume from")
    for name in NETWORK_SHAPE:
        if name != "network" and checkpoint.settings[name] != getattr(config, name):
            raise cannot_resume(run, f"{run.logs / 'config.toml'} has another {name} than {run.checkpoint}")
    check_sizes(run, checkpoint.progress["sizes"])
    return with_network(checkpoint, config.network)


def _finished_model(run: RunFolder, config: TrainConfig, given: Mapping[str, Any]) -> Model | None:
    """Return best.pt if this resume has no training to do: the steps are spent, or it asks only for another test."""
    result = run.result()
    only_tests = "test_episodes" in given and not given.keys() & BUDGETS
    if result is None or not (only_tests or result["steps"] >= config.total_steps):
        return None
    try:
        return load_model(run.best_model, network=config.network)
    except InputError:  # the checkpoint holds what is needed to write it again
        return None


def _test_again(run: RunFolder, config: TrainConfig, model: Model, observer: Observer) -> dict[str, Any]:
    """Return a finished run's result, scored anew if the episodes differ. Nothing is written until that is whole."""
    result = run.result()
    assert result is not None
    if result["episodes"] == config.test_episodes:
        return result
    result |= _scored(model, config, observer)
    run.reopen(config.plain())
    return run.finish(result)
