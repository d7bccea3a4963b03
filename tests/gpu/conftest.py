import pytest
import torch

from tests.gpu import pretend


@pytest.fixture
def pretended(monkeypatch):
    pretend.install(monkeypatch)


@pytest.fixture(params=["pretended", "card"])
def gpu(request):
    """The device behind `gpu_ids 0`. Tests that take it run on the stand-in, and on a card if there is one."""
    if request.param == "pretended":
        request.getfixturevalue("pretended")
        return torch.device("cpu")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return torch.device("cuda:0")
