"""One training from its options to its result. Each evaluation of an evolution is one of these."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from walker.agent.policy import network_of
from walker.config.course import course_of
from walker.config.training import NETWORK_SHAPE, RENEWABLE, TrainConfig
from walker.envs.courses import BLIND_WARNING
from walker.errors import InputError, RunError
from walker.extras import check_installed
from walker.observer import Observer
from walker.physics.body import is_blind
from walker.physics.cpu import ensure_compiled, is_compiled
from walker.physics.cuda import ptx
from walker.runs.folder import RunFolder, create_run
from walker.runs.lifecycle import reopen_run, running
from walker.runs.models import Model, load_model
from walker.training.judge import judge, judging_pool, summarise
from walker.training.session import Session, Trial
from walker.training.simulators import check_devices


def with_loaded_model(given: Mapping[str, Any]) -> tuple[dict[str, Any], Model | None]:
    """`load` fixes the network's shape, and brings its body and course unless others are given."""
    if "load" not in given:
        return dict(given), None
    model = load_model(given["load"], **{root: given[root] for root in ("model_dir", "log_dir") if root in given})
    network_of(model)
    shape = {name: model.settings[name] for name in NETWORK_SHAPE}
    for name, value in shape.items():
        if given.get(name, value) != value:
            raise InputError(f"{model.path} has {name} {value}, so it cannot be loaded with {name} {given[name]}")
    return course_of(model.settings, shape | dict(given)), model._replace(progress=None)


def check_machine(config: TrainConfig) -> None:
    check_devices(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)


def compile_simulator(config: TrainConfig, observer: Observer) -> None:
    if config.sim == "fast" and not config.on_gpu and not is_compiled():
        observer.note("Compiling the simulator for this machine. It happens once, and takes up to a minute.")
        ensure_compiled()
    for capability in {torch.cuda.get_device_capability(gpu) for gpu in config.gpu_ids if config.on_gpu}:
        if not ptx.cache_path(capability).exists():
            observer.note("Compiling the simulator for this GPU. It happens once, and takes a few minutes at most.")
            ptx.compiled_ptx(capability)


@contextmanager
def one_thread() -> Iterator[None]:
    """More would only fight over such small tensors, and make results depend on the machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RunError(
            "the GPU has run out of memory: free it, or lower --num_envs, --num_steps or --minibatch_size"
        ) from None


def train_in(
    run: RunFolder, config: TrainConfig, start: Model | None, observer: Observer, trial: Trial | None = None
) -> dict[str, Any]:
    """Train, score, and write result.json, in a folder that the caller holds."""
    compile_simulator(config, observer)
    with one_thread():
        with _within_gpu_memory(), ExitStack() as stack:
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
