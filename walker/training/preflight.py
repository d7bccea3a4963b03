"""What comes before a run's folders are made: check the machine and the user's code, compile, and place the jobs."""

from collections.abc import Iterable

import torch

from walker.config.execution import ExecutorSettings
from walker.config.training import TrainConfig
from walker.curricula.assigner import TaskAssigner
from walker.errors import InputError
from walker.evaluation.fitness import check_fitness
from walker.execution.executors import JobExecutor, LocalExecutor
from walker.learning.algorithms import UsersAlgorithm
from walker.learning.kernels.binding import learner_code
from walker.learning.network import ActorCritic
from walker.learning.rewards import check_reward
from walker.physics.cpu import simulator_code
from walker.physics.cuda.binary import check_toolkit, kernel_code
from walker.runs.user_state import state_of
from walker.support.compile_cache import ensure_compiled
from walker.support.machine import check_installed, load_box2d
from walker.support.observer import Observer
from walker.support.torch_state import standard_torch_state
from walker.support.user_code import UserCode

SECONDS_PER_SCORED_EPISODE = 0.5  # for estimates made before any episode has been played


def check_user_code(config: TrainConfig) -> None:
    """Try the user's own code on made-up input, and raise InputError for a fault in it."""
    with standard_torch_state():
        if config.network is not None:
            ActorCritic(config.shape)
        if config.reward is not None:
            check_reward(config.reward, config.num_steps * config.action_repeat, config.num_envs)
        if isinstance(config.fitness, UserCode):
            check_fitness(config.fitness)
        if isinstance(config.algo, UserCode):
            state_of(UsersAlgorithm(config).instance, config.algo, InputError)
        if isinstance(config.curriculum, UserCode):
            TaskAssigner(config, config.seed, 0.0).snapshot(InputError)


def check_devices(config: TrainConfig) -> None:
    """Raise InputError unless the GPUs that `config` names can be used."""
    if not config.on_gpu:
        return
    found = torch.cuda.device_count()
    if max(config.gpu_ids) >= found:
        raise InputError(
            f"gpu_ids names GPU {max(config.gpu_ids)}, but torch finds {found}; use --gpu_ids -1 for the CPU"
        )
    check_installed("numba_cuda", "cuda")
    check_toolkit()


def check_not_spoiled_by_fork(config: TrainConfig) -> None:
    """Raise InputError if this very process cannot train: with a GPU, neither CUDA nor autograd outlasts a fork."""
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


def compile_kernels(config: TrainConfig, observer: Observer) -> None:
    """Fill the cache with the machine code that this training needs."""
    needed = [learner_code()]
    if config.sim == "fast":
        needed.append(simulator_code())
    if config.on_gpu:
        needed += [kernel_code(torch.cuda.get_device_capability(gpu)) for gpu in config.gpu_ids]
    if not all(code.is_ready for code in needed):
        observer.note("Compiling the simulator for this machine. It happens once, and takes about a minute.")
        ensure_compiled(*needed)


def prepare_machine(config: TrainConfig, observer: Observer) -> None:
    """Make this machine ready for a training, or raise with the reason why it cannot be."""
    load_box2d()
    check_devices(config)
    check_user_code(config)
    if config.logger != "console":
        check_installed(config.logger, config.logger)
    compile_kernels(config, observer)


def make_executor(settings: ExecutorSettings, trainings: Iterable[TrainConfig], observer: Observer) -> JobExecutor:
    """Return the executor that `settings` ask for, once it is known that these `trainings` can run."""
    if settings.is_local:
        for training in trainings:
            prepare_machine(training, observer)
        return LocalExecutor(settings.workers, settings.stall_seconds)
    from walker.execution.cluster import DaskExecutor

    for training in trainings:
        check_user_code(training)
    return DaskExecutor(settings.scheduler, settings.stall_seconds)


def gpu_in_turn(gpu_ids: tuple[int, ...], turn: int) -> tuple[int]:
    """Return the `gpu_ids` of one job, when jobs take the GPUs in turn."""
    return (gpu_ids[turn % len(gpu_ids)],)
