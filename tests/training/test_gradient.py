"""The hand-written gradient against autograd, on a loss that is written plainly."""

import pytest
import torch
from torch.distributions import Normal
from torch.nn import functional
from walker.algorithms.gradient import write_gradient

from tests.agent import plain
from tests.training.kit import config_of
from walker.agent.network import Shape
from walker.algorithms.experience import Experience
from walker.algorithms.schedule import schedule_at

STEPS, LANES = 6, 5
LOG_DENSITY_OF_NO_NOISE = Normal(0, 1).log_prob(torch.zeros(4)).sum()  # which the learner leaves out


def policy(weights, shape, batch, std_floor):
    memory, heads = batch.memories[0], []
    for frames, carried in zip(batch.frames, batch.weights, strict=True):
        head, memory = plain.decide(weights, shape, frames, memory)
        memory = memory * carried[:, None]
        heads.append(head)
    mean, spread = torch.stack(heads).chunk(2, dim=-1)
    strays = (mean.abs() - 2.5).relu(), (spread - 0.5).relu()
    return Normal(mean.tanh(), functional.softplus(spread) + std_floor), strays


def random_batch(weights, shape, std_floor):
    generator = torch.Generator().manual_seed(3)

    def noise(*width):
        return torch.randn(STEPS, LANES, *width, generator=generator)

    counted = (noise() > -0.8).float()
    frames, memories = noise(24 * shape.stack_frames), noise(2 * shape.lstm_size)
    batch = Experience(frames, memories, noise(4), None, noise() * counted, noise(), counted)
    now = policy(weights, shape, batch, std_floor)[0].log_prob(batch.actions).sum(-1).detach()
    return batch._replace(log_densities=now - LOG_DENSITY_OF_NO_NOISE + 0.3 * noise())


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
@pytest.mark.parametrize("lstm_size", [0, 3])
@pytest.mark.parametrize(("model", "stack_frames"), [("MLP", 1), ("MLP", 2), ("CONV", 4)])
def test_the_gradient_equals_autograds(algo, model, stack_frames, lstm_size):
    shape = Shape(model, stack_frames, 8, lstm_size)
    config = config_of(**shape._asdict(), algo=algo, entropy_coef=0.3, value_loss_coef=0.7, clip_range=0.2)
    schedule, network = schedule_at(config, 0)._replace(std_floor=0.3), plain.stirred(shape)
    network.policy_head.biases[0][[0, 4, 5], 0] = torch.tensor([-4.0, 2.0, -2.0])  # so that some outputs stray
    weights = {name: tensor.detach().clone().requires_grad_() for name, tensor in network.named_parameters()}
    batch = random_batch(weights, shape, 0.3)

    actions, strays = policy(weights, shape, batch, 0.3)
    assert all(0 < (stray > 0).float().mean() < 1 for stray in strays)
    straying = 0.05 * torch.cat(strays, dim=-1).square().sum(-1).mean()
    log_density = actions.log_prob(batch.actions).sum(-1)
    ratio = (log_density - LOG_DENSITY_OF_NO_NOISE - batch.log_densities).exp()
    clipped = torch.minimum(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages)
    objective = log_density * batch.advantages if algo == "a3c" else clipped
    value_loss = (
        (plain.value(weights, shape, batch.frames, batch.memories) - batch.returns) ** 2 * batch.weights
    ).mean()
    entropy = actions.entropy().sum(-1).mean()
    (0.7 * value_loss - objective.mean() - schedule.entropy_coef * entropy + straying).backward()

    network.flat_gradient().fill_(float("nan"))  # so that a `grad` which is added to, or left out, shows
    terms = write_gradient(network, batch, config, schedule)
    for name, parameter in network.named_parameters():
        assert weights[name].grad.any()
        torch.testing.assert_close(parameter.grad, weights[name].grad, atol=2e-5, rtol=1e-3)
    _, measured_value_loss, measured_entropy, _, clip_fraction = terms.measure(0.2).tolist()
    assert (measured_value_loss, measured_entropy) == pytest.approx((value_loss.item(), entropy.item()), rel=1e-4)
    assert 0 < clip_fraction == pytest.approx(((ratio - 1).abs() > 0.2).float().mean().item())
