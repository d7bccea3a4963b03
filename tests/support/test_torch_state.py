import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import torch

from walker.support.torch_state import standard_torch_state


@contextmanager
def unusual_torch_state():
    with ExitStack() as stack:
        for read, write, value in (
            (torch.get_default_dtype, torch.set_default_dtype, torch.float64),
            (torch.get_num_threads, torch.set_num_threads, 3),
            (torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode, 2),
            (torch.is_anomaly_enabled, torch.set_anomaly_enabled, True),
        ):
            stack.callback(write, read())
            write(value)
        for context in (torch.device("meta"), torch.inference_mode(), torch.autocast("cpu"), np.errstate(all="raise")):
            stack.enter_context(context)
        yield


def torch_state():
    product = torch.ones(1, 1, dtype=torch.float32) @ torch.ones(1, 1, dtype=torch.float32)
    return (
        (torch.get_default_dtype(), product.dtype, product.device.type, torch.get_num_threads()),
        (torch.is_grad_enabled(), product.is_inference(), torch.is_anomaly_enabled()),
        (torch.are_deterministic_algorithms_enabled(), np.geterr()["under"]),
    )


def in_new_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


STANDARD = (torch.float32, torch.float32, "cpu", 1), (True, False, False), (False, "ignore")


def test_the_state_is_standard_inside_and_the_callers_after_even_an_error():
    with unusual_torch_state():
        before = torch_state()
        with standard_torch_state():
            with pytest.raises(KeyError), standard_torch_state():
                raise KeyError
            assert torch_state() == STANDARD
            assert in_new_thread(torch.get_num_threads) == 3
        assert torch_state() == before


def test_the_first_thread_to_enter_may_leave_before_the_second():
    entered, first_has_left = threading.Event(), threading.Event()

    def second():
        with standard_torch_state():
            entered.set()
            first_has_left.wait(60)
            return torch_state()

    with unusual_torch_state(), ThreadPoolExecutor(1) as thread:
        before = torch_state()
        with standard_torch_state():
            inside = thread.submit(second)
            entered.wait(60)
        first_has_left.set()
        assert inside.result() == STANDARD
        assert torch_state() == before
        assert thread.submit(torch.get_num_threads).result() == in_new_thread(torch.get_num_threads) == 3
