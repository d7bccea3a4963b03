"""One training from its options to its result, new or resumed. Each evaluation of an evolution is one of these."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch

from walker.config.training import BUDGET, NETWORK_SHAPE, TrainConfig
from walker.errors import InputError, RunError
from walker.evaluation.judge import judge, judging_pool, summarise
from walker.evaluation.walking import with_advice
from walker.runs.announcing import training_plan
from walker.runs.earlier import keep_earlier_models
from walker.runs.folder import RunFolder, check_name_is_free, create_run
from walker.runs.lifecycle import (
    as_argument,
    cannot_resume,
    check_sizes,
    refusing,
    reopen_run,
    resumable,
    running,
    saved_settings,
    under_way,
)
from walker.runs.migrations import imitation_facts
from walker.runs.models import Model, load_model, with_network
from walker.runs.status import Watched
from walker.support.files import grown_size
from walker.support.machine import usable_cores
from walker.support.observer import Observer
from walker.support.torch_state import standard_torch_state
from walker.training.callbacks import Callbacks
from walker.training.loading import configure_training, loaded_model, loaded_options
from walker.training.loop import train_rank_0
from walker.training.preflight import check_not_spoiled_by_fork, compile_kernels, prepare_machine
from walker.training.session import Session


def train(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """Make a run, or `resume` the one named, train it, and return its result.

    `given` holds the options that the user chose, each already read by its kind.
    """
    if resume is not None:
        return _resume(resume, given, observer)
    config = configure_training(given)
    check_name_is_free("train", config.plain())
    check_not_spoiled_by_fork(config)
    prepare_machine(config, observer)
    start = loaded_model(config, observer)
    run = create_run("train", config, f"{config.model}-legs{config.scale_legs:g}")
    with running(run):
        return _announce_and_train(run, config, start, observer, given)


def train_in(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, callbacks: Callbacks | None = None
) -> dict[str, Any]:
    """Train, score, and write result.json, in a `run` that the caller holds. Return the result.

    `start` is a model to begin from, or a checkpoint to go on from. `callbacks` let an evolution steer.
    """
    result = train_and_score(run, config, start, observer, callbacks or Callbacks())
    if run.kind == "train":  # an evolution keeps its own winners
        keep_earlier_models(run)
    return run.finish(result)


def train_and_score(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, callbacks: Callbacks
) -> dict[str, Any]:
    """Run the training loop, then score its best model on Box2D."""
    compile_kernels(config, observer)
    drafting = replace(run, drafting=True)
    with standard_torch_state(), _within_gpu_memory(), ExitStack() as stack:
        result = train_rank_0(Session(config, drafting, start, callbacks, observer, stack))
    best = load_model(drafting.best_model, network=config.network)
    return result | _scored(best, config, observer)


def _announce_and_train(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, given: Mapping[str, Any]
) -> dict[str, Any]:
    for note in (training_plan(run, config), *config.unread_notes(given), *config.notes()):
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
    # On a GPU, `workers` counts cards, so it does not say how many cores the scoring may use.
    processes = usable_cores() if config.on_gpu else config.workers
    with standard_torch_state(), judging_pool(processes, config.test_episodes) as pool:
        episodes = judge(model, config, range(config.test_episodes), pool, observer)
    scored: dict[str, Any] = {"physics": {}, "ground": {}} | summarise(episodes, config)
    if not episodes:  # with no final test, the tester's finding is kept
        del scored["walks"], scored["why_not"]
    else:
        scored["why_not"] = with_advice(scored["why_not"], config)
    return scored


# Resuming


def _resume(name: str, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    run, config, changed = reopen_run(TrainConfig, "train", name, given)
    with run.held():
        if facts := imitation_facts(run.logs):
            return _resume_imitation(run, config, facts, changed, observer)
        if not changed & TrainConfig.names_of(BUDGET) and (model := _finished_model(run, config, given, observer)):
            return _test_again(run, config, model, observer)
        check_not_spoiled_by_fork(config)
        prepare_machine(config, observer)
        start = checkpoint_of(run, config)
        if start is None:
            loaded_options(config.plain())  # raises if the file no longer fits the run
            start = loaded_model(config, observer)
        elif "total_steps" in changed:
            _check_new_budget(run, config, start)
        for option in run.edited_code(config.plain()):
            observer.note(f"Warning: the code of --{option} has been edited since this run last used it.")
        with resumable(run), under_way():
            run.reopen(config)
            return _announce_and_train(run, config, start, observer, given)


def _check_new_budget(run: RunFolder, config: TrainConfig, checkpoint: Model) -> None:
    """Raise InputError if the run would not use its new total_steps."""
    if config.total_steps <= checkpoint.steps:
        raise InputError(f"{run.name} has already had {checkpoint.steps:,} steps: give a larger --total_steps")
    if config.stop_when_solved and (checkpoint.progress or {})["tester"]["solved"]:
        raise InputError(f"{run.name} stopped because it is solved: to train on, add --stop_when_solved false")


class _NoTraining(Callbacks):
    """Ends a training before its first step, so that it only tests and saves the model that it starts from."""

    def should_stop(self) -> bool:
        return True


def finish_imitation(
    run: RunFolder, config: TrainConfig, student: Model, facts: Mapping[str, Any], observer: Observer
) -> dict[str, Any]:
    """Save and score an imitation's model as a training's would be, and return the result, with these `facts`."""
    result = train_and_score(run, config, student, Watched(run, observer), _NoTraining())
    return run.finish(result | {"stopped_early": False, "ended_by": "total_steps", **facts})


def _resume_imitation(
    run: RunFolder, config: TrainConfig, facts: Mapping[str, Any], changed: set[str], observer: Observer
) -> dict[str, Any]:
    """Score an imitation. It can learn no more, because the policy that it imitates is not saved."""
    if changed & TrainConfig.names_of(BUDGET):
        raise InputError(
            f"{run.name} is an imitation: to train it, start a new run with --load {as_argument(run.models)}"
        )
    if run.is_finished:
        return _test_again(run, config, load_model(run.best_model, network=config.network), observer)
    student = checkpoint_of(run, config)
    if student is None:
        raise InputError(
            f"{run.name} is an imitation that ended before it was saved: imitate again, under another name"
        )
    with resumable(run), under_way():
        run.reopen(config)
        return finish_imitation(run, config, student, facts, observer)


def checkpoint_of(run: RunFolder, config: TrainConfig) -> Model | None:
    """Return the run's last.pt, or None if it ended before its first save. Raise InputError if it cannot go on."""
    if not run.checkpoint.exists():
        if any(map(grown_size, (run.best_model, run.logs / "result.json", run.logs / "metrics.csv"))):
            raise cannot_resume(run, f"{run.checkpoint} is missing")
        return None
    with refusing(run):
        checkpoint = load_model(run.checkpoint)
    if checkpoint.progress is None:
        raise cannot_resume(run, f"{run.checkpoint} holds a model, but nothing to resume from")
    for name in NETWORK_SHAPE:
        if name != "network" and checkpoint.settings[name] != getattr(config, name):
            raise cannot_resume(run, f"{run.logs / 'config.toml'} has another {name} than {run.checkpoint}")
    check_sizes(run, checkpoint.progress["sizes"])
    return with_network(checkpoint, config.network)


