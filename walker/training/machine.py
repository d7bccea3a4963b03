"""Whether this machine can do a training, and getting it ready to."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from walker.compiled.interface import learner_code
from walker.config.training import TrainConfig
from walker.config.user_code import UserCode
from walker.errors import InputError, RunError
from walker.physics.cpu import simulator_code
from walker.physics.cuda.binary import kernel_code
from walker.support.compile_cache import ensure_compiled
from walker.support.extras import check_installed, load_box2d
from walker.support.observer import Observer
from walker.training.preflight import check_user_code
from walker.training.simulators import check_devices


def _check_not_spoiled_by_fork(config: TrainConfig) -> None:
    """On a machine with a GPU, neither CUDA nor autograd's threads outlast a fork."""
    advice = "in a process that was forked after its parent used it: start the process with spawn"
    if config.on_gpu and torch.cuda._is_in_bad_fork():
        raise InputError(f"gpu_ids: CUDA cannot be used {advice}")
    if config.network is not None or isinstance(config.algo, UserCode):
        leaf = torch.zeros((), requires_grad=True)
        try:
            torch.autograd.grad(leaf + 1, leaf)
        except RuntimeError as error:
            if "fork" in str(error):
                raise InputError(f"your own network or learner needs autograd, which cannot be used {advice}") from None
            raise


def check_machine(config: TrainConfig) -> None:
    """For a training in this very process."""
    _check_not_spoiled_by_fork(config)
    check_requirements(config)


def check_requirements(config: TrainConfig) -> None:
    load_box2d()
    check_devices(config)
    check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)


def compile_kernels(config: TrainConfig, observer: Observer) -> None:
    if config.on_gpu:
        needed = [kernel_code(torch.cuda.get_device_capability(gpu)) for gpu in config.gpu_ids]
    else:
        needed = [learner_code(), *([simulator_code()] if config.sim == "fast" else [])]
    if not all(code.path.exists() for code in needed):
        observer.note("Compiling the simulator for this machine. It happens once, and takes about a minute.")
        ensure_compiled(*needed)


@contextmanager
def within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RunError(
            "the GPU has run out of memory: free it, or lower --num_envs, --num_steps or --minibatch_size"
        ) from None
