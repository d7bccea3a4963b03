"""The network, and the two ways of acting with it."""

import numpy as np
import pytest
import torch

import walker
from tests.agent import plain
from walker.agent.network import ActorCritic, Shape
from walker.agent.policy import BatchedPolicy, Policy
from walker.agent.rollout import Collector
from walker.config.training import TrainConfig
from walker.physics.batch import WalkerBatch
from walker.physics.rules import RESTARTED, Rules
from walker.physics.state import STATUS
from walker.runs.models import Model, pack_model

SHAPES = [Shape("MLP", 1, 8, 0), Shape("MLP", 3, 8, 5), Shape("CONV", 1, 8, 0), Shape("CONV", 4, 8, 5)]
STOCK = TrainConfig.build({"workers": 1})
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def model_of(network):
    return Model(network.state_dict(), STOCK.plain() | network.shape._asdict(), 0)


@each_shape
@pytest.mark.parametrize("count", [1, 7])
def test_it_equals_torchs_own_layers(shape, count):
    network, generator = plain.stirred(shape), torch.Generator().manual_seed(1)
    frames = torch.randn(count, 24 * shape.stack_frames, generator=generator)
    memory = torch.randn(count, 2 * shape.lstm_size, generator=generator)
    head, next_memory = network.decide(frames, memory)
    torch.testing.assert_close((head.t(), next_memory), plain.decide(network.state_dict(), shape, frames, memory))
    torch.testing.assert_close(network.value(frames, memory), plain.value(network.state_dict(), shape, frames, memory))


def test_its_first_weights_follow_its_seed_alone():
    before = torch.get_rng_state()
    first, again, other = (ActorCritic(SHAPES[3], seed).flatten() for seed in (1, 1, 2))
    assert first.equal(again)
    assert not first.equal(other)
    assert torch.get_rng_state().equal(before)


@each_shape
def test_nothing_crosses_an_episodes_end_in_training(shape):
    network = plain.stirred(shape)
    simulator = WalkerBatch([1, 2, 3], STOCK.walker_body, STOCK.terrain, Rules(max_steps=4))
    collector, starts = Collector(network, simulator, 3, torch.Generator().manual_seed(0)), 0
    for _ in range(6):  # episodes begin at every place in a rollout, its last step included
        rollout = collector.collect(0.1)
        for step, lane in torch.nonzero(rollout.reports[..., STATUS] == RESTARTED):
            with torch.no_grad():
                head, _ = network.decide(rollout.frames[step + 1, lane, None], rollout.memories[step + 1, lane, None])
            fresh = BatchedPolicy(network, 1).act(rollout.reports[step, lane, None, :24])
            torch.testing.assert_close(head[:4].tanh().t(), fresh)
            starts += 1
    assert starts == 12


@each_shape
def test_a_policy_acts_alike_before_saving_after_loading_and_after_a_reset(shape, tmp_path):
    network = plain.stirred(shape)
    observations = np.random.default_rng(0).normal(1, 3, (6, 24)).astype(np.float32)
    network.observations.update(torch.from_numpy(observations))
    driver = BatchedPolicy(network, 1)
    before = [driver.act(torch.from_numpy(each[None]))[0].numpy() for each in observations]
    (tmp_path / "model.pt").write_bytes(pack_model(model_of(network)))
    policy = walker.load_policy(tmp_path / "model.pt")
    for _ in range(2):
        np.testing.assert_array_equal([policy.act(each) for each in observations], before)
        policy.reset()


def test_a_misshapen_observation_is_refused():
    with pytest.raises(walker.InputError, match=r"shape \(24,\), not \(1, 24\)"):
        Policy(model_of(ActorCritic(SHAPES[0]))).act(np.zeros((1, 24)))
