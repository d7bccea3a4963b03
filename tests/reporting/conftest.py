import pytest
import torch

from walker.agent.network import ActorCritic, Shape
from walker.config.training import TrainConfig
from walker.runs.models import Model, pack_model

NOISE = 0.08  # much more gives an LSTM whose memory blows up rounding errors


@pytest.fixture
def make_model(tmp_path):
    """Saves a model whose every weight and normaliser is random, so that each bears on its actions."""

    def make(name, **options):
        settings = TrainConfig.build({"workers": 1, "hidden_size": 16} | options).plain()
        weights = ActorCritic(Shape(*(settings[each] for each in Shape._fields))).state_dict()
        generator = torch.Generator().manual_seed(1)
        weights = {key: value + NOISE * torch.randn(value.shape, generator=generator) for key, value in weights.items()}
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack_model(Model(weights, settings, 0)))
        return path

    return make
