"""Keeps what a caller has set in torch and NumPy from changing a result, and leaves it as it was found."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from walker.support.overrides import ForkSafeLock, Override

_counting_threads = ForkSafeLock()
_cpu_matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
# torch keeps these for the whole process, and the rest for each thread.
_OVERRIDES = (
    Override(torch.get_default_dtype, torch.set_default_dtype, torch.float32),
    Override(torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode, 0),
    Override(
        lambda: (torch.is_anomaly_enabled(), torch.is_anomaly_check_nan_enabled()),
        lambda flags: torch.set_anomaly_enabled(*flags),
        (False, True),
    ),
)
_FULL_PRECISION = Override(lambda: _cpu_matmul.fp32_precision, partial(setattr, _cpu_matmul, "fp32_precision"), "ieee")


def _in_new_thread(function: Callable[[], Any]) -> Any:
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results[0]


def _swap_thread_count(count: int) -> int:
    """Set torch's thread count for this thread alone, and return the old one. That of new threads is put back."""
    with _counting_threads:
        before = torch.get_num_threads()
        if before != count:
            of_new_threads = _in_new_thread(torch.get_num_threads)
            torch.set_num_threads(count)
            _in_new_thread(partial(torch.set_num_threads, of_new_threads))
    return before


@contextmanager
def standard_torch_state() -> Iterator[None]:
    """Run a block in float32 on the CPU, with gradients, on one thread. It nests, and threads may overlap in it.

    More threads would only fight over such small tensors, make results depend on the machine, and hang after a fork.
    """
    with ExitStack() as stack:
        stack.callback(_swap_thread_count, _swap_thread_count(1))
        for override in _OVERRIDES:
            stack.enter_context(override)
        if _cpu_matmul.fp32_precision != "none":  # which inherits full precision
            stack.enter_context(_FULL_PRECISION)
        if torch.get_default_device().type != "cpu":  # it slows every call of torch, so not without need
            stack.enter_context(torch.device("cpu"))
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device, enabled=False))
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(np.errstate(all="warn", under="ignore"))
        yield
