import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from walker.support.interrupts import deferred_interrupts, stop_if_interrupted


def is_asked_to_stop():
    with deferred_interrupts():
        try:
            stop_if_interrupted()
        except KeyboardInterrupt:
            return True
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_request_lasts_for_its_whole_run_and_reaches_no_other(number):
    handler = signal.getsignal(number)
    with deferred_interrupts(), ThreadPoolExecutor(1) as thread:
        with deferred_interrupts():
            signal.raise_signal(number)
        assert not thread.submit(is_asked_to_stop).result()
        assert is_asked_to_stop()
    assert not is_asked_to_stop()
    assert signal.getsignal(number) is handler
