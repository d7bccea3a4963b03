import importlib
import weakref

import pytest

from walker.errors import RunError
from walker.execution.pool import ProcessPool

_left_behind = []


class Cycle:
    def __init__(self):
        self.itself = self


def count_old_cycles_and_make_one():
    alive = sum(cycle() is not None for cycle in _left_behind)
    _left_behind.append(weakref.ref(Cycle()))
    return alive


def test_a_jobs_cyclic_garbage_is_gone_before_the_next():
    with ProcessPool(1) as pool:
        assert [pool.submit(count_old_cycles_and_make_one).result() for _ in range(3)] == [0, 0, 0]


class TwoPartError(Exception):
    """It pickles, but cannot be unpickled."""

    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def raise_two_parts():
    raise TwoPartError("this", "that")


def test_an_error_that_cannot_travel_arrives_as_text():
    with ProcessPool(1) as pool, pytest.raises(RunError, match="TwoPartError: this and that"):
        pool.submit(raise_two_parts).result()


def test_a_child_imports_from_the_callers_path(tmp_path, monkeypatch):
    (tmp_path / "only_on_the_path.py").write_text("def double(number):\n    return 2 * number\n")
    monkeypatch.syspath_prepend(tmp_path)
    with ProcessPool(1) as pool:
        assert pool.submit(importlib.import_module("only_on_the_path").double, 21).result() == 42
