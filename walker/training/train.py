"""One training from its options to its result. Each evaluation of an evolution is one of these."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from walker.agent.policy import network_of
from walker.config.course import course_of
from walker.config.roots import roots_in
from walker.config.training import NETWORK_SHAPE, RENEWABLE, TrainConfig
from walker.envs.courses import BLIND_WARNING
from walker.errors import InputError
from walker.evaluation.judge import judge, judging_pool, summarise
from walker.physics.body import is_blind
from walker.runs.folder import RunFolder, create_run
from walker.runs.lifecycle import reopen_run, running
from walker.runs.models import Model, load_model
from walker.support.observer import Observer
from walker.training.machine import check_machine, compile_kernels, one_thread, within_gpu_memory
from walker.training.session import Session, Trial


def with_loaded_model(given: Mapping[str, Any]) -> tuple[dict[str, Any], Model | None]:
    """`load` fixes the network's shape, and brings its body and course unless others are given."""
    if "load" not in given:
        return dict(given), None
    model = load_model(given["load"], **roots_in(given))
    network_of(model)
    shape = {name: model.settings[name] for name in NETWORK_SHAPE}
    for name, value in shape.items():
        if given.get(name, value) != value:
            raise InputError(f"{model.path} has {name} {value}, so it cannot be loaded with {name} {given[name]}")
    return course_of(model.settings, shape | dict(given)), model._replace(progress=None)


def train_in(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, trial: Trial | None = None
) -> dict[str, Any]:
    """Train, score, and write result.json, in a folder that the caller holds."""
    compile_kernels(config, observer)
    with one_thread():
        with within_gpu_memory(), ExitStack() as stack:
            session = Session(config, run, start, trial or Trial(config.seed), stack)
            verdict = session.train(observer)
            result = {
                "fitness": verdict.fitness,
                "steps": session.steps,
                "seconds": round(session.reporter.seconds, 3),
                "stopped_early": session.stopped_early,
            }
        with judging_pool(config.workers, config.test_episodes) as pool:
            episodes = judge(load_model(run.best_model), config, range(config.test_episodes), pool, observer)
    return run.finish(result | summarise(episodes))


def resume_point(run: RunFolder, config: TrainConfig) -> Model | None:
    """A run that was killed before its first save starts again."""
    if not run.checkpoint.exists():
        if run.result() is not None:
            raise InputError(f"cannot resume {run.name}: {run.checkpoint} is missing")
        return with_loaded_model(config.plain())[1]
    checkpoint = load_model(run.checkpoint)
    if checkpoint.progress is None:
        raise InputError(f"{run.checkpoint} holds a model, but nothing to resume from")
    for name in NETWORK_SHAPE:
        if checkpoint.settings[name] != getattr(config, name):
            raise InputError(f"{run.logs / 'config.toml'} has another {name} than {run.checkpoint}")
    return checkpoint


def train(given: Mapping[str, Any], observer: Observer, resume: str | None = None) -> dict[str, Any]:
    """`given` holds the options that the user chose, each already read by its kind."""
    if resume is None:
        options, start = with_loaded_model(given)
        config = TrainConfig.build(options)
        check_machine(config)
        run = create_run("train", config.plain(), f"{config.model}-legs{config.scale_legs:g}")
    else:
        run, config, changed = reopen_run(TrainConfig, "train", resume, given, RENEWABLE)
        check_machine(config)
    with running(run):
        if resume is not None:
            result = run.result()
            if result is not None and not changed and result["steps"] >= config.total_steps:
                return result
            start = resume_point(run, config)
            run.reopen(config.plain())
        observer.note(
            f"Training {run.name}: {config.algo} with {config.model}, workers {config.workers}. Logs: {run.logs}"
        )
        if is_blind(config.leg_scales):
            observer.note(f"Warning: {BLIND_WARNING}.")
        return train_in(run, config, start, observer)
