"""From a rollout to new weights."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tests.learning import plain
from tests.learning.rig import rig
from tests.training.kit import config_of
from walker.config.shape import Shape
from walker.learning import constants
from walker.learning.advantages import Experience, shuffled, split
from walker.learning.network import ActorCritic
from walker.learning.optimisers import CpuOptimiser, GpuOptimiser, OptimiserState
from walker.learning.schedule import schedule_at
from walker.physics.rules import FELL, RESTARTED, RUNNING, STAGNATED, TIMED_OUT
from walker.physics.state import REWARD, STATUS
from walker.training.shared import SharedState
from walker.training.worker import Worker


def torchs(kind, parameters, lr):
    if kind == "Adam":
        return torch.optim.Adam(parameters, lr, (constants.MOMENTUM, constants.SQUARE_DECAY), constants.EPSILON)
    if kind == "RMSprop":
        return torch.optim.RMSprop(parameters, lr, constants.SQUARE_DECAY, constants.EPSILON)
    return torch.optim.SGD(parameters, lr)


@pytest.mark.parametrize("optimiser", [CpuOptimiser, GpuOptimiser])
@pytest.mark.parametrize("shape", [Shape("MLP", 1, 40, 0), Shape("MLP", 3, 17, 16), Shape("CONV", 2, 64, 0)], ids=str)
def test_muon_steps_hidden_matrices_as_torchs_does_and_the_rest_as_adam(optimiser, shape):
    network, generator = ActorCritic(shape), torch.Generator().manual_seed(0)
    theirs = [parameter.detach().clone().requires_grad_() for parameter in network.parameters()]
    hidden = [each for each in theirs if each.ndim == 2 and min(each.shape) >= 16]
    references = [
        torch.optim.Muon(hidden, 0.015, 0, momentum=0.9, nesterov=False, adjust_lr_fn="match_rms_adamw"),
        torchs("Adam", [each for each in theirs if not any(each is other for other in hidden)], 0.01),
    ]
    shared = SharedState(network, 1).optimiser
    ours, start = optimiser("Muon", shared, network, 1e6), network.trainable_weights().clone()
    for _ in range(3):
        for each in theirs:
            each.grad = torch.randn(each.shape, generator=generator)
        ours.gradient.copy_(torch.cat([each.grad.flatten() for each in theirs]))
        ours.step(0.01)
        for reference in references:
            reference.step()
    assert len(hidden) >= 4
    before = start.split([each.numel() for each in theirs])
    for found, expected, first in zip(network.parameters(), theirs, before, strict=True):
        # torch orthogonalises in bfloat16, so the two agree to a few percent.
        assert (found - expected).norm() < 0.04 * (expected.flatten() - first).norm()


@pytest.mark.parametrize("kind", ["Adam", "RMSprop", "SGD"])
def test_two_workers_in_turn_equal_torchs_optimiser_in_one_process(kind):
    config = config_of(algo="a3c", optimizer=kind.lower(), lr=0.01, max_grad_norm=0.05)
    first = rig(config, ActorCritic(config.shape))
    pair, shared = (first, rig(config, ActorCritic(config.shape), shared=first.shared)), first.shared.optimiser.weights
    start, alone = shared.clone(), shared.clone().requires_grad_()
    reference = torchs(kind, [alone], config.lr)
    for worker in pair * 3:
        worker.algorithm.update(worker.learner, worker.experience())
        alone.grad = worker.optimiser.gradient.clone()
        assert torch.nn.utils.clip_grad_norm_([alone], 0.05) > 0.05
        reference.step()
        torch.testing.assert_close(shared, alone, atol=2e-5, rtol=0)
        assert worker.network.flatten()[: len(shared)].equal(shared)
    assert (shared - start).abs().max() > 2e-4


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_an_update_that_is_not_finite_changes_nothing(algo):
    config = config_of(algo=algo, optimizer="Adam")
    made = rig(config, ActorCritic(config.shape))
    sound, before = made.experience(), made.shared.weights.clone()
    made.algorithm.update(made.learner, sound._replace(returns=sound.returns * torch.nan))
    assert (made.optimiser.dropped, made.shared.weights.equal(before)) == (1, True)
    assert not made.shared.optimiser.moments.any()
    made.algorithm.update(made.learner, sound)
    assert (made.optimiser.dropped, made.shared.weights.equal(before)) == (1, False)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"upright_bonus": 0.3},
        {"normalize_rewards": False, "model": "CONV", "algo": "ppo"},
        {"action_repeat": 2, "algo": "ppo"},
        {"action_repeat": 4},
    ],
    ids=str,
)
def test_the_kernels_rewards_advantages_and_measures_equal_torchs(options):
    config = config_of(**options, num_envs=37, num_steps=12, speed_limit=0.1, effort_weight=2, optimizer="SGD", lr=0.1)
    pair = [rig(config, plain.stirred(config.shape), compiled) for compiled in (True, False)]
    for _ in range(2):
        pair[1].network.load_state_dict(pair[0].network.state_dict())  # or rounding would part their walks
        experiences = [each.experience() for each in pair]
        torch.testing.assert_close(*experiences, atol=1e-4, rtol=1e-4)
        for each, experience in zip(pair, experiences, strict=True):
            each.algorithm.update(each.learner, experience)
            each.learner.measure_kl()
        torch.testing.assert_close(*(each.network.state_dict() for each in pair), atol=1e-5, rtol=1e-4)
        torch.testing.assert_close(*(each.learner.measures for each in pair), atol=1e-5, rtol=1e-2)
        assert pair[0].learner.measures[constants.KL] > 1e-4
    assert {RESTARTED, RUNNING, STAGNATED} <= set(pair[0].learner.rollout.reports[..., STATUS].flatten().tolist())


@pytest.mark.parametrize("in_sequence", [False, True])
@pytest.mark.parametrize("size", [1, 2, 8, 34, 35, 36, 1000])
def test_minibatches_use_every_sample_once(size, in_sequence):
    ids = torch.arange(35.0).view(5, 7)
    experience = Experience(*[ids[..., None]] * 3, *[ids] * 6)
    order = torch.randperm(7 if in_sequence else 35, generator=torch.Generator().manual_seed(0))
    batches = list(split(shuffled(experience, order), size))
    assert sorted(torch.cat([batch.returns.flatten() for batch in batches]).tolist()) == list(range(35))
    for batch in batches:
        assert all(part.flatten().equal(batch.returns.flatten()) for part in batch)
        assert (batch.returns.diff(dim=0) == 7).all() if in_sequence else 0 < batch.returns.numel() <= size


class Treadmill:
    """Pays 1 a step and shows nothing, so no ending can be seen coming. Episodes last three steps."""

    count = 4

    def __init__(self, ending):
        self._cycle, self._steps = (RESTARTED, RUNNING, RUNNING, ending), 0

    def step(self, actions, reports):
        status, self._steps = self._cycle[self._steps % 4], self._steps + 1
        reports[:, STATUS], reports[:, REWARD] = status, status != RESTARTED


# With falls, a third of the steps have no future: V = 1 + ⅔ γ V.
@pytest.mark.parametrize(("ending", "worth"), [(TIMED_OUT, 1 / (1 - 0.8)), (FELL, 1 / (1 - 0.8 * 2 / 3))])
def test_the_critic_does_not_take_a_time_limit_for_a_fall(ending, worth):
    learning = {"gamma": 0.8, "tau": 0, "normalize_rewards": False, "lr": 0.1}
    config = config_of(**learning, algo="a3c", num_envs=4, num_steps=4, total_steps=300)
    made = rig(config, network := ActorCritic(config.shape), simulator=Treadmill(ending))
    for step in range(300):
        made.learner.schedule, rollout = schedule_at(config, step / 300), made.collect()
        rewards = rollout.reports[..., REWARD]
        made.algorithm.update(made.learner, made.learner.estimate_advantages(rewards))
    assert network.value(rollout.frames[0], rollout.memories[0], rollout.surveys[0])[0].item() == pytest.approx(
        worth, rel=0.02
    )


def test_a_reward_of_your_own_sees_every_time_step_of_a_held_action():
    config = config_of(action_repeat=3, num_steps=4, reward=lambda step: step.action[..., 0])
    made = rig(config, ActorCritic(config.shape))
    rollout = made.collect()
    is_valid = rollout.reports[..., STATUS] != RESTARTED
    held = rollout.actions[[0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3], :, 0].clamp(-1, 1)
    assert made.learner.compute_rewards().equal(held * is_valid)


@pytest.mark.parametrize("every", [1, 3, 10, 12, 61, 244])
def test_reports_come_at_each_check_and_evenly_between(every):
    config = config_of(step_test=every)
    due = [n for n in range(2 * every + 1) if Worker.report_is_due.fget(SimpleNamespace(iteration=n, _config=config))]
    gaps = torch.tensor(due).diff()
    assert {0, every, 2 * every} <= set(due)
    assert gaps.max() - gaps.min() <= 1


def test_muons_steps_stay_bounded_while_another_worker_changes_the_momentum():
    networks = [ActorCritic(Shape("MLP", 1, 64, 0)) for _ in range(2)]
    weights = networks[0].trainable_weights().clone()
    before = weights.clone()
    state = OptimiserState(weights, torch.zeros(2, len(weights)), np.zeros(1))

    def work(network, sign):
        optimiser = CpuOptimiser("Muon", state, network, max_norm=1e6)
        optimiser.gradient.fill_(sign)  # of rank 1, so an error in the norm falls wholly on one singular value
        for _ in range(1000):
            optimiser.step(1e-5)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, networks, (1, -1)))
    assert (weights - before).abs().max() < 0.2  # 2,000 steps of at most a few learning rates


@pytest.mark.parametrize(("kind", "workers", "steps_ahead"), [("Muon", 1, 0), ("Muon", 7, 3), ("Adam", 7, 0)])
def test_among_several_workers_muons_copy_of_the_weights_looks_ahead(kind, workers, steps_ahead):
    network = ActorCritic(Shape("MLP", 1, 64, 0))
    own = network.trainable_weights()
    before = own.clone()
    state = OptimiserState(own.clone(), torch.zeros(2, len(own)), np.zeros(1))
    optimiser = CpuOptimiser(kind, state, network, max_norm=1.0, workers=workers)
    optimiser.gradient.normal_(generator=torch.Generator().manual_seed(0))
    optimiser.step(0.01)
    step = state.weights - before
    assert step.abs().mean() > 1e-3
    torch.testing.assert_close(own - state.weights, steps_ahead * step)

    optimiser.catch_up()
    assert torch.equal(own, state.weights)
