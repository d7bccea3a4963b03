"""Both paths' gradients, against autograd on a loss that is written plainly."""

import pytest
import torch
from torch.distributions import Normal
from torch.nn import functional

from tests.learning import plain
from tests.learning.rig import rig
from tests.training.kit import config_of
from walker.config.shape import Shape
from walker.learning.advantages import Experience

STEPS, LANES = 7, 43  # more than one pass of the kernel, and a last tile that is not full

SHAPES = [Shape("MLP", 1, 8, 0), Shape("MLP", 2, 13, 0, 3, context_size=2), Shape("MLP", 1, 5, 0, 1)]
SHAPES += [Shape("MLP", 1, 6, 0, 3, critic_size=19), Shape("MLP", 1, 40, 0, 1, critic_size=3)]
SHAPES += [Shape("CONV", 2, 6, 0, context_size=2, critic_size=7, critic_sees_ground=True)]
SHAPES += [Shape("CONV", 4, 8, 0), Shape("CONV", 1, 9, 0, 3, context_size=5)]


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
    frames, memories = noise(shape.inputs), noise(2 * shape.lstm_size)
    surveys = noise(shape.survey_size)
    batch = Experience(frames, memories, noise(4), None, noise() * counted, noise(), noise(), counted, surveys)
    now = policy(weights, shape, batch, std_floor)[0].log_prob(batch.actions).sum(-1).detach()
    return batch._replace(log_probs=now + 0.3 * noise())


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
@pytest.mark.parametrize(("lstm_size", "compiled"), [(0, True), (0, False), (3, False)])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_gradient_equals_autograds(algo, shape, lstm_size, compiled):
    shape = shape._replace(lstm_size=lstm_size)
    losses = {"entropy_coef": 0.3, "value_loss_coef": 0.7, "clip_range": 0.2, "std_floor": 0.3}
    network = plain.stirred(shape)
    network.policy_head.biases[0].data[[0, 4, 5], 0] = torch.tensor([-4.0, 2.0, -2.0])  # so that some outputs stray
    made = rig(config_of(**losses, algo=algo, epochs=1, minibatch_size=1000), network, compiled)
    weights = {name: tensor.detach().clone().requires_grad_() for name, tensor in network.named_parameters()}
    batch = random_batch(weights, shape, 0.3)

    actions, strays = policy(weights, shape, batch, 0.3)
    assert all(0 < (stray > 0).float().mean() < 1 for stray in strays)
    straying = 0.05 * torch.cat(strays, dim=-1).square().sum(-1).mean()
    log_density = actions.log_prob(batch.actions).sum(-1)
    ratio = (log_density - batch.log_probs).exp()
    clipped = torch.minimum(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages)
    objective = log_density * batch.advantages if algo == "a3c" else clipped
    value_loss = (
        (plain.value(weights, shape, batch.frames, batch.memories, batch.surveys) - batch.returns) ** 2 * batch.weights
    ).mean()
    entropy = actions.entropy().sum(-1).mean()
    (0.7 * value_loss - objective.mean() - 0.3 * entropy + straying).backward()

    made.optimiser.gradient.fill_(float("nan"))  # so that an entry which is added to, or left out, shows
    made.algorithm.update(made.learner, batch)
    assert all(each.grad.any() for each in weights.values())
    expected = torch.cat([each.grad.flatten() for each in weights.values()])
    torch.testing.assert_close(made.optimiser.gradient, expected, atol=2e-5, rtol=1e-3)
    clip_fraction = ((ratio - 1).abs() > 0.2).float().mean() * (algo == "ppo")
    measures = torch.stack([-objective.mean(), value_loss, entropy, clip_fraction])
    torch.testing.assert_close(made.learner.measures[:4], measures, atol=1e-5, rtol=1e-4)
