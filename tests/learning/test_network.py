"""The network, and the two ways of acting with it."""

import numpy as np
import pytest
import torch

import walker
from tests.learning import plain
from walker.config.shape import Shape
from walker.config.training import TrainConfig
from walker.learning.backends.compiled import CompiledCollector
from walker.learning.episodes import BatchedPolicy, play_to_the_end
from walker.learning.gaussian import motor_commands
from walker.learning.layers import normalise
from walker.learning.network import ActorCritic, fold_context, with_context
from walker.learning.rollout import Collector
from walker.physics.batch import WalkerBatch
from walker.physics.rules import RESTARTED, Rules
from walker.physics.state import EPISODE_RETURN, REPORT_WIDTH, STATUS, SURVEY
from walker.runs.models import Model, pack_model

SHAPES = [Shape("MLP", 1, 8, 0), Shape("MLP", 3, 8, 5), Shape("CONV", 1, 8, 0), Shape("CONV", 4, 8, 5)]
SHAPES += [Shape("MLP", 2, 7, 0, hidden_layers=1), Shape("CONV", 3, 13, 0, hidden_layers=3)]
SHAPES += [Shape("MLP", 1, 8, 0, dead_zone=0.1), Shape("MLP", 1, 8, 5, hidden_layers=3, critic_size=6)]
SHAPES += [Shape("MLP", 2, 8, 0, critic_sees_ground=True)]
STOCK = TrainConfig.build({"workers": 1})
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)


def collect(collector, std_floor):
    collector.draw_noise()
    collector.collect_rollout(std_floor)
    return collector.rollout


def model_of(network):
    return Model(network.state_dict(), STOCK.plain() | network.shape._asdict(), 0)


@each_shape
@pytest.mark.parametrize("count", [1, 7])
def test_it_equals_torchs_own_layers(shape, count):
    network, generator = plain.stirred(shape), torch.Generator().manual_seed(1)
    frames = torch.randn(count, 24 * shape.stack_frames, generator=generator)
    memory = torch.randn(count, 2 * shape.lstm_size, generator=generator)
    head, next_memory = network(frames, memory)
    torch.testing.assert_close((head, next_memory), plain.decide(network.state_dict(), shape, frames, memory))
    seen = frames, memory, torch.randn(count, shape.survey_size, generator=generator)
    torch.testing.assert_close(network.value(*seen), plain.value(network.state_dict(), shape, *seen))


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
    kind = Collector if shape.lstm_size else CompiledCollector
    collector, starts = kind(network, simulator, 3, torch.Generator().manual_seed(0)), 0
    for _ in range(6):  # episodes begin at every place in a rollout, its last step included
        rollout = collect(collector, 0.1)
        for step, lane in torch.nonzero(rollout.reports[..., STATUS] == RESTARTED):
            with torch.no_grad():
                head, _ = network(rollout.frames[step + 1, lane, None], rollout.memories[step + 1, lane, None])
            fresh = BatchedPolicy(network, 1).act(rollout.reports[step, lane, None, :24])
            torch.testing.assert_close(motor_commands(head[:, :4].tanh(), shape.dead_zone), fresh)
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
        np.testing.assert_allclose([policy.act(each) for each in observations], before, atol=1e-5)
        policy.reset()


@each_shape
def test_the_count_of_weights_is_right(shape):
    assert shape.weight_count == sum(parameter.numel() for parameter in ActorCritic(shape).parameters())


@each_shape
def test_a_folded_context_acts_and_values_as_one_that_is_told(shape):
    told, generator = plain.stirred(shape._replace(context_size=3)), torch.Generator().manual_seed(1)
    frames, memory = (torch.randn(5, size, generator=generator) for size in (shape.inputs, 2 * shape.lstm_size))
    context, folded = torch.tensor([0.5, -1, 2]), ActorCritic(shape)
    folded.load_state_dict(fold_context(told.state_dict(), told.shape, context))
    both = torch.cat((frames, context.expand(5, 3)), dim=1)
    survey = torch.randn(5, shape.survey_size, generator=generator)
    expected = told(both, memory), told.value(both, memory, survey)
    torch.testing.assert_close((folded(frames, memory), folded.value(frames, memory, survey)), expected)
    told.load_state_dict(with_context(folded.state_dict(), told.shape))
    torch.testing.assert_close((told(both, memory), told.value(both, memory, survey)), expected)


