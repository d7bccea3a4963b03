"""A network from `--network`, with its faults traced to the user's file."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from walker.agent.layers import CPU_FLOATS
from walker.config.user_code import UserCode
from walker.errors import InputError

_global_generator = threading.Lock()


class UserNetwork(nn.Module):
    def __init__(self, code: UserCode, inputs: int, outputs: int) -> None:
        super().__init__()
        factory, self._code = code.load(), code
        with code.blamed(InputError):
            module = factory(inputs, outputs)
            if not isinstance(module, nn.Module):
                raise code.fault(f"must return a torch.nn.Module, not {type(module).__name__}", InputError)
            self.module = module.to(**CPU_FLOATS).eval()
            with torch.no_grad():  # which also sizes any lazy layers
                tried = self.module(torch.linspace(-1, 1, 3 * inputs, **CPU_FLOATS).view(3, inputs))
        if not isinstance(tried, Tensor) or tried.shape != (3, outputs) or tried.dtype != torch.float32:
            found = f"{list(tried.shape)} {tried.dtype}" if isinstance(tried, Tensor) else type(tried).__name__
            raise code.fault(f"must give a module from [3, {inputs}] to [3, {outputs}] floats, not {found}", InputError)
        if not tried.isfinite().all():
            raise code.fault("gives a module whose outputs are NaN or infinite", InputError)
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise code.fault("gives a module with no weights to train", InputError)

    def forward(self, values: Tensor) -> Tensor:
        with self._code.blamed():
            result: Tensor = self.module(values.clone())  # an in-place layer must not change the rollout
        return result


def user_networks(code: object, inputs: int, outputs: Sequence[int], seed: int) -> list[UserNetwork]:
    """Torch's layers draw from its global generator, so that is lent to them and then put back."""
    if not isinstance(code, UserCode):
        raise InputError(f"the model needs its own network, {code}, and opening it runs no code: give --network again")
    with _global_generator, torch.random.fork_rng(devices=[]):
        code.load()  # first, for its file may draw numbers as it runs
        torch.default_generator.manual_seed(seed)
        return [UserNetwork(code, inputs, size) for size in outputs]
