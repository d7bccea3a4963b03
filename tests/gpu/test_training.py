"""Training with `gpu_ids 0`."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.conftest import ROOT
from tests.gpu.pretend import Graph, NoGraph
from walker.agent.policy import Policy
from walker.config.shape import Shape
from walker.config.training import TrainConfig
from walker.errors import RunError
from walker.learning import episodes
from walker.learning.backends import cuda
from walker.learning.network import ActorCritic
from walker.learning.optimisers import CpuOptimiser, GpuOptimiser
from walker.learning.simulators import device_of
from walker.runs.models import load_model
from walker.support.observer import Observer
from walker.training import session
from walker.training.loop import iterate
from walker.training.metrics import RankLog
from walker.training.shared import SharedState
from walker.training.train import train
from walker.training.worker import Worker

SMALL = {
    "num_envs": 8, "num_steps": 6, "minibatch_size": 20, "epochs": 2, "hidden_size": 16, "total_steps": 288,
    "stagnation_window": 10, "step_test": 100, "tester_episodes": 1, "test_episodes": 0, "workers": 1, "gpu_ids": (0,),
    "lr": 3e-3,
}  # fmt: skip
KINDS = [
    {"algo": "a3c", "model": "MLP", "optimizer": "Adam"},
    {"algo": "ppo", "optimizer": "Muon"},
    {"algo": "a3c", "model": "CONV", "optimizer": "RMSprop"},
    {"algo": "ppo", "stack_frames": 2, "action_repeat": 3},
    {"algo": "ppo", "model": "CONV", "env": "BipedalWalkerHardcore-v3", "curriculum": "terrain", "seed": 2},
    {"algo": "ppo", "model": "MLP", "lstm_size": 4},
    {"algo": "ppo", "env": "BipedalWalkerLevel-v0", "curriculum": "evolve", "torque": 0.7, "hidden_layers": 3},
    {"algo": "ppo", "dead_zone": 0.1},
]


@pytest.fixture
def workers(tmp_path):
    with RankLog(tmp_path, 0) as log:

        def make(**options):
            config = TrainConfig.build(SMALL | options)
            shared = SharedState(ActorCritic(config.shape, config.seed), config.workers)
            return shared, *(Worker(config, shared, rank, log) for rank in range(config.workers))

        yield make


def after(iterations, shared, worker):
    for _ in range(iterations):
        iterate(worker)
    return shared.weights.clone()


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_replayed_iterations_equal_those_run_afresh(gpu, workers, monkeypatch, kind):
    replayed = after(5, *workers(**kind))
    assert gpu.type == "cuda" or Graph.replays == 3
    monkeypatch.setattr(cuda, "CudaGraph", NoGraph)
    torch.testing.assert_close(replayed, after(5, *workers(**kind)), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_it_learns_what_the_cpu_learns(pretended, workers, kind, monkeypatch):
    for module in ("kernels.views", "backends.compiled"):  # the kernels round otherwise, and walks then part
        monkeypatch.setattr(f"walker.learning.{module}.is_compilable", lambda network: False)
    kind = kind | {"torque": 0.3}  # a strong kick in the first step magnifies any rounding
    on_gpu, on_cpu = workers(**kind), workers(**kind, gpu_ids=(-1,))
    start = on_cpu[0].weights.clone()
    torch.testing.assert_close(after(3, *on_gpu) - start, after(3, *on_cpu) - start, rtol=0.01, atol=1e-4)
    assert on_gpu[0].totals() == pytest.approx(on_cpu[0].totals(), rel=0.01, abs=1e-3)
    assert on_gpu[0].optimiser.updates == on_cpu[0].optimiser.updates > 0


def test_on_a_cpu_an_iteration_ends_with_the_shared_weights_and_not_those_that_look_ahead(workers):
    shared, worker, *_ = workers(workers=4, algo="ppo", gpu_ids=(-1,))
    assert torch.equal(after(1, shared, worker), worker.weights)


def test_ranks_add_up_their_changes(pretended, workers):
    shared, first, second = workers(workers=2, algo="ppo")
    once = after(1, shared, first)
    twice = after(1, shared, second)
    assert (once != twice).any()
    assert torch.equal(second.weights, twice)
    assert second.network.observations.count == 48  # rank 0's alone
    assert shared.optimiser.updates == 12


@pytest.mark.parametrize("kind", [{"model": "MLP"}, {"model": "CONV", "lstm_size": 4}], ids=str)
def test_the_tester_plays_the_same_episodes_as_in_a_training_on_the_cpu(gpu, kind):
    on_gpu, on_cpu = (TrainConfig.build(SMALL | kind | {"gpu_ids": [gpu_id]}) for gpu_id in (0, -1))
    network = ActorCritic(on_cpu.shape, seed=3)
    network.policy_head.weights[0].data.mul_(100)
    network.observations.mean += 0.3
    expected = episodes.play_on_course(network, on_cpu, range(70))
    np.testing.assert_array_equal(episodes.play_on_course(network.to(gpu), on_gpu, range(70)), expected)


@pytest.mark.slow
def test_the_tester_plays_in_a_thread_that_outlives_the_main_one():
    script = """