def _finished_model(run: RunFolder, config: TrainConfig, given: Mapping[str, Any], observer: Observer) -> Model | None:
    """Return best.pt if this resume has no training to do, and otherwise None.

    There is none to do if the run has ended, or if the resume asks only for another test.
    """
    result = run.result()
    if result is None:
        return None
    if "test_episodes" not in given or given.keys() & TrainConfig.names_of(BUDGET):
        if result["steps"] >= config.total_steps:
            observer.note(f"Nothing to train: {run.name} has already had its {config.total_steps:,} steps.")
        elif result.get("ended_by") == "stop_when_solved":
            observer.note(f"Nothing to train: {run.name} is solved. To train on, add --stop_when_solved false.")
        else:
            return None
    try:
        return load_model(run.best_model, network=config.network)
    except InputError:  # the checkpoint holds what is needed to write it again
        return None


def _test_again(run: RunFolder, config: TrainConfig, model: Model, observer: Observer) -> dict[str, Any]:
    """Return a finished run's result, with a new score if the number of test episodes has changed.

    Nothing is written until the new score is complete.
    """
    result = run.result()
    assert result is not None
    if result["episodes"] == config.test_episodes:
        return result
    result |= _scored(model, config, observer)
    run.reopen(saved_settings(TrainConfig, run).renewed({"test_episodes": config.test_episodes}))
    return run.finish(result)
