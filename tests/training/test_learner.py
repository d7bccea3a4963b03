"""From a rollout to new weights."""

from types import SimpleNamespace

import pytest
import torch
from walker.algorithms.gradient import write_gradient
from walker.training.learner import Learner

from tests.training.kit import config_of
from walker.agent.rollout import Collector
from walker.algorithms import optimiser
from walker.algorithms.experience import Experience, compute_advantages, minibatches
from walker.algorithms.schedule import schedule_at
from walker.physics.batch import WalkerBatch
from walker.physics.rules import FELL, RESTARTED, RUNNING, TIMED_OUT, Rules
from walker.physics.state import REWARD, STATUS
from walker.training.shared import SharedState
from walker.training.worker import Worker, new_network


def learners(config, count):
    shared = SharedState(new_network(config), count)
    networks = [new_network(config) for _ in range(count)]
    return shared, networks, [Learner(each, shared, config, torch.Generator().manual_seed(0)) for each in networks]


def experience_of(config, seed):
    network = new_network(config)
    simulator = WalkerBatch([seed, seed + 1], config.walker_body, config.terrain, Rules(100))
    rollout = Collector(network, simulator, 8, torch.Generator().manual_seed(seed)).collect(0.3)
    return compute_advantages(network, rollout, rollout.reports[..., REWARD], config)[0]


def torchs(kind, parameters, lr):
    if kind == "Adam":
        return torch.optim.Adam(parameters, lr, (optimiser.MOMENTUM, optimiser.SQUARE_DECAY), optimiser.EPSILON)
    if kind == "RMSprop":
        return torch.optim.RMSprop(parameters, lr, optimiser.RMSPROP_DECAY, optimiser.EPSILON)
    return torch.optim.SGD(parameters, lr)


@pytest.mark.parametrize("kind", ["Adam", "RMSprop", "SGD"])
def test_two_workers_in_turn_equal_torchs_optimiser_in_one_process(kind):
    config = config_of(algo="a3c", optimizer=kind.lower(), lr=0.01, max_grad_norm=0.05)
    schedule, (shared, _, pair) = schedule_at(config, 0), learners(config, 2)
    alone = new_network(config)
    weights, _ = alone.flatten(), alone.flat_gradient()
    reference = torchs(kind, alone.parameters(), schedule.lr)
    for turn in range(6):
        experience = experience_of(config, turn)
        pair[turn % 2].refresh()
        pair[turn % 2].learn(experience, schedule)
        write_gradient(alone, experience, config, schedule)
        assert torch.nn.utils.clip_grad_norm_(alone.parameters(), 0.05) > 0.05
        reference.step()
        torch.testing.assert_close(shared.weights, weights, atol=2e-5, rtol=0)
    assert (weights - new_network(config).flatten()).abs().max() > 2e-4


def test_an_update_that_is_not_finite_changes_nothing():
    config = config_of(algo="a3c", optimizer="Adam")
    sound, schedule = experience_of(config, 0), schedule_at(config, 0)
    (shared, _, (learner,)), (spared, _, (other,)) = learners(config, 1), learners(config, 1)
    assert learner.learn(sound._replace(returns=sound.returns * torch.nan), schedule)["dropped_updates"] == 1
    assert learner.learn(sound, schedule)["dropped_updates"] == other.learn(sound, schedule)["dropped_updates"] == 0
    assert shared.weights.equal(spared.weights)


@pytest.mark.parametrize("in_sequence", [False, True])
@pytest.mark.parametrize("size", [1, 2, 8, 34, 35, 36, 1000])
def test_minibatches_use_every_sample_once(size, in_sequence):
    ids = torch.arange(35.0).view(5, 7)
    experience = Experience(*[ids[..., None]] * 3, *[ids] * 4)
    batches = list(minibatches(experience, size, in_sequence, torch.Generator().manual_seed(0)))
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
    config = config_of(algo="a3c", optimizer="Adam", gamma=0.8, tau=0, normalize_rewards=False, lr=0.1, total_steps=300)
    _, (network,), (learner,) = learners(config, 1)
    collector = Collector(network, Treadmill(ending), 4, torch.Generator().manual_seed(0))
    for step in range(300):
        rollout = collector.collect(0.3)
        experience, _ = compute_advantages(network, rollout, rollout.reports[..., REWARD], config)
        learner.learn(experience, schedule_at(config, step))
    assert network.value(rollout.frames[0], rollout.memories[0])[0].item() == pytest.approx(worth, rel=0.02)


@pytest.mark.parametrize("every", [1, 3, 10, 12, 61, 244])
def test_reports_come_at_each_check_and_evenly_between(every):
    config = config_of(step_test=every)
    due = [n for n in range(2 * every + 1) if Worker.report_is_due.fget(SimpleNamespace(iteration=n, _config=config))]
    gaps = torch.tensor(due).diff()
    assert {0, every, 2 * every} <= set(due)
    assert gaps.max() - gaps.min() <= 1