import threading
from walker.config.training import TrainConfig
from walker.learning.episodes import play_on_course
from walker.learning.network import ActorCritic

def late():
    threading.main_thread().join()
    print(len(play_on_course(ActorCritic(config.shape), config, range(40))))

config = TrainConfig.build({"gpu_ids": [0]})
play_on_course(ActorCritic(config.shape), config, range(1))
threading.Thread(target=late).start()
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "40\n", done.stderr


@pytest.mark.parametrize("kind", ["Adam", "Muon", "RMSprop", "SGD"])
def test_the_optimiser_clips_drops_and_steps_as_the_cpus(kind):
    networks = [ActorCritic(Shape("MLP", 1, 20, 0)) for _ in range(2)]
    expected, found = (SharedState(network, 1).optimiser for network in networks)
    cpu, card = CpuOptimiser(kind, expected, networks[0], 1.0), GpuOptimiser(kind, found, networks[1], 1.0)
    generator = torch.Generator().manual_seed(0)
    card.fetch()
    for size in (torch.nan, 0.01, 5, torch.inf, torch.nan, 0, 0.1, 1):
        gradient = size * torch.randn(len(cpu.gradient), generator=generator)
        for optimiser in (card, cpu):
            optimiser.gradient.copy_(gradient)
            optimiser.step(0.1)
    card.publish()
    torch.testing.assert_close(found.weights, expected.weights, atol=1e-4, rtol=1e-4)
    assert (found.updates[0], card.dropped) == (5, 3)


def test_updates_that_stay_not_finite_end_the_run(gpu, workers):
    shared, worker = workers(algo="ppo")
    worker.network.critic.weights[0].data.fill_(torch.nan)
    shared.weights.copy_(worker.weights)
    with pytest.raises(RunError, match="in a row were not finite"):
        after(4, shared, worker)


def test_a_run_moves_between_the_gpu_and_the_cpu(gpu, tmp_path):
    roots = {"log_dir": str(tmp_path / "logs"), "model_dir": str(tmp_path / "models")}
    train(SMALL | roots | {"name": "moved"}, Observer())
    for steps, gpu_ids in ((576, (-1,)), (864, (0,))):
        result = train(roots | {"total_steps": steps, "gpu_ids": gpu_ids}, Observer(), resume="moved")
        assert result["steps"] == steps
    assert "do not fit" not in Path(roots["log_dir"], "moved", "rank_0.log").read_text()
    assert np.isfinite(Policy(load_model(result["model"])).act(np.zeros(24))).all()


@pytest.mark.parametrize(("gpu_id", "saves"), [(0, 2), (-1, 3)])
def test_a_new_best_waits_for_the_next_checkpoint_only_on_a_gpu(pretended, tmp_path, monkeypatch, gpu_id, saves):
    best_after_each_save = []
    save = session.Session.save

    def noting(self):
        save(self)
        best_after_each_save.append(self._run.best_model.exists())

    monkeypatch.setattr(session.Session, "save", noting)
    monkeypatch.setattr(session, "SECONDS_BETWEEN_SAVES", 1e9)
    roots = {"log_dir": str(tmp_path / "logs"), "model_dir": str(tmp_path / "models")}
    train(SMALL | roots | {"gpu_ids": (gpu_id,), "step_test": 4}, Observer())  # one check, in six iterations
    assert best_after_each_save == [False] + [True] * (saves - 1)


def test_each_gpu_gets_a_rank_with_thousands_of_walkers():
    config = TrainConfig.build({"gpu_ids": [2, 5]})
    assert (config.workers, config.num_envs > 1000) == (2, True)
    assert [device_of(config, rank).index for rank in range(3)] == [2, 5, 2]


def test_an_absent_gpu_is_bad_input(cli):
    done = cli("--gpu_ids", 200)
    assert (done.status, len(done.err.splitlines()) <= 2, "GPU 200" in done.err) == (2, True, True)
    assert not Path("logs").exists()


def test_a_missing_extra_gets_its_install_command(cli, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name, *rest: None if "cuda" in name else find(name, *rest))
    done = cli("--gpu_ids", 0)
    assert (done.status, ".[cuda]" in done.err) == (2, True)


@pytest.mark.parametrize("option", ["network", "reward", "algo"])
def test_own_code_that_a_graph_would_freeze_is_refused(cli, option):
    done = cli("--gpu_ids", 0, f"--{option}", "mine.py:name")
    assert (done.status, f"your own {option} runs only on the CPU" in done.err) == (2, True)
