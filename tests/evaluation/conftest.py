import json

import pytest
import torch

from walker.config.shape import Shape
from walker.config.training import TrainConfig
from walker.learning.network import ActorCritic
from walker.runs.models import Model, pack_model

OWN_NETWORK = """
from pathlib import Path
from torch import nn

Path(__file__).with_name("ran").touch()


def net(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.LayerNorm(8), nn.Dropout(0.5), nn.Linear(8, outputs))


class Counting(nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(*net(inputs, outputs))

    def forward(self, values):
        return super().forward(values).view(len(values), -1)
"""


def evaluated(cli, *arguments):
    done = cli("eval", *arguments, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)


def own_loop(act, env, seed):
    """The return as a user would add it up."""
    (observation, _), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        total, over = total + float(reward), terminated or truncated
    return total


@pytest.fixture
def own_model(tmp_path):
    """A model that needs the user's network, and that network's SPEC. Running its file leaves a file `ran`."""
    source = tmp_path / "mine.py"
    source.write_text(OWN_NETWORK)
    settings = TrainConfig.build({"workers": 1, "stack_frames": 2, "network": f"{source}:net"}).plain()
    weights = ActorCritic(Shape.of(settings)).state_dict()
    generator = torch.Generator().manual_seed(1)
    weights = {key: value + 0.1 * torch.randn(value.shape, generator=generator) for key, value in weights.items()}
    (tmp_path / "own.pt").write_bytes(pack_model(Model(weights, settings, 0)))
    (tmp_path / "ran").unlink()
    source.write_text(OWN_NETWORK + "\n")  # or it would count as run already
    return tmp_path / "own.pt", f"{source}:net"