COMPILED = [shape._replace(context_size=size) for shape in SHAPES if not shape.lstm_size for size in (0, 3)]


def share_alike(first, second):
    """Of the walkers. Now and then rounding tips a contact the other way, and those two walks part."""
    alike = np.abs(first - second).max(axis=1) < 2e-3
    assert alike[32:].any()  # in the last tile, which is not full
    return alike.mean()


def walkers(count, max_steps):
    """Weak ones. A strong kick in the first step makes the solver chaotic, in Box2D too."""
    return WalkerBatch(
        range(count), STOCK.model_copy(update={"torque": 0.3}).walker_body, STOCK.terrain, Rules(max_steps)
    )


@pytest.mark.parametrize("shape", COMPILED, ids=str)
def test_a_compiled_rollout_equals_torchs(shape, monkeypatch):
    monkeypatch.setattr("walker.learning.kernels.acting.STEPS_PER_CALL", 100)  # so that it takes several calls
    network = plain.stirred(shape)
    network.observations.update(torch.randn(9, 24, generator=torch.Generator().manual_seed(0)))
    pair = [
        kind(network, walkers(37, 2), 5, torch.Generator().manual_seed(0)) for kind in (Collector, CompiledCollector)
    ]
    for turn in range(2):
        for collector in pair:
            collector.contexts.copy_(torch.arange(37.0)[:, None] / 37 + turn)
        rollouts = [[part.transpose(0, 1).flatten(1) for part in collect(collector, 0.3)] for collector in pair]
        assert share_alike(*(torch.cat(parts, dim=1).numpy() for parts in rollouts)) > 0.85
    if shape.context_size:  # step 5 of 10 was in mid-episode, so the new context waited
        assert pair[1].rollout.frames[:, 0, -1].tolist() == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize("kind", [Collector, CompiledCollector])
def test_a_held_action_drives_several_steps_and_the_stack_gets_every_frame(kind, monkeypatch):
    monkeypatch.setattr("walker.learning.kernels.acting.STEPS_PER_CALL", 30)  # so that it takes several calls
    network = plain.stirred(Shape("MLP", 2, 8, 0, critic_sees_ground=True))
    rollout = collect(kind(network, walkers(5, 100), 5, torch.Generator().manual_seed(0), repeat=3), 0.3)

    twin = walkers(5, 100)
    twin.start_surveying()
    reports = torch.zeros(15, 5, REPORT_WIDTH)
    for time, report in enumerate(reports):
        twin.step(rollout.actions[time // 3].numpy(), report.numpy())
    assert rollout.reports.equal(reports)
    frames = normalise(reports[..., :24], *network.observations.affine())
    torch.testing.assert_close(rollout.frames[1:], torch.cat((frames[1::3], frames[2::3]), dim=-1))
    assert rollout.surveys[1:].equal(reports[2::3, :, SURVEY:])


@pytest.mark.parametrize("shape", COMPILED, ids=str)
def test_compiled_test_episodes_equal_torchs(shape, monkeypatch):
    network, contexts = plain.stirred(shape), np.linspace(-1, 1, 37 * shape.context_size).reshape(37, -1)
    compiled = play_to_the_end(network, walkers(37, 3), contexts)
    monkeypatch.setattr("walker.learning.episodes.simulation_of", lambda *_: None)
    assert share_alike(compiled, play_to_the_end(network, walkers(37, 3), contexts)) > 0.85
    assert compiled[:, EPISODE_RETURN].all()
