"""One training from its options to its result. Each evaluation of an evolution is one of these."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from walker.agent.batched import network_of
from walker.config.course import course_of
from walker.config.roots import roots_in
from walker.config.training import NETWORK_SHAPE, RENEWABLE, TrainConfig
from walker.envs.courses import BLIND_WARNING
from walker.errors import InputError
from walker.evaluation.judge import judge, judging_pool, summarise
from walker.physics.body import is_blind
from walker.runs.folder import RunFolder, create_run
from walker.runs.lifecycle import reopen_run, resumable, running, under_way
from walker.runs.models import Model, load_model
from walker.support.observer import Observer
from walker.support.torch_state import standard_torch_state
from walker.training.callbacks import Callbacks
from walker.training.machine import check_machine, compile_kernels, within_gpu_memory
from walker.training.resume import checkpoint_of, finished_model
from walker.training.session import Session


def with_loaded_model(given: Mapping[str, Any]) -> tuple[dict[str, Any], Model | None]:
    """`load` fixes the network's shape, and brings its body and course unless others are given."""
    if "load" not in given:
        return dict(given), None
    model = load_model(given["load"], **roots_in(given), network=given.get("network"))
    network_of(model)
    shape = {name: model.settings[name] for name in NETWORK_SHAPE if name != "network"}
    for name, value in shape.items():
        if given.get(name, value) != value:
            raise InputError(f"{model.path} has {name} {value}, so it cannot be loaded with {name} {given[name]}")
    return course_of(model.settings, shape | dict(given)), model._replace(progress=None)


def _scored(model: Model, config: TrainConfig, observer: Observer) -> dict[str, Any]:
    with standard_torch_state(), judging_pool(config.workers, config.test_episodes) as pool:
        episodes = judge(model, config, range(config.test_episodes), pool, observer)
    return {"physics": {}} | summarise(episodes, config.physics)


def train_in(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, callbacks: Callbacks | None = None
) -> dict[str, Any]:
    """Train, score, and write result.json, in a folder that the caller holds."""
    compile_kernels(config, observer)
    drafting = replace(run, drafting=True)
    with standard_torch_state(), within_gpu_memory(), ExitStack() as stack:
        session = Session(config, drafting, start, callbacks or Callbacks(), stack)
        verdict = session.train(observer)
        result = {
            "fitness": verdict.fitness,
            "steps": session.steps,
            "seconds": round(session.reporter.seconds, 3),
            "stopped_early": session.stopped_early,
        }
    return run.finish(result | _scored(load_model(drafting.best_model, network=config.network), config, observer))


def _announce_and_train(run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer) -> dict[str, Any]:
    observer.note(f"Training {run.name}: {config.algo} with {config.model}, workers {config.workers}. Logs: {run.logs}")
    if is_blind(config.leg_scales):
        observer.note(f"Warning: {BLIND_WARNING}.")
    return train_in(run, config, start, observer)


def _test_again(run: RunFolder, config: TrainConfig, model: Model, observer: Observer) -> dict[str, Any]:
    """Nothing is written until the new score is whole."""
    result = run.result()
    assert result is not None
    if result["episodes"] == config.test_episodes:
        return result
    result |= _scored(model, config, observer)
    run.reopen(config.plain())
    return run.finish(result)


def _resume(name: str, given: Mapping[str, Any], observer: Observer) -> dict[str, Any]:
    run, config, _ = reopen_run(TrainConfig, "train", name, given, RENEWABLE)
    with run.held():
        if model := finished_model(run, config, given):
            return _test_again(run, config, model, observer)
        check_machine(config)
        start = checkpoint_of(run, config) or with_loaded_model(config.plain())[1]
        with resumable(run), under_way():
            run.reopen(config.plain())
            return _announce_and_train(run, config, start, observer)


def train(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    if resume is not None:
        return _resume(resume, given, observer)
    options, start = with_loaded_model(given)
    config = TrainConfig.build(options)
    check_machine(config)
    run = create_run("train", config.plain(), f"{config.model}-legs{config.scale_legs:g}")
    with running(run):
        return _announce_and_train(run, config, start, observer)
